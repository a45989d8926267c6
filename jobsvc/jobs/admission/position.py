"""The part of a job's "why" that is worked out when it is read, as storing it would mean a write per job."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from django.db.models import Q, QuerySet, Window
from django.db.models.functions import RowNumber

from jobsvc.jobs.admission.choosing import open_choices, paused_for
from jobsvc.jobs.admission.decisions import paused
from jobsvc.jobs.admission.line import ORDER
from jobsvc.jobs.admission.order import describe, lacking, less, needs_of
from jobsvc.jobs.admission.totals import free_quota
from jobsvc.jobs.models import Job
from jobsvc.jobs.models.jobs import IN_LINE_REASONS
from jobsvc.jobs.states import HOLDING_QUOTA, State
from jobsvc.specs.resources import Amounts, parse_amounts
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Placement, Tenant


@dataclass(frozen=True)
class Why:
    reason: str
    message: str
    queue_position: int | None = None


def queue_of(tenant: Tenant) -> QuerySet[Job]:
    return tenant.jobs.filter(state=State.QUEUED).order_by(*ORDER)


def explain_jobs(tenant: Tenant, jobs: Sequence[Job]) -> dict[UUID, Why]:
    placements = tenant.all_placements
    found = {job.id: Why(job.reason, job.message) for job in jobs}
    for placement in placements:
        if (cluster := placement.cluster).unreachable_since:
            message = (
                f"Cluster {cluster.name} has not answered since "
                f"{cluster.unreachable_since:%Y-%m-%d %H:%M} UTC; the job carries on when it is back."
            )
            there = (job for job in jobs if job.state in HOLDING_QUOTA and job.place == placement)
            found |= {job.id: Why(Reason.CLUSTER_UNREACHABLE, message) for job in there}
    waiting = [job for job in jobs if job.state == State.QUEUED and job.reason in IN_LINE_REASONS]
    positions, free = _positions(tenant, [job.id for job in waiting]) if waiting else {}, cache(free_quota)
    for job in (job for job in waiting if job.id in positions):
        if closed := paused_for(job, placements):
            found[job.id] = Why(Reason.CLUSTER_PAUSED, paused(closed).message, positions[job.id])
        else:
            placement = open_choices(job, placements)[0]
            found[job.id] = _in_line(job, positions[job.id], placement, free(placement))
    return found


def _positions(tenant: Tenant, ids: list[UUID]) -> dict[UUID, int]:
    """PostgreSQL counts the jobs ahead, and sends back only those that were asked for."""
    # A dry run's jobs are not stored, and have no position.
    places = list(Job.objects.filter(pk__in=ids).exclude(queued_at=None).values_list("priority", "queued_at"))
    if not places:
        return {}
    priority, queued_at = max(places, key=lambda place: (-place[0], place[1]))
    not_behind = Q(priority__gt=priority) | Q(priority=priority, queued_at__lte=queued_at)
    line = queue_of(tenant).filter(not_behind, reason__in=IN_LINE_REASONS).order_by()
    numbered = line.annotate(position=Window(RowNumber(), order_by=ORDER))
    # No position is 0, but naming the window makes Django choose among the jobs after numbering them.
    return dict(numbered.filter(Q(pk__in=ids) | Q(position=0)).values_list("id", "position"))


def _in_line(job: Job, position: int, placement: Placement, free: Amounts) -> Why:
    needs, quota = needs_of(job.resources), parse_amounts(placement.quota)
    cause = "the jobs ahead of it go first"
    if short := lacking(needs, free):
        cause = (
            f"it needs {describe(needs, short)}, and the tenant is using "
            f"{describe(less(quota, free), short)} of {describe(quota, short)}"
        )
    message = f"Waiting for quota at position {position}: {cause}."
    if job.preemptible and placement.borrow_up_to:
        message += " It starts sooner if there is idle capacity to borrow."
    if job.reclaimed:
        return Why(Reason.RECLAIMED, f"It gave way to another job. {message}", position)
    return Why(Reason.QUOTA, message, position)
