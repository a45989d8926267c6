"""One worker's turn at one job: claim it, act outside any transaction, write only while the claim holds."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property

from django.conf import settings
from django.db import transaction
from django.db.models import Case, DateTimeField, F, Q, QuerySet, Value, When
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.cluster.client import ClusterClient
from jobsvc.jobs.models import Attempt, Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.plan import Plan
from jobsvc.sql import Prepared, Slot
from jobsvc.tenants.models import Tenant

# A century, for deadlines and TTLs: a manifest may give more than a date can hold.
LONGEST_WAIT_SECONDS = 100 * 365 * 24 * 3600


class TurnOverError(Exception):
    """Someone else has the job now, or has changed its state. What we concluded no longer counts."""


def due_jobs() -> QuerySet[Job]:
    return Job.objects.filter(Q(lease_until=None) | Q(lease_until__lt=Now()), due_at__lte=Now())


@Prepared
def _next_due(tenant: Slot) -> QuerySet[Job]:
    due = due_jobs().filter(tenant=tenant).order_by("due_at")
    with_spec = due.select_related("spec").defer("spec__source", "spec__changes", "spec__warnings")
    return with_spec.select_for_update(no_key=True, skip_locked=True, of=("self",))[:1]


@Prepared
def _lock_if_unchanged(pk: Slot, lease: Slot, state: Slot, outcome: Slot) -> QuerySet[Job, tuple[uuid.UUID]]:
    unchanged = Job.objects.filter(pk=pk, lease=lease, state=state, outcome=outcome)
    return unchanged.select_for_update(no_key=True).values_list("pk")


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
        with transaction.atomic():
            job = _next_due.first(tenant.id)
            if job is None:
                return None
            job.tenant, job.lease = tenant, uuid.uuid4()
            until = Now() + timedelta(seconds=settings.LEASE_SECONDS)
            # It stays due, at the lease's end, in case this worker dies.
            Job.objects.filter(pk=job.pk).update(lease=job.lease, lease_until=until, due_at=until)
        return cls(job)

    def release(self, *, retry_in: float | None = None) -> None:
        """`retry_in` ends a turn that failed: no news from the cluster should cut that pause short."""
        fields: dict[str, object]
        if retry_in is None:
            # A `due_at` other than the one that the claim set means that something has happened meanwhile.
            undisturbed = When(due_at=F("lease_until"), then=Value(self.next_look, DateTimeField()))
            fields = {
                "due_at": Case(undisturbed, default=F("due_at")),
                "lease_until": None,
                "failed_turns": 0,
            }
        else:
            retry_at = Now() + timedelta(seconds=retry_in)
            fields = {"due_at": retry_at, "lease_until": retry_at, "failed_turns": F("failed_turns") + 1}
        job = Job.objects.filter(pk=self.job.pk)
        if not job.filter(lease=self.job.lease).update(lease=None, **fields):
            # The lease ran out, and whoever came after us has not seen what we may have created since.
            job.update(due_at=Now())

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A transaction that holds the job's lock, if the job is still ours and as we read it."""
        job = self.job
        with transaction.atomic():
            if not _lock_if_unchanged(job.pk, job.lease, str(job.state), str(job.outcome)):
                raise TurnOverError
            yield

    def save(self, attempt: Attempt, **fields: object) -> None:
        with self.guarded():
            Attempt.objects.filter(pk=attempt.pk).update(**fields)
        for name, value in fields.items():
            setattr(attempt, name, value)

    def report(self, state: State, reason: str, message: str) -> None:
        """Says how the job is doing. Only a new state or reason is worth an event."""
        job = self.job
        if (state, reason, message) == (job.state, job.reason, job.message):
            return
        with self.guarded():
            if (state, reason) == (job.state, job.reason):
                Job.objects.filter(pk=job.pk).update(message=message)
            else:
                first_run = (
                    {"started_at": timezone.now()} if state is State.RUNNING and not job.started_at else {}
                )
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
