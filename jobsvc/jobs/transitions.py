"""The only place where a job's state changes. Callers hold the rows' locks, in a transaction."""

import logging
from collections.abc import Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from jobsvc.jobs.models import Event, Job
from jobsvc.jobs.states import FINAL, HOLDING_QUOTA, MOVES, State
from jobsvc.jobs.wake import wake
from jobsvc.jobs.webhooks.outbox import queue_deliveries
from jobsvc.sql import NOW, PreparedUpdate, Slot, insert_all

logger = logging.getLogger(__name__)


class IllegalMoveError(Exception):
    """A bug: callers check the state first."""


@PreparedUpdate
def _update_jobs(ids: Slot) -> QuerySet[Job]:
    return Job.objects.filter(ids.has("pk"))


def change_state(
    jobs: Sequence[Job], to: State, reason: str, message: str, *, actor: str = "", **fields: object
) -> None:
    """Moves jobs of one tenant, or with `to` their present state, gives them a new reason."""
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

    _update_jobs([job.pk for job in jobs], **fields, **{"due_at": NOW} if needs_worker else {})
    for job in jobs:
        for name, value in fields.items():
            setattr(job, name, value)
    insert_all(_events(jobs, actor))
    _announce(moving)

    tenant = jobs[0].tenant
    if needs_worker:
        wake("drive", tenant.cluster_id, workers=min(len(moving), tenant.cluster.concurrency))
    if moving and to not in HOLDING_QUOTA:
        wake("admit", tenant.id)


def create_jobs(jobs: Sequence[Job], actor: str, along_with: Iterable[Model]) -> None:
    """Stores new jobs of one tenant in their first state."""
    # In one order, or two requests with the same names could each wait for the other.
    by_name = sorted(jobs, key=lambda job: job.name)
    insert_all(by_name, (job.spec for job in jobs), _events(jobs, actor), along_with)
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
