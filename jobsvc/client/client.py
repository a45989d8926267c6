"""One tenant's jobs, from Python."""

import json
import logging
import math
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

import httpx

from jobsvc.client import models
from jobsvc.client.code import Code
from jobsvc.client.config import Config, resolve
from jobsvc.client.errors import (
    ApiError,
    ConfigError,
    ConflictError,
    JobsvcError,
    NotFoundError,
    UnreachableError,
    WaitTimeoutError,
)
from jobsvc.client.files import Files
from jobsvc.client.inside import Inside
from jobsvc.client.logs import LogOptions, split_lines, stream_log
from jobsvc.client.many import Many, as_selector
from jobsvc.client.models import FINAL_STATES, STATES, UNFINISHED_STATES, Job, JobSummary, Json
from jobsvc.client.notifications import Notifications
from jobsvc.client.schedules import Schedules
from jobsvc.client.secrets import Secrets
from jobsvc.client.sharing import Capacity
from jobsvc.client.sweeps import Sweep, SweepRef, Sweeps
from jobsvc.client.transport import OnRetry, Transport, may_pass
from jobsvc.client.utilisation import JobUse, Utilisation
from jobsvc.client.volumes import Volumes

logger = logging.getLogger("jobsvc.client")

# A job, its id, or a name, which means the newest job of that name.
JobRef = JobSummary | uuid.UUID | str
# A manifest or a short form; several, as a job and its ConfigMaps are; YAML or JSON text; or a file.
Source = Mapping[str, Any] | Iterable[Mapping[str, Any]] | str | PathLike[str]

PAGE_SIZE = 500
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.25, 2
# A wait for more jobs than this asks for one list instead of for each of them.
POLLED_SINGLY = 3


def _log_retry(error: JobsvcError, seconds: float) -> None:
    logger.warning("%s Trying again in %.1f s.", error, seconds)


