"""Running every case of every kind side by side, and removing their jobs."""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from jobsvc.client.admin import AdminClient, Cluster, Tenant
from jobsvc.client.conformance.cases import CASES
from jobsvc.client.conformance.samples import Samples
from jobsvc.client.conformance.trial import FailedError, SkippedError, Snapshot, Steps, Trial
from jobsvc.client.errors import ApiError, ConflictError, JobsvcError
from jobsvc.client.models import JobSummary
from jobsvc.specs.kinds import Kind
from jobsvc.specs.status.reasons import Reason

# How many cases run side by side, so that a cluster of one small node has room for their pods.
AT_ONCE = 20
ROUND_SECONDS = 1
PUBLIC_IMAGE = "busybox:1.37"
# The rest of a namespace's 63 characters are the service's prefix.
TENANT_NAME_LENGTH = 56


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    kind: str
    case: str
    backend: str
    outcome: Outcome
    seconds: int
    detail: str


def choose_tenant(client: AdminClient, cluster: Cluster, name: str | None) -> Tenant:
    """Tenants cannot be deleted, so every run on a cluster uses the same one."""
    own = f"conformance-{cluster.name}".lower().replace("_", "-")[:TENANT_NAME_LENGTH].rstrip("-")
    tenant = next((each for each in client.tenants() if each.name == (name or own)), None)
    if tenant is None and name:
        raise JobsvcError(f"--tenant: there is no tenant named {name!r}; leave it out to use {own}.")
    tenant = tenant or client.create_tenant(own, cluster.name)
    if tenant.cluster != cluster.name:
        remedy = f"name a tenant of {cluster.name} with --tenant"
        raise JobsvcError(f"Tenant {tenant.name} is on cluster {tenant.cluster}; {remedy}.")
    if not name:
        # A tenant starts with only the cluster's default queue, and --queue may name any.
        client.change_policy(own, allowed_queues=["*"])
    return tenant


class Run:
    """In the client's tenant. `patience` is the seconds that each step of a case may take."""

    def __init__(
        self,
        client: AdminClient,
        cluster: Cluster,
        kinds: Iterable[Kind],
        *,
        image: str,
        queue: str,
        patience: float,
    ) -> None:
        self.client, self.patience, self.id = client, patience, secrets.token_hex(3)
        self.image = image or cluster.example_image or PUBLIC_IMAGE
        self.trials = [
            Trial(client, cluster, Samples(kind, self.id, self.image, queue), case, patience, self._look())
            for kind in kinds
            for case in CASES
        ]

    def results(self) -> Iterator[Result]:
        """Each as its case ends. The jobs of cases that did not pass stay until `clean_up`."""
        began, running = time.monotonic(), [(trial, _steps(trial)) for trial in self.trials]
        while running:
            snapshot = self._look(name for trial, _ in running for name in trial.companions)
            for trial, steps in running[:AT_ONCE]:
                trial.snapshot = snapshot
                if ending := _advance(trial, steps):
                    running.remove((trial, steps))
                    backend = trial.submitted.backend if trial.submitted else ""
                    seconds = round(time.monotonic() - began)
                    yield Result(trial.samples.kind.name, trial.case, backend, ending[0], seconds, ending[1])
            time.sleep(ROUND_SECONDS * bool(running))

    def clean_up(self, *, delete: bool = True) -> list[JobSummary]:
        """Returns the jobs that would not stop. It goes by label, as a submission's reply may be lost."""
        deadline = time.monotonic() + self.patience
        while True:
            jobs = self._look().jobs.values()
            for job in jobs:
                if job.finished and delete:
                    self.client.delete(job)
                _cancel(self.client, job)
            left = [job for job in jobs if not job.finished]
            if not left or time.monotonic() > deadline:
                return left
            time.sleep(ROUND_SECONDS)

    def _look(self, companions: Iterable[str] = ()) -> Snapshot:
        return Snapshot(self.client, self.id, sorted(companions))


def _steps(trial: Trial) -> Steps:
    yield from CASES[trial.case](trial)
    if not trial.job.finished:
        attempt = trial.job.attempt
        trial.client.cancel(trial.job)
        yield from trial.reaches("cancelled", Reason.CANCELLED, attempt=attempt)
    trial.client.delete(trial.job)
    yield from trial.leaves_nothing()


def _advance(trial: Trial, steps: Steps) -> tuple[Outcome, str] | None:
    try:
        next(steps)
    except StopIteration:
        return Outcome.PASSED, " ".join(f"Skipped {each}." for each in trial.untested)
    except SkippedError as error:
        return Outcome.SKIPPED, str(error)
    except (FailedError, ApiError) as error:
        return Outcome.FAILED, " ".join(str(error).splitlines())
    return None


def _cancel(client: AdminClient, job: JobSummary) -> None:
    if not job.finished and job.state != "stopping":
        with suppress(ConflictError):  # It has just ended.
            client.cancel(job)
