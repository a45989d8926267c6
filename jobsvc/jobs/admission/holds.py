"""Jobs that are queued but outside the line, as they depend on another or are larger than the quota.

They are looked at again only when a job that they depend on ends, or the quota changes.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from jobsvc.jobs.admission.decisions import (
    RELEASED,
    Decision,
    kept_out_of_line,
    lock_if_queued,
    record,
    ruled_out,
)
from jobsvc.jobs.admission.line import FIELDS
from jobsvc.jobs.dependencies import Step, condition_of
from jobsvc.jobs.models import AppliedQuota, Departure, Job
from jobsvc.jobs.models.jobs import HAS_DEPENDENCIES, HELD_REASONS
from jobsvc.jobs.states import State
from jobsvc.tenants.models import Placement

# The ORM has no recursion. OFFSET 0 keeps each step to a look-up in the index of dependencies.
DOWNSTREAM = """
    WITH RECURSIVE reached(id) AS (
        SELECT unnest(%s::uuid[])
        UNION
        SELECT dependent.id FROM reached, LATERAL (
            SELECT id, state FROM jobs_job
            WHERE depends_on <> '{}' AND depends_on @> ARRAY[reached.id] OFFSET 0
        ) dependent WHERE dependent.state = 'queued'
    ) SELECT id FROM reached
"""


def follow_departures(placement: Placement) -> None:
    """A departure is committed with its job's end, and deleted only here, before any job's state is read.

    So a job that is held because we saw its dependency unfinished is always looked at again.
    """
    departures = dict(Departure.objects.filter(tenant=placement.tenant_id).values_list("id", "job_id"))
    if not departures:
        return
    Departure.objects.filter(pk__in=departures).delete()
    dependents = Job.objects.filter(HAS_DEPENDENCIES, depends_on__overlap=list(departures.values()))
    update_holds(placement, [job for job in dependents.only(*FIELDS) if job.state == State.QUEUED])


def follow_quota(placement: Placement) -> None:
    """The one step that reads the whole queue, and only if the quota is not the one that it last read."""
    if not AppliedQuota.objects.filter(placement=placement, quota=placement.quota).exists():
        queue = Job.objects.filter(tenant=placement.tenant_id, state=State.QUEUED)
        update_holds(placement, list(queue.only(*FIELDS)))
        AppliedQuota(placement=placement, quota=placement.quota).save()


def update_holds(placement: Placement, jobs: Sequence[Job]) -> Collection[Job]:
    """Holds, fails or releases these queued jobs. Returns those that are now outside the line."""
    kept_out = kept_out_of_line(jobs, placement.tenant.all_placements)
    changes = {job: RELEASED for job in jobs if job.reason in HELD_REASONS and job not in kept_out}
    changes |= {
        job: decision
        for job, decision in kept_out.items()
        if (decision.reason, decision.message) != (job.reason, job.message)
    }
    if ended := [job for job in record(placement, changes) if job.is_finished]:
        _end_downstream(placement, ended)
    return kept_out


def _end_downstream(placement: Placement, ended: list[Job]) -> None:
    """Ends at once all that these rule out. The jobs that they release are found by their departures."""
    # Followed again once the jobs are locked: one that was suspended meanwhile shields those behind it.
    reached = Job.objects.raw(DOWNSTREAM, [[job.id for job in ended]])
    dependents: defaultdict[UUID, list[Job]] = defaultdict(list)
    for job in lock_if_queued(placement, [job.id for job in reached]):
        for dependency in job.depends_on:
            dependents[dependency].append(job)
    causes = list(map(Step.of, ended))
    decisions: dict[Job, Decision] = {}
    while causes:
        cause = causes.pop()
        for job in dependents[cause.id]:
            if job not in decisions and (decision := ruled_out(condition_of(job, cause.id), cause)):
                decisions[job] = decision
                causes.append(replace(Step.of(job), state=decision.state, reason=decision.reason))
    record(placement, decisions)
