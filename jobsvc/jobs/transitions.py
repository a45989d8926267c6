"""The only place where a job's state changes. Callers hold the rows' locks, in a transaction."""

import logging
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.jobs.models import Event, Job, JobSpec
from jobsvc.jobs.states import FINAL, HOLDING_QUOTA, MOVES, State
from jobsvc.jobs.wake import wake
from jobsvc.jobs.webhooks.outbox import queue_deliveries

logger = logging.getLogger(__name__)


class IllegalMoveError(Exception):
    """A bug: callers check the state first."""


def change_state(
    jobs: Sequence[Job], to: State, reason: str, message: str, *, actor: str = "", **fields: object
) -> None:
    """Moves jobs of one tenant and placement, or with `to` their present state, gives them a new reason."""
    if not jobs:
        return
    for job in jobs:
        if job.is_finished or (to != job.state and to not in MOVES[job.state]):
            raise IllegalMoveError(f"job {job.id} cannot go from {job.state} to {to}")
    moving = [job for job in jobs if job.state != to]
    now = timezone.now()
    fields |= {"state": to, "reason": reason, "message": message}
    if to in FINAL:
        fields["finished_at"] = now
    if moving and to is State.QUEUED:
        fields["queued_at"] = now
    needs_worker = bool(moving) and to in (State.STARTING, State.STOPPING)

    Job.objects.filter(pk__in=[job.pk for job in jobs]).update(
        **fields, **{"due_at": Now()} if needs_worker else {}
    )
    for job in jobs:
        for name, value in fields.items():
            setattr(job, name, value)
    Event.objects.bulk_create(_events(jobs, actor))
    _announce(moving)

    if needs_worker:
        assert jobs[0].placement
        cluster = jobs[0].placement.cluster
        wake("drive", cluster.id, workers=min(len(moving), cluster.concurrency))
    if moving and to not in HOLDING_QUOTA:
        wake("admit", jobs[0].tenant_id)


def create_jobs(jobs: Sequence[Job], actor: str) -> None:
    """Stores new jobs of one tenant in their first state."""
    # In one order, or two requests with the same names could each wait for the other.
    by_name = sorted(jobs, key=lambda job: job.name)
    Job.objects.bulk_create(by_name)
    JobSpec.objects.bulk_create(job.spec for job in jobs)
    Event.objects.bulk_create(_events(jobs, actor))
    _announce(jobs)


def _announce(jobs: Sequence[Job]) -> None:
    entered = [{"job_id": str(job.id), "state": str(job.state), "reason": job.reason} for job in jobs]

    def log() -> None:
        for entry in entered:
            logger.info("Job is %s", entry["state"], extra=entry)

    if jobs:
        queue_deliveries(jobs)
        transaction.on_commit(log)


def _events(jobs: Sequence[Job], actor: str) -> Iterator[Event]:
    return (
        Event(
            job_id=job.id,
            attempt=job.attempt,
            state=job.state,
            reason=job.reason,
            message=job.message,
            actor=actor,
        )
        for job in jobs
    )


def begin_stopping(
    job: Job, outcome: State, reason: str, message: str, *, actor: str = "", **fields: object
) -> None:
    change_state([job], State.STOPPING, reason, message, actor=actor, outcome=outcome, **fields)
