"""Letting a tenant's queued jobs start, as its quota and their dependencies allow."""

from collections.abc import Sequence
from functools import partial

from django.db import transaction
from django.db.models import (
    BooleanField,
    Count,
    Exists,
    ExpressionWrapper,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
)

from jobsvc.jobs.admission.choosing import lines_of, open_choices, paused_for
from jobsvc.jobs.admission.decisions import (
    ADMITTED,
    Decision,
    admitted_unless,
    beyond_quota,
    kept_out_of_line,
    paused,
    record,
)
from jobsvc.jobs.admission.holds import follow_departures, follow_quota, update_holds
from jobsvc.jobs.admission.lending import sharing_in
from jobsvc.jobs.admission.line import FIELDS, Line
from jobsvc.jobs.admission.order import needs_of
from jobsvc.jobs.admission.room import use_room
from jobsvc.jobs.models import Departure, Job
from jobsvc.jobs.models.jobs import IN_LINE, NEWLY_QUEUED, RANK
from jobsvc.jobs.wake import mark_taken, wake
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Placement, Tenant

# Bounds how long the placement's lock, and those of the jobs, are held.
BATCH = 200


def admit_jobs(tenant_id: int) -> None:
    has_more = True
    while has_more:
        with transaction.atomic():
            # If another has the lock the message stays pending, so that no more are sent in vain.
            if not (placements := _try_lock(tenant_id)):
                return
            mark_taken("admit", [tenant_id])
            has_more = _admit_batch(placements)
    for placement in placements:
        if vars(placement)["shares"]:
            wake("share", placement.cluster_id)
    mark_taken("admit", [tenant_id])
    # A change that came during the pass may have sent no message, or one that found the lock taken.
    if placements_with_changes().filter(tenant=tenant_id).exists():
        wake("admit", tenant_id)


def placements_with_changes() -> QuerySet[Placement]:
    """Those where something has happened that no admission has seen yet."""
    newly_queued = Job.objects.filter(NEWLY_QUEUED).order_by(*RANK)
    return Placement.objects.alias(first_new=_first_of_tenant(newly_queued)).filter(
        Q(first_new__isnull=False)
        | Exists(Departure.objects.filter(tenant=OuterRef("tenant")))
        | ~Q(applied_quota__quota=F("quota"))
        | Q(applied_quota=None)
    )


def placements_with_a_line() -> QuerySet[Placement]:
    in_line = Job.objects.filter(IN_LINE).order_by("resource_set", *RANK)
    return Placement.objects.alias(first=_first_of_tenant(in_line)).filter(first__isnull=False)


def _first_of_tenant(jobs: QuerySet[Job]) -> Subquery:
    """Reads one end of an index. For EXISTS, the planner may choose to read every queue whole."""
    return Subquery(jobs.filter(tenant=OuterRef("tenant")).values("pk")[:1])


def forecast(tenant: Tenant, jobs: Sequence[Job]) -> dict[Job, Decision]:
    """What would become of these unsaved jobs if they were all queued now."""
    placements = tenant.all_placements
    decisions = kept_out_of_line(jobs, placements)
    decisions |= _paused_out([job for job in jobs if job not in decisions], placements)
    for placement in placements:
        competing = [
            job
            for job in jobs
            if (job not in decisions or decisions[job].reason is Reason.QUOTA)
            and placement in open_choices(job, placements)
            and not beyond_quota(job, [placement])
        ]
        if not competing or not placement.quota:
            decisions |= dict.fromkeys(competing, ADMITTED)
            continue
        line = Line(placement, max(job.rank for job in competing), partial(_may_use, placement, placements))
        lacks = dict(line.walk(unsaved=competing))
        decisions |= {job: admitted_unless(lacks[job], needs_of(job.resources)) for job in competing}
    return decisions


def _may_use(placement: Placement, placements: Sequence[Placement], job: Job) -> bool:
    return placement in job.choices_among(placements)


def _try_lock(tenant_id: int) -> list[Placement]:
    """The rows that hold the quotas, so that a change of quota comes wholly before a pass or after it."""
    own = Placement.objects.filter(tenant=tenant_id)
    rows = own.select_related("tenant", "cluster").annotate(
        in_all=Subquery(own.order_by().values("tenant").annotate(count=Count("*")).values("count")),
        shares=ExpressionWrapper(sharing_in("cluster"), BooleanField()),
    )
    placements: list[Placement] = list(rows.select_for_update(no_key=True, skip_locked=True, of=("self",)))
    if not placements or len(placements) < vars(placements[0])["in_all"]:
        return []
    for placement in placements:
        placement.tenant.all_placements = placements
    return placements


def _admit_batch(placements: list[Placement]) -> bool:
    """Whether there may be more to do."""
    first = placements[0]
    follow_departures(first)
    for placement in placements:
        follow_quota(placement)
    # Read before the line is, so that the walk has seen every job that is told to wait.
    newly_queued = Job.objects.filter(NEWLY_QUEUED, tenant=first.tenant_id)
    new = list(newly_queued.order_by(*RANK).only(*FIELDS)[:BATCH])
    kept_out = update_holds(first, new)
    last = new[-1].rank if len(new) == BATCH else None

    admitted: set[Job] = set()
    group_lacks: dict[str, list[str]] = {}
    waiting: dict[Placement, list[Job]] = {}
    for line in lines_of(placements, last):
        starting, waiting[line.placement] = [], []
        for job, short in line.walk(expected=len(new)) if len(admitted) < BATCH else ():
            if short:
                group_lacks[job.resource_set] = short
                waiting[line.placement].append(job)
                continue
            starting.append(job)
            if len(admitted) + len(starting) == BATCH:
                break
        record(line.placement, dict.fromkeys(starting, ADMITTED))
        admitted.update(starting)

    left = [job for job in new if job not in kept_out and job not in admitted]
    if len(placements) > 1 and len(admitted) < BATCH:
        # No walk has met a job that only a paused cluster is large enough for.
        group_lacks = {job.resource_set: list(needs_of(job.resources)) for job in left} | group_lacks
    decisions = {
        job: admitted_unless(group_lacks[job.resource_set], needs_of(job.resources))
        for job in left
        if job.resource_set in group_lacks
    }
    record(first, decisions | _paused_out(left, placements))
    if BATCH in (len(new), len(admitted)):
        return True
    for placement, jobs in waiting.items():
        use_room(placement, [job for job in jobs if job not in admitted], new)
    return False


def _paused_out(jobs: Sequence[Job], placements: Sequence[Placement]) -> dict[Job, Decision]:
    return {job: paused(cluster) for job in jobs if (cluster := paused_for(job, placements))}
