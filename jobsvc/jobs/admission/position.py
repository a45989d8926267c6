"""The part of a job's "why" that is worked out when it is read, as storing it would mean a write per job."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet, Window
from django.db.models.functions import RowNumber

from jobsvc.jobs.admission.order import describe, lacking, needs_of
from jobsvc.jobs.admission.totals import quota_in_use
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import HOLDING_QUOTA, State
from jobsvc.specs.resources import Amounts, parse_amounts
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Tenant

ORDER = ("-priority", "queued_at", "created_at", "id")


@dataclass(frozen=True)
class Why:
    reason: str
    message: str
    queue_position: int | None = None


def queue_of(tenant: Tenant) -> QuerySet[Job]:
    return tenant.jobs.filter(state=State.QUEUED).order_by(*ORDER)


def explain_jobs(tenant: Tenant, jobs: Sequence[Job]) -> dict[UUID, Why]:
    found = {job.id: Why(job.reason, job.message) for job in jobs}
    cluster = tenant.placement.cluster
    if cluster.unreachable_since:
        message = (
            f"Cluster {cluster.name} has not answered since "
            f"{cluster.unreachable_since:%Y-%m-%d %H:%M} UTC; the job carries on when it is back."
        )
        found |= {
            job.id: Why(Reason.CLUSTER_UNREACHABLE, message) for job in jobs if job.state in HOLDING_QUOTA
        }
    waiting = [job for job in jobs if (job.state, job.reason) == (State.QUEUED, Reason.QUOTA)]
    if waiting and (positions := _positions(tenant, [job.id for job in waiting])):
        quota, used = parse_amounts(tenant.placement.quota), quota_in_use(tenant)
        found |= {
            job.id: _in_line(job, positions[job.id], quota, used) for job in waiting if job.id in positions
        }
    return found


def _positions(tenant: Tenant, ids: list[UUID]) -> dict[UUID, int]:
    """PostgreSQL counts the jobs ahead, and sends back only those that were asked for."""
    # A dry run's jobs are not stored, and have no position.
    places = list(Job.objects.filter(pk__in=ids).exclude(queued_at=None).values_list("priority", "queued_at"))
    if not places:
        return {}
    priority, queued_at = max(places, key=lambda place: (-place[0], place[1]))
    not_behind = Q(priority__gt=priority) | Q(priority=priority, queued_at__lte=queued_at)
    line = queue_of(tenant).filter(not_behind, reason=Reason.QUOTA).order_by()
    numbered = line.annotate(position=Window(RowNumber(), order_by=ORDER))
    # No position is 0, but naming the window makes Django choose among the jobs after numbering them.
    return dict(numbered.filter(Q(pk__in=ids) | Q(position=0)).values_list("id", "position"))


def _in_line(job: Job, position: int, quota: Amounts, used: Amounts) -> Why:
    needs = needs_of(job.resources)
    short = lacking(needs, {name: limit - used.get(name, 0) for name, limit in quota.items()})
    cause = "the jobs ahead of it go first"
    if short:
        cause = (
            f"it needs {describe(needs, short)}, and the tenant is using "
            f"{describe(used, short)} of {describe(quota, short)}"
        )
    return Why(Reason.QUOTA, f"Waiting for quota at position {position}: {cause}.", position)
