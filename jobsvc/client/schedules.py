"""`client.schedules`: jobs and pipelines that are submitted at set times."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import httpx

from jobsvc.client.errors import JobsvcError, NotFoundError
from jobsvc.client.models import Finding, Json, Record


@dataclass(frozen=True)
class RunJob(Record):
    id: str
    name: str
    state: str
    message: str


@dataclass(frozen=True)
class Run(Record):
    number: int
    # None for one that `actor` asked for.
    due_at: datetime | None
    created_at: datetime
    actor: str
    outcome: str
    message: str
    jobs: list[RunJob]


@dataclass(frozen=True)
class Schedule(Record):
    id: str
    name: str
    owner: str
    state: str
    message: str
    cron: str
    time_zone: str
    description: str
    concurrency_policy: str
    starting_deadline_seconds: int | None
    next_run_at: datetime | None
    last_run: Run | None
    created_at: datetime
    # A list leaves these two out.
    submitted: str = ""
    warnings: list[Finding] = field(default_factory=list)


# A schedule, its id or its name.
ScheduleRef = Schedule | uuid.UUID | str


class Schedules:
    def __init__(self, call: Callable[..., Any], encode: Callable[[Any], bytes]) -> None:
        self._call, self._encode = call, encode

    def create(
        self,
        name: str,
        cron: str,
        job: Any,
        *,
        time_zone: str = "UTC",
        concurrency_policy: str = "allow",
        starting_deadline_seconds: int | None = None,
        paused: bool = False,
        update: bool = False,
        dry_run: bool = False,
    ) -> Schedule:
        """`job` is anything that `submit_many` takes. With `update`, yours of this name is changed."""
        body = {
            "name": name,
            "cron": cron,
            "time_zone": time_zone,
            "concurrency_policy": concurrency_policy,
            "starting_deadline_seconds": starting_deadline_seconds,
            "paused": paused,
            "job": _text(self._encode(job)),
        }
        return self._send(self._encode(body), name if update else "", dry_run)

    def from_cron_job(self, cron_job: Any, *, update: bool = False, dry_run: bool = False) -> Schedule:
        """From a CronJob and its ConfigMaps: dicts, text or a file."""
        from jobsvc.specs.cron_jobs import is_cron_job
        from jobsvc.specs.dependencies import written_name
        from jobsvc.specs.reading import read_documents

        body = self._encode(cron_job)
        documents = (each.value for each in read_documents(_text(body))) if update else ()
        return self._send(body, next(map(written_name, filter(is_cron_job, documents)), ""), dry_run)

    def get(self, schedule: ScheduleRef) -> Schedule:
        return Schedule.from_json(self._call("GET", self._path(schedule)))

    def list(self) -> Iterator[Schedule]:
        """Newest first."""
        return map(Schedule.from_json, self._pages("schedules"))

    def runs(self, schedule: ScheduleRef) -> Iterator[Run]:
        """Newest first. Pages are fetched as you iterate."""
        return map(Run.from_json, self._pages(f"{self._path(schedule)}/runs"))

    def pause(self, schedule: ScheduleRef) -> Schedule:
        return Schedule.from_json(self._call("POST", f"{self._path(schedule)}/pause"))

    def resume(self, schedule: ScheduleRef) -> Schedule:
        return Schedule.from_json(self._call("POST", f"{self._path(schedule)}/resume"))

    def run(self, schedule: ScheduleRef) -> Run:
        """Now, whenever it is next due. Raises ConflictError if the run is skipped or refused."""
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        return Run.from_json(self._call("POST", f"{self._path(schedule)}/run", headers=headers))

    def delete(self, schedule: ScheduleRef) -> None:
        """Its jobs stay."""
        path = self._path(schedule)
        try:
            self._call("DELETE", path)
        except NotFoundError as error:
            if not error.after_lost_reply:
                raise

    def _send(self, body: bytes, name_to_update: str, dry_run: bool) -> Schedule:
        request = {"content": body, "headers": {"Content-Type": "application/yaml"}}
        if name_to_update and (found := self._named(name_to_update)):
            if dry_run:
                raise JobsvcError("A dry run is for a new schedule; try it under another name.")
            return Schedule.from_json(self._call("PUT", f"schedules/{found}", **request))
        return Schedule.from_json(self._call("POST", "schedules", query={"dry_run": dry_run}, **request))

    def _pages(self, path: str, **query: object) -> Iterator[Json]:
        while True:
            page = self._call("GET", path, query=query)
            yield from page["results"]
            if not page["next"]:
                return
            query["cursor"] = httpx.URL(page["next"]).params["cursor"]

    def _named(self, name: str) -> str | None:
        # An empty name would be no filter at all.
        return next((each["id"] for each in self._pages("schedules", name=name)), None) if name else None

    def _path(self, schedule: ScheduleRef) -> str:
        if isinstance(schedule, Schedule):
            return f"schedules/{schedule.id}"
        with suppress(ValueError):
            return f"schedules/{uuid.UUID(str(schedule))}"
        if not (found := self._named(str(schedule).strip())):
            raise NotFoundError(404, "schedule_not_found", f"There is no schedule named {schedule!r}.")
        return f"schedules/{found}"


def _text(body: bytes) -> str:
    from jobsvc.specs.reading import decode

    return decode(body)
