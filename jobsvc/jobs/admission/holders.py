"""Admitted jobs, in the form that the pure rules take."""

from datetime import datetime

from django.db.models import QuerySet

from jobsvc.jobs.admission.order import needs_of
from jobsvc.jobs.admission.sharing import Holder
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import HOLDING_QUOTA, State

FIELDS = (
    *("state", "placement", "resources", "priority", "preemptible", "borrowed"),
    *("created_at", "admitted_at", "deadline_at", "deadline_seconds"),
)


def holders_among(jobs: QuerySet[Job], now: datetime, *more_fields: str) -> list[Holder[Job]]:
    """Each ends at its deadline, if it has one."""
    return [
        Holder(
            job=job,
            needs=needs_of(job.resources),
            since=(job.admitted_at or job.created_at).timestamp(),
            share=job.placement_id or 0,
            priority=job.priority,
            preemptible=job.preemptible,
            borrowed=job.borrowed,
            ends_at=_latest_end(job, now),
            is_starting=job.state == State.STARTING,
            is_stopping=job.state == State.STOPPING,
        )
        for job in jobs.filter(state__in=HOLDING_QUOTA).only(*FIELDS, *more_fields)
    ]


def _latest_end(job: Job, now: datetime) -> float | None:
    if job.state == State.STOPPING:
        return now.timestamp()
    if job.deadline_at:
        return job.deadline_at.timestamp()
    return None if job.deadline_seconds is None else now.timestamp() + job.deadline_seconds
