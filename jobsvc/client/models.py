"""What the service answers with, as typed records."""

from dataclasses import dataclass, field, fields
from datetime import date, datetime
from types import UnionType
from typing import Any, Self, get_args, get_origin

Json = dict[str, Any]
Metrics = dict[str, float]

UNFINISHED_STATES = ("awaiting_approval", "queued", "starting", "running", "suspended", "stopping")
FINAL_STATES = ("succeeded", "failed", "cancelled", "rejected")
STATES = (*UNFINISHED_STATES, *FINAL_STATES)


@dataclass(frozen=True, kw_only=True)
class Record:
    # The answer as it came, with any fields that a newer server has added.
    raw: Json = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        known = {each.name: _convert(raw[each.name], each.type) for each in fields(cls) if each.name in raw}
        return cls(**known | {"raw": raw})


def _convert(value: Any, wanted: Any) -> Any:
    if value is None:
        return None
    if isinstance(wanted, UnionType):
        return _convert(value, get_args(wanted)[0])
    if get_origin(wanted) is list:
        return [_convert(item, get_args(wanted)[0]) for item in value]
    if wanted is float:  # NaN and infinity come as words.
        return float(value)
    if wanted is Metrics:
        return {name: float(number) for name, number in value.items()}
    if wanted in (date, datetime):
        return wanted.fromisoformat(value)
    return wanted.from_json(value) if hasattr(wanted, "from_json") else value


@dataclass(frozen=True)
class Finding(Record):
    """An error, a warning or a change, at one field of a job."""

    field: str
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


@dataclass(frozen=True)
class Failure(Record):
    """The pod that failed first."""

    attempt: int
    pod: str
    container: str
    node: str
    exit_code: int | None
    signal: str
    last_lines: list[str]
    hint: str
    order_uncertain: bool
    exception: str = ""


@dataclass(frozen=True, repr=False)
class JobSummary(Record):
    """A job as it was when the service answered, without its large fields."""

    id: str
    name: str
    kind: str
    tenant: str
    namespace: str
    owner: str
    state: str
    reason: str
    message: str
    queue_position: int | None
    backend: str
    attempt: int
    resources: dict[str, str]
    labels: dict[str, str]
    priority: int
    depends_on: list[str]
    created_at: datetime
    started_at: datetime | None
    deadline_at: datetime | None
    finished_at: datetime | None
    # The latest value of each that it has printed.
    metrics: Metrics = field(default_factory=dict, kw_only=True)
    cluster: str | None = field(default=None, kw_only=True)
    preemptible: bool = field(default=False, kw_only=True)
    borrowed: bool = field(default=False, kw_only=True)
    # From `get` and `queue`, where there is a basis for it.
    estimated_start_at: datetime | None = field(default=None, kw_only=True)

    @property
    def finished(self) -> bool:
        return self.state in FINAL_STATES

    @property
    def succeeded(self) -> bool:
        return self.state == "succeeded"

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name} {self.state}: {self.message}>"


@dataclass(frozen=True, repr=False)
class Job(JobSummary):
    failure: Failure | None
    warnings: list[Finding]
    changes: list[Finding]
    manifest: Json
    submitted: str


@dataclass(frozen=True, repr=False)
class DryRun(Job):
    """A job that was not stored, with what the cluster would have been sent."""

    objects: list[Json]


@dataclass(frozen=True)
class Link(Record):
    """A job or a sweep next to a job in a pipeline. `condition` is how the earlier of the two must end."""

    id: str
    type: str
    name: str
    state: str
    condition: str


@dataclass(frozen=True)
class Pipeline(Record):
    before: list[Link]
    after: list[Link]


@dataclass(frozen=True)
class Event(Record):
    at: datetime
    last_at: datetime
    count: int
    attempt: int
    state: str
    reason: str
    message: str
    actor: str
    source: str
    object: str
    warning: bool


@dataclass(frozen=True)
class Point(Record):
    number: int
    step: int | None
    at: datetime
    value: float


@dataclass(frozen=True)
class Series(Record):
    """One of a job's metrics. `points` are an even sample of its `count` values."""

    name: str
    count: int
    last: float | None
    points: list[Point]


@dataclass(frozen=True)
class Container(Record):
    name: str
    init: bool
    restarts: int
    waiting_reason: str
    exit_code: int | None
    reason: str | None


@dataclass(frozen=True)
class Pod(Record):
    name: str
    role: str
    phase: str
    node: str
    ready: bool
    stopped: bool
    restarts: int
    created_at: datetime
    gone_at: datetime | None
    containers: list[Container]
    wrote_at: datetime | None = None


@dataclass(frozen=True)
class Quota(Record):
    """A tenant's limits, and what its active jobs hold. A resource that `quota` lacks has no limit."""

    name: str
    quota: dict[str, str | int]
    in_use: dict[str, str | int]


@dataclass(frozen=True)
class UsageRow(Record):
    gpu_hours: float
    cpu_hours: float
    memory_gib_hours: float
    # Set if the report is grouped by them.
    day: date | None = None
    tenant: str | None = None
    user: str | None = None
    kind: str | None = None
    month: str | None = None
    cluster: str | None = None
    job: str | None = None
    job_id: str | None = None
    accelerator: str | None = None
    outcome: str | None = None
    label: str | None = None
    # Set once a cluster has prices.
    cost: float | None = None


@dataclass(frozen=True)
class Usage(Record):
    since: date
    until: date
    results: list[UsageRow]


@dataclass(frozen=True)
class Membership(Record):
    name: str
    role: str


@dataclass(frozen=True)
class Identity(Record):
    """Whom a token stands for. `name` is what their jobs have as `owner`."""

    name: str
    platform_admin: bool
    tenants: list[Membership]
