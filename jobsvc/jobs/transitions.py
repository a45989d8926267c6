"""The only place where a job's state changes. Callers hold the rows' locks, in a transaction."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Case, Value, When
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.database.inserting import insert_rows
from jobsvc.jobs.models import Departure, Event, Job
from jobsvc.jobs.signals import jobs_changed, jobs_created
from jobsvc.jobs.states import FINAL, HOLDING_QUOTA, MOVES, State
from jobsvc.jobs.wake import wake
from jobsvc.jobs.webhooks.outbox import queue_deliveries
from jobsvc.specs.status.reasons import Reason

logger = logging.getLogger(__name__)


class IllegalMoveError(Exception):
    """A bug: callers check the state first."""


def change_state(
    jobs: Sequence[Job],
    to: State,
    reason: Reason,
    message: str | Mapping[UUID, str],
    *,
    actor: str = "",
    **fields: object,
) -> None:
    """Moves jobs of one tenant and placement, or with `to` their present state, gives them a new reason.

    The message is one for all, or each job's own by its id.
    """
    if not jobs:
        return
    for job in jobs:
        if job.is_finished or (to != job.state and to not in MOVES[job.state]):
            raise IllegalMoveError(f"job {job.id} cannot go from {job.state} to {to}")
    moving = [job for job in jobs if job.state != to]
    now = timezone.now()
    fields |= {"state": to, "reason": reason}
    messages = {job.id: message if isinstance(message, str) else message[job.id] for job in jobs}
    if to in FINAL:
        fields["finished_at"] = now
    # One that is sent back from a cluster keeps its place.
    if moving and to is State.QUEUED and moving[0].state != State.STOPPING:
        fields["queued_at"] = now
    needs_worker = bool(moving) and to in (State.STARTING, State.STOPPING)

    Job.objects.filter(pk__in=[job.pk for job in jobs]).update(
        message=_by_job(messages), **fields, **{"due_at": Now()} if needs_worker else {}
    )
    for job in jobs:
        job.message = messages[job.id]
        for name, value in fields.items():
            setattr(job, name, value)
    insert_rows(_events(jobs, actor))
    _announce(moving)
    jobs_changed.send(Job, jobs=jobs, moved=moving)

    if needs_worker:
        assert jobs[0].placement
        cluster = jobs[0].placement.cluster
        wake("drive", cluster.id, workers=min(len(moving), cluster.concurrency))
    if moving and to not in HOLDING_QUOTA:
        if to is not State.QUEUED:
            Departure.objects.bulk_create(Departure(tenant_id=job.tenant_id, job_id=job.id) for job in moving)
        wake("admit", jobs[0].tenant_id)


def _by_job(messages: Mapping[UUID, str]) -> Case | Value:
    first = next(iter(messages.values()))
    others = [When(pk=pk, then=Value(message)) for pk, message in messages.items() if message != first]
    return Case(*others, default=Value(first)) if others else Value(first)


def create_jobs(jobs: Sequence[Job], actor: str) -> None:
    """Stores new jobs of one tenant in their first state."""
    # In one order, or two requests with the same names could each wait for the other.
    insert_rows(sorted(jobs, key=lambda job: job.name))
    insert_rows(job.spec for job in jobs)
    insert_rows(_events(jobs, actor))
    _announce(jobs)
    jobs_created.send(Job, jobs=jobs)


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
    job: Job, outcome: State, reason: Reason, message: str, *, actor: str = "", **fields: object
) -> None:
    change_state([job], State.STOPPING, reason, message, actor=actor, outcome=outcome, **fields)