class Client:
    """Threads may share one. What is left out comes from the environment, or from `jobsvc login`.

    A call that fails in a way that may pass is repeated for `retry_seconds`. `timeout` is for each try.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        tenant: str | None = None,
        *,
        timeout: float = 60,
        retry_seconds: float = 60,
        on_retry: OnRetry = _log_retry,
    ) -> None:
        self._config = resolve(Config(url or "", token or "", tenant or ""))
        self._transport = Transport(self._config, timeout, retry_seconds, on_retry)
        self.url = self._config.url
        self.volumes, self.files = Volumes(self._call), Files(self, self._transport, self._path)
        self.inside = Inside(self, self._transport, self._path)
        self.code, self.secrets = Code(self), Secrets(self._call)
        self.schedules, self.notifications = Schedules(self._call, as_body), Notifications(self._call)
        self.sweeps, self.many = Sweeps(self), Many(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    @cached_property
    def tenant(self) -> str:
        """The one that was chosen, or else the only one that the token has."""
        names = [self._config.tenant] if self._config.tenant else [each.name for each in self.me().tenants]
        if not names:
            raise ConfigError("You are in no tenant; ask a tenant's admin to add you.")
        if len(names) > 1:
            remedy = "choose with --tenant, JOBSVC_TENANT or `jobsvc use`"
            raise ConfigError(f"You are in several tenants; {remedy}: {', '.join(names)}.")
        return names[0]

    def me(self) -> models.Identity:
        return models.Identity.from_json(self._transport.call("GET", "me"))

    def submit(self, job: Source, *, idempotency_key: str | None = None) -> Job:
        """Retries make no second job. With a key of your own, nor does a second run of your program."""
        return Job.from_json(self._create("jobs", as_body(job), idempotency_key))

    def submit_many(self, jobs: Source, *, idempotency_key: str | None = None) -> list[Job]:
        """All of them or none. An error's field begins with the position of its job: `[2].image`."""
        created = self._create("jobs/bulk", as_body(jobs), idempotency_key)
        return [Job.from_json(job) for job in created["results"]]

    def dry_run(self, jobs: Source) -> list[models.DryRun]:
        """Judges one job or many as `submit_many` would, and stores nothing."""
        answer = self._call("POST", "jobs/bulk", content=as_body(jobs), query={"dry_run": True})
        return [models.DryRun.from_json(job) for job in answer["results"]]

    def get(self, job: JobRef) -> Job:
        return Job.from_json(self._call("GET", self._path(job)))

    def jobs(
        self,
        *,
        state: str | Iterable[str] | None = None,
        kind: str | None = None,
        name: str | None = None,
        search: str | None = None,
        owner: str | None = None,
        label: str | Mapping[str, str] | None = None,
        created_after: datetime | None = None,
        sweep: SweepRef | None = None,
        sort: str | None = None,
        limit: int | None = None,
    ) -> Iterator[JobSummary]:
        """Newest first, or by the metric `sort`; `-loss` is highest first. Pages come as you iterate."""
        label = label and as_selector(label)
        query = {"state": _with_commas(state), "kind": kind, "name": name, "owner": owner, "label": label}
        query |= {
            "search": search,
            "sort": sort,
            "sweep": None if sweep is None else self.sweeps.id_of(sweep),
        }
        query["created_after"] = created_after.astimezone().isoformat() if created_after else None
        return islice(self._list(query | {"limit": min(limit or PAGE_SIZE, PAGE_SIZE)}), limit)

    def events(self, job: JobRef) -> list[models.Event]:
        answer = self._call("GET", f"{self._path(job)}/events")
        return [models.Event.from_json(event) for event in answer["results"]]

    def metrics(self, job: JobRef) -> dict[str, models.Series]:
        """By name, with a sample of their values. `job.metrics` has the latest of each."""
        answer = self._call("GET", f"{self._path(job)}/metrics")
        return {series["name"]: models.Series.from_json(series) for series in answer["results"]}

    def pods(self, job: JobRef, *, attempt: int | None = None) -> list[models.Pod]:
        answer = self._call("GET", f"{self._path(job)}/pods", query={"attempt": attempt})
        return [models.Pod.from_json(pod) for pod in answer["results"]]

    def wait(self, job: JobRef, *, until: str | Collection[str] = (), timeout: float | None = None) -> Job:
        """The job, once it has finished, however it did, or is in a state of `until`."""
        return self.wait_all([job], until=until, timeout=timeout)[0]

    def wait_all(
        self, jobs: Iterable[JobRef], *, until: str | Collection[str] = (), timeout: float | None = None
    ) -> list[Job]:
        """As `wait`, for each. They come back in the order given, each once."""
        latest = {job.id: job for seen in self.watch(jobs, until=until, timeout=timeout) for job in seen}
        return [job if isinstance(job, Job) else self.get(job) for job in latest.values()]

    def watch(
        self, jobs: Iterable[JobRef], *, until: str | Collection[str] = (), timeout: float | None = None
    ) -> Iterator[list[JobSummary]]:
        """After each poll, the jobs that were still awaited. No outage ends it before `timeout` does."""
        goals = {*FINAL_STATES, *([until] if isinstance(until, str) else until)}
        if unknown := goals.difference(STATES):
            raise ValueError(f"{min(unknown)!r} is not one of the states {', '.join(STATES)}")
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        awaited: list[JobSummary] = []
        pause = FIRST_POLL_SECONDS
        while True:
            try:
                ids = [self._id(job, deadline) for job in awaited or jobs]
                seen = self._poll(ids, awaited, deadline)
            except (ApiError, UnreachableError) as error:
                asked = error.retry_after if isinstance(error, ApiError) else 0
                # With time left, it was `on_retry` that gave up, or the search for the tenant.
                if deadline - time.monotonic() > asked or not may_pass(error, is_waiting=True):
                    raise
                raise WaitTimeoutError(f"Stopped waiting after {timeout:g} s. {error}", awaited) from error
            yield seen
            awaited = [job for job in seen if job.state not in goals]
            if not awaited:
                return
            if (left := deadline - time.monotonic()) <= 0:
                first, others = awaited[0], f" (and {len(awaited) - 1} more)" if awaited[1:] else ""
                status = f"{first.name} is still {first.state}{others}: {first.message}"
                raise WaitTimeoutError(f"Stopped waiting after {timeout:g} s. {status}", awaited)
            time.sleep(min(pause, left))
            pause = min(pause * 1.2, LONGEST_POLL_SECONDS)

    def logs(self, job: JobRef, **options: Unpack[LogOptions]) -> str:
        """The log so far."""
        return b"".join(self.stream_logs(job, **options)).decode(errors="replace")

    def follow(self, job: JobRef, **options: Unpack[LogOptions]) -> Iterator[str]:
        """The log's lines, without their newlines, until the job is finished or suspended."""
        return split_lines(self.stream_logs(job, follow=True, **options))

    def stream_logs(
        self, job: JobRef, *, follow: bool = False, **options: Unpack[LogOptions]
    ) -> Iterator[bytes]:
        """The log's own bytes, as they come. Following a quiet job gives empty ones now and then."""
        return stream_log(self._transport, f"tenants/{self.tenant}/{self._path(job)}/logs", follow, options)

    def cancel(self, job: JobRef) -> Job:
        return self._act(job, "cancel", "cancelled")

    def suspend(self, job: JobRef) -> Job:
        return self._act(job, "suspend", "suspended")

    def resume(self, job: JobRef) -> Job:
        return self._act(job, "resume", "resumed")

    def abandon(self, job: JobRef) -> Job:
        """For platform admins: ends a job whose cluster does not answer."""
        return self._act(job, "abandon", "abandoned")

    def approve(self, job: JobRef, reason: str = "") -> Job:
        return self._act(job, "approve", "approved", json={"reason": reason})

    def reject(self, job: JobRef, reason: str = "") -> Job:
        return self._act(job, "reject", "rejected", json={"reason": reason})

    def resubmit(
        self,
        job: JobRef,
        changes: Mapping[str, Any] | None = None,
        *,
        config_maps: Iterable[Json] = (),
        idempotency_key: str | None = None,
    ) -> Job:
        """A new job from a finished one, with any fields of its form changed: `{"env": {"LR": "0.1"}}`."""
        body = as_body({"changes": dict(changes or {}), "config_maps": list(config_maps)})
        return Job.from_json(self._create(f"{self._path(job)}/resubmit", body, idempotency_key))

    def resubmit_downstream(
        self,
        job: JobRef,
        changes: Mapping[str, Any] | None = None,
        *,
        config_maps: Iterable[Json] = (),
        idempotency_key: str | None = None,
    ) -> list[Job]:
        """As `resubmit`, and the jobs that come after it are submitted again too, unchanged."""
        body = as_body({"changes": dict(changes or {}), "config_maps": list(config_maps)})
        created = self._create(f"{self._path(job)}/resubmit-downstream", body, idempotency_key)
        return [Job.from_json(each) for each in created["results"]]

    def pipeline(self, job: JobRef) -> models.Pipeline:
        return models.Pipeline.from_json(self._call("GET", f"{self._path(job)}/pipeline"))

    def delete(self, job: JobRef) -> None:
        """Deletes a finished job, with its events and logs."""
        path = self._path(job)
        try:
            self._call("DELETE", path)
        except NotFoundError as error:
            if not error.after_lost_reply:
                raise

    def set_priority(self, job: JobRef, priority: int) -> Job:
        """Of a job that waits."""
        return Job.from_json(self._call("PATCH", self._path(job), json={"priority": priority}))

    def queue(self, *, limit: int | None = None) -> list[JobSummary]:
        """The queued jobs in order, each with its `queue_position` and its `estimated_start_at`."""
        rows = self._pages("queue", {"limit": min(limit or PAGE_SIZE, PAGE_SIZE)})
        return [JobSummary.from_json(row) for row in islice(rows, limit)]

    def capacity(self) -> list[Capacity]:
        return [Capacity.from_json(each) for each in self._call("GET", "capacity")["results"]]

    def quota(self) -> models.Quota:
        return models.Quota.from_json(self._call("GET", ""))

    def usage(
        self, *, since: date | None = None, until: date | None = None, group_by: str | Iterable[str] = ()
    ) -> models.Usage:
        """Both days count. `group_by` takes the API's words, such as month, job, outcome or label:KEY."""
        query = {"since": since, "until": until, "group_by": _with_commas(group_by)}
        return models.Usage.from_json(self._call("GET", "usage", query=query))

    def utilisation(self, job: JobRef, *, attempt: int | None = None) -> Utilisation:
        """What each of its pods uses, or used, of what it asked for."""
        answer = self._call("GET", f"{self._path(job)}/utilisation", query={"attempt": attempt})
        return Utilisation.from_json(answer)

    def top(self) -> Iterator[JobUse]:
        """What each running job uses now, newest first."""
        return map(JobUse.from_json, self._pages("utilisation", {"limit": PAGE_SIZE}))

    def page_url(self, job: JobRef) -> str:
        """The job's page in the portal."""
        return f"{self.url}/t/{self.tenant}/{self._path(job)}"

    def _call(self, method: str, path: str, **request: Any) -> Any:
        return self._transport.call(method, f"tenants/{self.tenant}/{path}".rstrip("/"), **request)

    def _create(self, path: str, body: bytes, key: str | None) -> Any:
        headers = {"Content-Type": "application/yaml", "Idempotency-Key": (key or str(uuid.uuid4())).strip()}
        return self._call("POST", path, content=body, headers=httpx.Headers(headers, encoding="utf-8"))

    def _act(self, job: JobRef, action: str, event: str, **request: Any) -> Job:
        job = self._id(job)
        try:
            return Job.from_json(self._call("POST", f"jobs/{job}/{action}", **request))
        except ConflictError as error:
            # The state that forbids it may be the work of our own first try.
            deeds = [each.reason for each in self.events(job) if each.actor] if error.after_lost_reply else []
            if deeds[-1:] != [event]:
                raise
        return self.get(job)

    def _list(self, query: Json, deadline: float | None = None) -> Iterator[JobSummary]:
        return map(JobSummary.from_json, self._pages("jobs", query, deadline))

    def _pages(self, path: str, query: Json, deadline: float | None = None) -> Iterator[Json]:
        return self._transport.pages(f"tenants/{self.tenant}/{path}", query, deadline)

    def _poll(self, ids: list[str], last_seen: list[JobSummary], deadline: float) -> list[JobSummary]:
        listed: dict[str, JobSummary] = {}
        if len(ids) > POLLED_SINGLY:
            query = {"state": _with_commas(UNFINISHED_STATES), "limit": PAGE_SIZE}
            if last_seen:
                oldest = min(job.created_at for job in last_seen)
                query["created_after"] = (oldest - timedelta(seconds=1)).isoformat()
            listed = {job.id: job for job in self._list(query, deadline)}
        return [
            listed.get(each) or Job.from_json(self._call("GET", f"jobs/{each}", deadline=deadline))
            for each in ids
        ]

    def _path(self, job: JobRef) -> str:
        return f"jobs/{self._id(job)}"

    def _id(self, job: JobRef, deadline: float | None = None) -> str:
        if isinstance(job, JobSummary):
            return job.id
        name = str(job).strip()
        with suppress(ValueError):
            if str(uuid.UUID(name)) == name.lower():
                return name.lower()
        # An empty name would be no filter at all.
        for found in self._list({"name": name, "limit": 1}, deadline) if name else ():
            return found.id
        raise NotFoundError(404, "job_not_found", f"Tenant {self.tenant} has no job named {name!r}.")


def as_body(source: Source) -> bytes:
    if isinstance(source, PathLike):
        return Path(source).read_bytes()
    if isinstance(source, str):
        if source.endswith((".yaml", ".yml", ".json")) and ": " not in source:
            raise ValueError(f"A string is taken as the job's text; for a file, pass Path({source!r})")
        return source.encode()
    documents = dict(source) if isinstance(source, Mapping) else [dict(each) for each in source]
    return json.dumps(documents, indent=2, default=_as_id).encode()


def _as_id(value: object) -> str:
    """So that `depends_on` can hold jobs and sweeps."""
    if isinstance(value, Sweep):
        return f"sweep/{value.id}"
    if isinstance(value, JobSummary | uuid.UUID):
        return value.id if isinstance(value, JobSummary) else str(value)
    raise TypeError(
        f"A job cannot hold {value!r}; give text, numbers, lists and dicts, or jobs in depends_on"
    )


def _with_commas(words: str | Iterable[str] | None) -> str:
    return words if isinstance(words, str) else ",".join(words or ())
