"""`client.sweeps`: one job, run once for each of many points."""

import math
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from jobsvc.client.errors import ConflictError, NotFoundError, WaitTimeoutError
from jobsvc.client.models import FINAL_STATES, Finding, Json, Metrics, Record

if TYPE_CHECKING:
    from jobsvc.client.client import Client, Source

PAGE_SIZE = 1000
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.25, 2

Value = str | int | float | bool


@dataclass(frozen=True)
class Best(Record):
    # The id of its job, or None once that is deleted.
    job: str | None
    name: str
    number: int
    parameters: dict[str, Value]
    value: float


@dataclass(frozen=True)
class Sweep(Record):
    id: str
    name: str
    kind: str
    owner: str
    state: str
    message: str
    size: int
    max_parallel: int
    parameter_names: list[str]
    metric_names: list[str]
    # Its `name` and `goal`.
    metric: dict[str, str] | None
    counts: dict[str, int]
    best: Best | None
    resources: dict[str, str]
    warnings: list[Finding]
    created_at: datetime
    finished_at: datetime | None

    @property
    def finished(self) -> bool:
        return self.state in FINAL_STATES


@dataclass(frozen=True)
class Trial(Record):
    number: int
    name: str
    # The id of its job, if it has one.
    job: str | None
    state: str
    message: str
    parameters: dict[str, Value]
    metrics: Metrics


# A sweep, its id, or a name, which means the newest sweep of that name.
SweepRef = Sweep | uuid.UUID | str


