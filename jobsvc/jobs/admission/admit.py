"""Letting a tenant's queued jobs start, as its quota and their dependencies allow."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from jobsvc.jobs.admission.decisions import ADMITTED, Decision, admitted_unless, kept_out_of_line, record
from jobsvc.jobs.admission.holds import follow_departures, follow_quota, update_holds
from jobsvc.jobs.admission.line import FIELDS, Line
from jobsvc.jobs.admission.order import needs_of
from jobsvc.jobs.models import Departure, Job
from jobsvc.jobs.models.jobs import IN_LINE, NEWLY_QUEUED, RANK
from jobsvc.jobs.wake import mark_taken, wake
from jobsvc.specs.resources import parse_amounts
from jobsvc.tenants.models import Placement

# Bounds how long the placement's lock, and those of the jobs, are held.
BATCH = 200


def admit_jobs(tenant_id: int) -> None:
    has_more = True
    while has_more:
        with transaction.atomic():
            # If another has the lock the message stays pending, so that no more are sent in vain.
            if not (placement := _try_lock(tenant_id)):
                return
            mark_taken("admit", [tenant_id])
            has_more = _admit_batch(placement)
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


def forecast(placement: Placement, jobs: Sequence[Job]) -> dict[Job, Decision]:
    """What would become of these unsaved jobs if they were all queued now."""
    decisions = kept_out_of_line(jobs, parse_amounts(placement.quota))
    competing = [job for job in jobs if job not in decisions]
    if not competing or not placement.quota:
        return decisions | dict.fromkeys(competing, ADMITTED)
    lacks = dict(Line(placement, last=max(job.rank for job in competing)).walk(unsaved=competing))
    return decisions | {job: admitted_unless(lacks[job], needs_of(job.resources)) for job in competing}


def _try_lock(tenant_id: int) -> Placement | None:
    """The row that holds the quota, so that a change of quota comes wholly before a pass or after it."""
    placements = Placement.objects.filter(tenant=tenant_id).select_related("tenant", "cluster")
    return placements.select_for_update(no_key=True, skip_locked=True, of=("self",)).first()


def _admit_batch(placement: Placement) -> bool:
    """Whether there may be more to do."""
    follow_departures(placement)
    follow_quota(placement)
    # Read before the line is, so that the walk has seen every job that is told to wait.
    newly_queued = Job.objects.filter(NEWLY_QUEUED, tenant=placement.tenant_id)
    new = list(newly_queued.order_by(*RANK).only(*FIELDS)[:BATCH])
    kept_out = update_holds(placement, new)
    last = new[-1].rank if len(new) == BATCH else None

    decisions: dict[Job, Decision] = {}
    group_lacks: dict[str, list[str]] = {}
    admitted = 0
    for job, short in Line(placement, last).walk(expected=len(new)):
        if short:
            group_lacks[job.resource_set] = short
            continue
        decisions[job] = ADMITTED
        if (admitted := admitted + 1) == BATCH:
            break
    for job in new:
        if job not in kept_out and job not in decisions and job.resource_set in group_lacks:
            decisions[job] = admitted_unless(group_lacks[job.resource_set], needs_of(job.resources))
    record(placement, decisions)
    return BATCH in (len(new), admitted)
