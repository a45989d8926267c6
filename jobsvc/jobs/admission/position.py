"""The part of a job's "why" that is worked out when it is read, as storing it would mean a write per job."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from jobsvc.jobs.admission.admit import WAITING_FOR_QUOTA, queue_of, quota_in_use
from jobsvc.jobs.admission.order import describe, lacking, needs_of
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import HOLDING_QUOTA, State
from jobsvc.specs.resources import Amounts, parse_amounts
from jobsvc.tenants.models import Tenant


@dataclass(frozen=True)
class Standing:
    reason: str
    message: str
    queue_position: int | None = None


def standings(tenant: Tenant, jobs: Sequence[Job]) -> dict[UUID, Standing]:
    found = {job.id: Standing(job.reason, job.message) for job in jobs}
    cluster = tenant.placement.cluster
    if cluster.unreachable_since:
        message = (
            f"Cluster {cluster.name} has not answered since "
            f"{cluster.unreachable_since:%Y-%m-%d %H:%M} UTC; the job carries on when it is back."
        )
        found |= {
            job.id: Standing("cluster_unreachable", message) for job in jobs if job.state in HOLDING_QUOTA
        }
    waiting = [job for job in jobs if (job.state, job.reason) == (State.QUEUED, WAITING_FOR_QUOTA)]
    if waiting:
        line = queue_of(tenant).filter(reason=WAITING_FOR_QUOTA).values_list("id", flat=True)
        positions = {job_id: position for position, job_id in enumerate(line, 1)}
        quota, used = parse_amounts(tenant.placement.quota), quota_in_use(tenant)
        found |= {
            job.id: _in_line(job, positions[job.id], quota, used) for job in waiting if job.id in positions
        }
    return found


def _in_line(job: Job, position: int, quota: Amounts, used: Amounts) -> Standing:
    needs = needs_of(job.resources)
    short = lacking(needs, {name: limit - used.get(name, 0) for name, limit in quota.items()})
    cause = "the jobs ahead of it go first"
    if short:
        cause = (
            f"it needs {describe(needs, short)}, and the tenant is using "
            f"{describe(used, short)} of {describe(quota, short)}"
        )
    return Standing(WAITING_FOR_QUOTA, f"Waiting for quota at position {position}: {cause}.", position)
