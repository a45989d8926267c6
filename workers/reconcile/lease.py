"""One worker's turn at one job: claim it, act outside any transaction, write only while the claim holds."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache, cached_property

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Expression, Q, QuerySet, Subquery
from django.utils import timezone

from jobsvc.cluster.client import ClusterClient
from jobsvc.jobs.models import Attempt, Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.plan import Plan
from jobsvc.sql import NOW, Prepared, PreparedUpdate, Slot, run
from jobsvc.tenants.models import Tenant

# A century, for deadlines and TTLs: a manifest may give more than a date can hold.
LONGEST_WAIT_SECONDS = 100 * 365 * 24 * 3600
# A `due_at` other than the one that the claim set means that something has happened meanwhile.
RELEASE = """
    UPDATE jobs_job SET lease = NULL, lease_until = NULL, failed_turns = 0,
        due_at = CASE WHEN due_at = lease_until THEN $3 ELSE due_at END
    WHERE id = $1 AND lease = $2 RETURNING id
"""
RELEASE_AFTER_FAILURE = """
    UPDATE jobs_job SET lease = NULL, failed_turns = failed_turns + 1,
        lease_until = statement_timestamp() + $3, due_at = statement_timestamp() + $3
    WHERE id = $1 AND lease = $2 RETURNING id
"""


class TurnOverError(Exception):
    """Someone else has the job now, or has changed its state. What we concluded no longer counts."""


def due_jobs() -> QuerySet[Job]:
    return Job.objects.filter(Q(lease_until=None) | Q(lease_until__lt=NOW), due_at__lte=NOW)


@PreparedUpdate
def _update_next_due(tenant: Slot) -> QuerySet[Job]:
    due = due_jobs().filter(tenant=tenant).order_by("due_at").select_for_update(no_key=True, skip_locked=True)
    return Job.objects.filter(pk=Subquery(due.values("pk")[:1]))


@cache
def _from_now(seconds: float) -> Expression:
    return NOW + timedelta(seconds=seconds)


@Prepared
def _with_spec(pk: Slot) -> QuerySet[Job]:
    job = Job.objects.filter(pk=pk).select_related("spec")
    return job.defer("spec__source", "spec__changes", "spec__warnings")


def _locked_if_unchanged(pk: Slot, lease: Slot, state: Slot, outcome: Slot) -> QuerySet[Job, uuid.UUID]:
    unchanged = Job.objects.filter(pk=pk, lease=lease, state=state, outcome=outcome)
    return unchanged.select_for_update(no_key=True).values_list("pk", flat=True)


_lock_if_unchanged = Prepared(_locked_if_unchanged)


@PreparedUpdate
def _update_attempt(pk: Slot, *claim: Slot) -> QuerySet[Attempt]:
    return Attempt.objects.filter(Exists(_locked_if_unchanged(*claim)), pk=pk)


@PreparedUpdate
def _update_job(*claim: Slot) -> QuerySet[Job]:
    return Job.objects.filter(pk=Subquery(_locked_if_unchanged(*claim)))


@Prepared
def _attempts_of(job: Slot) -> QuerySet[Attempt]:
    return Attempt.objects.filter(job=job)


class Turn:
    def __init__(self, job: Job) -> None:
        self.job, self.tenant, self.cluster = job, job.tenant, job.tenant.cluster
        self.next_look: datetime | None = None
        self._began = time.monotonic()

    @classmethod
    def claim(cls, tenant: Tenant) -> "Turn | None":
        lease, until = uuid.uuid4(), _from_now(settings.LEASE_SECONDS)
        # It stays due, at the lease's end, in case this worker dies.
        for pk in _update_next_due(tenant.id, lease=lease, lease_until=until, due_at=until):
            for job in _with_spec(pk):
                job.tenant, job.lease = tenant, lease
                return cls(job)
        return None

    def release(self, *, retry_in: float | None = None) -> None:
        """`retry_in` ends a turn that failed: no news from the cluster should cut that pause short."""
        job = self.job
        if retry_in is None:
            was_ours = run(RELEASE, job.pk, job.lease, self.next_look)
        else:
            was_ours = run(RELEASE_AFTER_FAILURE, job.pk, job.lease, timedelta(seconds=retry_in))
        if not was_ours:
            # The lease ran out, and whoever came after us has not seen what we may have created since.
            Job.objects.filter(pk=job.pk).update(due_at=NOW)

    @property
    def _claim(self) -> tuple[object, ...]:
        """What must still hold for a write: the job is ours, and as we read it."""
        return self.job.pk, self.job.lease, str(self.job.state), str(self.job.outcome)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A transaction that holds the job's lock, if the claim still holds."""
        with transaction.atomic():
            if not _lock_if_unchanged(*self._claim):
                raise TurnOverError
            yield

    def save(self, row: Job | Attempt, **fields: object) -> None:
        """A guarded write to the job, or to an attempt: its own or one that is in its way."""
        if isinstance(row, Job):
            saved = _update_job(*self._claim, **fields)
        else:
            saved = _update_attempt(row.pk, *self._claim, **fields)
        if not saved:
            raise TurnOverError
        for name, value in fields.items():
            setattr(row, name, value)

    def report(self, state: State, reason: str, message: str) -> None:
        """Says how the job is doing. Only a new state or reason is worth an event."""
        job = self.job
        if (state, reason, message) == (job.state, job.reason, job.message):
            return
        if (state, reason) == (job.state, job.reason):
            self.save(job, message=message)
            return
        first_run = {"started_at": timezone.now()} if state is State.RUNNING and not job.started_at else {}
        with self.guarded():
            change_state([job], state, reason, message, actor="", **first_run)

    def look_again(self, when: datetime | float) -> None:
        """At that time or in that many seconds, unless something else makes it sooner."""
        at = when if isinstance(when, datetime) else timezone.now() + timedelta(seconds=when)
        self.next_look = min(at, self.next_look or at)

    def has_time(self) -> bool:
        """Whether another cluster call would end well within the lease. If not, the next turn goes on."""
        if time.monotonic() - self._began < settings.LEASE_SECONDS / 12:
            return True
        self.look_again(0)
        return False

    @cached_property
    def client(self) -> ClusterClient:
        return self.cluster.connect_as_worker()

    @cached_property
    def plan(self) -> Plan:
        return self.job.spec.plan()

    @cached_property
    def attempts(self) -> list[Attempt]:
        attempts = _attempts_of(self.job.id) if self.job.attempt else []
        for attempt in attempts:
            attempt.job = self.job
        return attempts
