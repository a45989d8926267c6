"""One job of a run, and the checks that a case can make of it."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from jobsvc.client.admin import AdminClient, Cluster, ClusterObject, Inventory
from jobsvc.client.conformance.samples import RUN_LABEL, Samples
from jobsvc.client.errors import ApiError
from jobsvc.client.models import Job, JobSummary, Json
from jobsvc.specs.status.reasons import Reason

# A case yields whenever it waits, so that one thread runs them all side by side.
Steps = Iterator[None]


class FailedError(Exception):
    pass


class SkippedError(Exception):
    pass


@dataclass
class Snapshot:
    """What all the trials see in one round. Each part is asked for at most once."""

    client: AdminClient
    run: str
    companions: Collection[str] = ()

    @cached_property
    def jobs(self) -> dict[str, JobSummary]:
        return {job.id: job for job in self.client.jobs(label={RUN_LABEL: self.run})}

    @cached_property
    def inventory(self) -> Inventory:
        return self.client.inventory(self.companions)


@dataclass
class Trial:
    client: AdminClient
    cluster: Cluster
    samples: Samples
    case: str
    patience: float
    snapshot: Snapshot
    submitted: Job | None = None
    # The names of its Secrets and ConfigMaps.
    companions: list[str] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)

    @property
    def job(self) -> JobSummary:
        assert self.submitted
        if self.submitted.id not in self.snapshot.jobs:
            raise FailedError("Someone else deleted the job.")
        return self.snapshot.jobs[self.submitted.id]

    def submit(self, manifest: list[Json]) -> Steps:
        try:
            (dry_run,) = self.client.dry_run(manifest)
        except ApiError as error:
            if error.errors and {each.code for each in error.errors} <= {"unsupported_gang", "exceeds_quota"}:
                raise SkippedError(error.errors[0].message) from None
            raise
        self.companions = [
            each["metadata"]["name"] for each in dry_run.objects if each["kind"] in ("Secret", "ConfigMap")
        ]
        self.submitted = self.client.submit(manifest)
        if self.submitted.state == "awaiting_approval":
            raise SkippedError("The tenant's rules hold the job for approval.")
        yield

    def until(self, fault: Callable[[], str]) -> Steps:
        """Waits for `fault` to find nothing, and fails with what it last found."""
        deadline = time.monotonic() + self.patience
        # The present snapshot may be older than what the case has just done.
        yield
        while found := fault():
            if time.monotonic() > deadline:
                raise FailedError(f"After {self.patience:g} s: {found}")
            yield

    def reaches(self, state: str, *reasons: Reason, attempt: int = 1) -> Steps:
        def fault() -> str:
            job = self.job
            if (job.state, job.attempt) == (state, attempt) and job.reason in reasons:
                return ""
            found = (
                f"Expected {state} ({' or '.join(reasons)}) in attempt {attempt}, "
                f"but it is {job.state} ({job.reason}) in attempt {job.attempt}: {job.message}"
            )
            if job.finished or job.attempt > attempt:
                raise FailedError(found)
            return found

        return self.until(fault)

    def logs(self, line: str, *, pod: str | None = None, attempt: int | None = None) -> Steps:
        def fault() -> str:
            text = self.client.logs(self.job, pod=pod, attempt=attempt)
            found = "" if line in text else f"The log lacks {line!r}; it ends with {text[-200:]!r}."
            if found and self.job.finished:
                raise FailedError(found)
            return found

        return self.until(fault)

    def runs_nothing(self) -> Steps:
        return self._has_no(lambda each: each.phase in ("Pending", "Running"), "Still active in the cluster")

    def leaves_nothing(self) -> Steps:
        return self._has_no(lambda each: True, "Left in the cluster")

    def _has_no(self, is_wrong: Callable[[ClusterObject], bool], what: str) -> Steps:
        def fault() -> str:
            inventory = self.snapshot.inventory
            wrong = [str(each) for each in inventory.objects if self._owns(each) and is_wrong(each)]
            return f"{what}: {', '.join(wrong)}." if wrong else " ".join(inventory.errors)

        return self.until(fault)

    def _owns(self, obj: ClusterObject) -> bool:
        """What controllers and schedulers make has none of our labels, but is named after the job."""
        job = self.submitted
        assert job
        return obj.job == job.id or job.name in obj.name or job.id.replace("-", "") in obj.name
