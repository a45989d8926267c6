"""`client.many`: cancelling, suspending or resuming many jobs in one request."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jobsvc.client.models import JobSummary, Record

if TYPE_CHECKING:
    from jobsvc.client.client import Client, JobRef

Labels = str | Mapping[str, str]


@dataclass(frozen=True)
class Refused(Record):
    id: str
    name: str
    code: str
    message: str


@dataclass(frozen=True)
class Outcome(Record):
    """One refusal does not stop the rest. Labels pass over the jobs whose state forbids the action."""

    results: list[JobSummary]
    refused: list[Refused]


class Many:
    """Each method takes either up to 2,000 jobs, or the labels that they all have."""

    def __init__(self, client: "Client") -> None:
        self._client = client

    def cancel(self, jobs: "Iterable[JobRef] | None" = None, *, label: Labels | None = None) -> Outcome:
        return self.apply("cancel", jobs, label)

    def suspend(self, jobs: "Iterable[JobRef] | None" = None, *, label: Labels | None = None) -> Outcome:
        return self.apply("suspend", jobs, label)

    def resume(self, jobs: "Iterable[JobRef] | None" = None, *, label: Labels | None = None) -> Outcome:
        return self.apply("resume", jobs, label)

    def apply(self, action: str, jobs: "Iterable[JobRef] | None", label: Labels | None) -> Outcome:
        body: dict[str, object] = {} if label is None else {"selector": as_selector(label)}
        if jobs is not None:
            body["ids"] = [self._client._id(job) for job in ([jobs] if isinstance(jobs, str) else jobs)]
        return Outcome.from_json(self._client._call("POST", f"jobs/{action}", json=body))


def as_selector(label: Labels) -> str:
    return label if isinstance(label, str) else ",".join(f"{key}={value}" for key, value in label.items())
