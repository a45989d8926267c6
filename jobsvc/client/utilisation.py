"""What jobs use of what they asked for, as typed records. None is not known."""

from dataclasses import dataclass
from datetime import datetime

from jobsvc.client.models import Record


@dataclass(frozen=True)
class Figure(Record):
    now: float | None
    mean: float | None
    peak: float | None
    # Of GPU memory, what the GPUs have.
    requested: float | None


@dataclass(frozen=True)
class Use(Record):
    name: str
    gpus: int
    cpu_cores: Figure
    memory_bytes: Figure
    gpu_percent: Figure
    gpu_memory_bytes: Figure


@dataclass(frozen=True)
class PodUse(Use):
    role: str


@dataclass(frozen=True)
class JobUse(Use):
    """All of a running job's pods together. It has no means or peaks."""

    id: str
    owner: str
    reason: str


@dataclass(frozen=True)
class Advice(Record):
    code: str
    message: str


@dataclass(frozen=True)
class Sample(Record):
    at: datetime
    cpu_cores: float | None
    memory_bytes: float | None
    gpu_percent: float | None
    gpu_memory_bytes: float | None


@dataclass(frozen=True)
class Utilisation(Record):
    attempt: int | None
    ended: bool
    measured_at: datetime | None
    # Why figures are missing, or "".
    note: str
    pods: list[PodUse]
    advice: list[Advice]
    history: list[Sample]
