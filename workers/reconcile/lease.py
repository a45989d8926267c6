"""One worker's hold on one job: claim it, act outside any transaction, write only while the claim holds."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Case, DateTimeField, F, Q, QuerySet, Value, When
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.database.compiled import compiled
from jobsvc.jobs.models import Attempt, Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Placement

UNREAD = ("spec__source", "spec__changes", "spec__warnings")


class LeaseLostError(Exception):
    """Someone else has the job now, or has changed its state. What we concluded no longer counts."""


def due_jobs() -> QuerySet[Job]:
    return Job.objects.filter(Q(lease_until=None) | Q(lease_until__lt=Now()), due_at__lte=Now())


@compiled
def _lock_longest_due(placement: int) -> QuerySet[Job]:
    due = due_jobs().filter(placement=placement).order_by("due_at").select_related("spec").defer(*UNREAD)
    return due.select_for_update(no_key=True, skip_locked=True, of=("self",))[:1]


def _unchanged(job: uuid.UUID, lease: uuid.UUID | None, state: str, outcome: str) -> QuerySet[Job]:
    return Job.objects.filter(pk=job, lease=lease, state=state, outcome=outcome)


@compiled
def _lock_unchanged(*claim: Any) -> QuerySet[Job, uuid.UUID]:
    return _unchanged(*claim).select_for_update(no_key=True).values_list("id", flat=True)


@compiled
def _attempts_of(job: uuid.UUID) -> QuerySet[Attempt]:
    return Attempt.objects.filter(job=job)


class Lease:
    def __init__(self, job: Job, placement: Placement) -> None:
        job.placement, job.tenant = placement, placement.tenant
        self.job, self.placement = job, placement
        self.next_look: datetime | None = None
        self._began = time.monotonic()
        self._is_guarded = False

    @classmethod
    def claim(cls, placement: Placement) -> "Lease | None":
        """Takes the job that has been due for longest."""
        with transaction.atomic():
            job = next(iter(_lock_longest_due(placement.pk)), None)
            if job is None:
                return None
            job.lease, until = uuid.uuid4(), Now() + timedelta(seconds=settings.LEASE_SECONDS)
            # It stays due, at the lease's end, in case this worker dies.
            Job.objects.filter(pk=job.pk).update(lease=job.lease, lease_until=until, due_at=until)
        return cls(job, placement)

    def release(self) -> None:
        # A `due_at` other than the one that the claim set means that something has happened meanwhile.
        no_news = When(due_at=F("lease_until"), then=Value(self.next_look, DateTimeField()))
        self._release(errors_in_a_row=0, lease_until=None, due_at=Case(no_news, default="due_at"))

    def release_after_error(self, pause: float) -> None:
        """No news from the cluster cuts this pause short."""
        until = Now() + timedelta(seconds=pause)
        self._release(errors_in_a_row=F("errors_in_a_row") + 1, lease_until=until, due_at=until)

    def _release(self, **fields: object) -> None:
        row = Job.objects.filter(pk=self.job.pk)
        if not row.filter(lease=self.job.lease).update(lease=None, **fields):
            # The lease ran out, and whoever came after us has not seen what we may have created since.
            row.update(due_at=Now())

    def _claim(self) -> tuple[uuid.UUID, uuid.UUID | None, str, str]:
        """What must still hold for a write: the job is ours, and as we read it."""
        job = self.job
        return job.pk, job.lease, str(job.state), str(job.outcome)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A transaction that holds the job's lock, if the claim still holds."""
        if self._is_guarded:
            yield
            return
        with transaction.atomic():
            if not _lock_unchanged(*self._claim()):
                raise LeaseLostError
            self._is_guarded = True
            try:
                yield
            finally:
                self._is_guarded = False

    def save(self, **fields: object) -> None:
        """A guarded write to the job."""
        if not _unchanged(*self._claim()).update(**fields):
            raise LeaseLostError
        for name, value in fields.items():
            setattr(self.job, name, value)

    def report(self, state: State, reason: Reason, message: str) -> None:
        """Says how the job is doing. Only a new state or reason is worth an event."""
        job = self.job
        if (state, reason, message) == (job.state, job.reason, job.message):
            return
        if (state, reason) == (job.state, job.reason):
            self.save(message=message)
            return
        first_run = {"started_at": timezone.now()} if state is State.RUNNING and not job.started_at else {}
        with self.guarded():
            change_state([job], state, reason, message, actor="", **first_run)

    def look_again(self, when: datetime | float) -> None:
        """At that time or in that many seconds, unless something else makes it sooner."""
        at = when if isinstance(when, datetime) else timezone.now() + timedelta(seconds=when)
        self.next_look = min(at, self.next_look or at)

    def has_time(self) -> bool:
        """Whether another cluster call would end well within the lease. If not, the next lease goes on."""
        if time.monotonic() - self._began < settings.LEASE_SECONDS / 12:
            return True
        self.look_again(0)
        return False

    @cached_property
    def attempts(self) -> list[Attempt]:
        attempts = _attempts_of(self.job.pk) if self.job.attempt else []
        for attempt in attempts:
            attempt.job = self.job
            if attempt.placement_id == self.placement.pk:
                attempt.placement = self.placement
        return attempts