class Sweeps:
    def __init__(self, client: "Client") -> None:
        self._client, self._call = client, client._call

    def create(
        self,
        job: "Source",
        *,
        name: str | None = None,
        parameters: Mapping[str, Iterable[Value]] | None = None,
        points: Iterable[Mapping[str, Value]] | str | PathLike[str] | None = None,
        indexes: range | str | None = None,
        max_parallel: int | None = None,
        minimize: str | None = None,
        maximize: str | None = None,
        idempotency_key: str | None = None,
        dry_run: bool = False,
    ) -> Sweep:
        """Give a grid of `parameters`; or `points`, as a list, CSV text or a CSV file; or `indexes`."""
        from jobsvc.client.client import as_body

        if minimize and maximize:
            raise ValueError("Give either minimize or maximize")
        body: Json = {"job": as_body(job).decode("utf-8-sig"), "name": name, "max_parallel": max_parallel}
        body |= {"parameters": _grid(parameters), "points": _points(points), "indexes": _indexes(indexes)}
        if minimize or maximize:
            body["metric"] = {"name": minimize or maximize, "goal": "minimize" if minimize else "maximize"}
        key = httpx.Headers({"Idempotency-Key": (idempotency_key or str(uuid.uuid4())).strip()}, "utf-8")
        given = {field: value for field, value in body.items() if value is not None}
        answer = self._call("POST", "sweeps", json=given, headers=key, query={"dry_run": dry_run or None})
        return Sweep.from_json(answer)

    def get(self, sweep: SweepRef) -> Sweep:
        return Sweep.from_json(self._call("GET", self._path(sweep)))

    def list(self, *, name: str | None = None, limit: int | None = None) -> Iterator[Sweep]:
        """Newest first."""
        return map(Sweep.from_json, self._pages("sweeps", {"name": name}, limit))

    def trials(
        self, sweep: SweepRef, *, sort: str = "", state: str = "", limit: int | None = None
    ) -> Iterator[Trial]:
        """The best first, or by `number`, `state`, a parameter or a metric; `-loss` is highest first."""
        rows = self._pages(f"{self._path(sweep)}/trials", {"sort": sort, "state": state}, limit)
        return map(Trial.from_json, rows)

    def csv(self, sweep: SweepRef, *, sort: str = "", state: str = "") -> str:
        """The same as `trials`, as the text of a CSV file."""
        path = f"tenants/{self._client.tenant}/{self._path(sweep)}/trials"
        query = {"sort": sort, "state": state, "format": "csv"}
        with self._client._transport.open("GET", path, query=query) as response:
            return response.read().decode()

    def curves(self, sweep: SweepRef, *, metric: str = "", sort: str = "", state: str = "") -> Json:
        """A metric's values in the first trials of that order, as the route `curves` gives them."""
        query = {"metric": metric, "sort": sort, "state": state}
        return dict(self._call("GET", f"{self._path(sweep)}/curves", query=query))

    def wait(self, sweep: SweepRef, *, timeout: float | None = None) -> Sweep:
        """The sweep, once all its trials have ended, however they did."""
        *_, last = self.watch(sweep, timeout=timeout)
        return last

    def watch(self, sweep: SweepRef, *, timeout: float | None = None) -> Iterator[Sweep]:
        """The sweep whenever its state or its counts are news, until it has finished."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        path, pause, told = self._path(sweep), FIRST_POLL_SECONDS, None
        while True:
            seen = Sweep.from_json(self._call("GET", path, deadline=deadline))
            if told != (told := (seen.state, seen.counts)):
                yield seen
            if seen.finished:
                return
            if (left := deadline - time.monotonic()) <= 0:
                raise WaitTimeoutError(f"Stopped waiting after {timeout:g} s. {seen.name} goes on.", [])
            time.sleep(min(pause, left))
            pause = min(pause * 1.2, LONGEST_POLL_SECONDS)

    def cancel(self, sweep: SweepRef, trials: Iterable[int] | None = None) -> Sweep:
        """All of it, or only the trials of these numbers."""
        return self._act(sweep, "cancel", json={} if trials is None else {"trials": [*trials]})

    def set_max_parallel(self, sweep: SweepRef, max_parallel: int) -> Sweep:
        return Sweep.from_json(self._call("PATCH", self._path(sweep), json={"max_parallel": max_parallel}))

    def rerun(self, sweep: SweepRef) -> Sweep:
        """Gives each failed trial a new job."""
        return self._act(sweep, "rerun")

    def approve(self, sweep: SweepRef, reason: str = "") -> Sweep:
        return self._act(sweep, "approve", json={"reason": reason})

    def reject(self, sweep: SweepRef, reason: str = "") -> Sweep:
        return self._act(sweep, "reject", json={"reason": reason})

    def delete(self, sweep: SweepRef) -> None:
        """Deletes a finished sweep and its table. Its jobs stay."""
        path = self._path(sweep)
        try:
            self._call("DELETE", path)
        except NotFoundError as error:
            if not error.after_lost_reply:
                raise

    def page_url(self, sweep: SweepRef) -> str:
        return f"{self._client.url}/t/{self._client.tenant}/{self._path(sweep)}"

    def id_of(self, sweep: SweepRef) -> str:
        if isinstance(sweep, Sweep):
            return sweep.id
        name = str(sweep).strip()
        with suppress(ValueError):
            if str(uuid.UUID(name)) == name.lower():
                return name.lower()
        for found in self.list(name=name, limit=1) if name else ():
            return found.id
        raise NotFoundError(404, "sweep_not_found", f"Tenant {self._client.tenant} has no sweep {name!r}.")

    def _path(self, sweep: SweepRef) -> str:
        return f"sweeps/{self.id_of(sweep)}"

    def _act(self, sweep: SweepRef, action: str, **request: Any) -> Sweep:
        path = self._path(sweep)
        try:
            return Sweep.from_json(self._call("POST", f"{path}/{action}", **request))
        except ConflictError as error:
            # The state that forbids it may be the work of our own first try. If not, the sweep shows that.
            if not error.after_lost_reply or error.code == "name_in_use":
                raise
        return Sweep.from_json(self._call("GET", path))

    def _pages(self, path: str, query: Json, limit: int | None) -> Iterator[Json]:
        return islice(self._client._pages(path, query | {"limit": min(limit or PAGE_SIZE, PAGE_SIZE)}), limit)


def _grid(parameters: Mapping[str, Iterable[Value]] | None) -> Json | None:
    """A string is left whole, for the server to refuse, as its letters are not what was meant."""
    if parameters is None:
        return None
    return {name: values if isinstance(values, str) else list(values) for name, values in parameters.items()}


def _points(points: Iterable[Mapping[str, Value]] | str | PathLike[str] | None) -> object:
    if isinstance(points, PathLike):
        return Path(points).read_text("utf-8-sig")
    return points if points is None or isinstance(points, str) else [dict(point) for point in points]


def _indexes(indexes: range | str | None) -> str | None:
    if not isinstance(indexes, range):
        return indexes
    return (
        f"{min(indexes[0], indexes[-1])}-{max(indexes[0], indexes[-1])}:{abs(indexes.step)}"
        if indexes
        else ""
    )
