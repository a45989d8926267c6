"""Lending a cluster's free capacity to preemptible jobs, and taking it back for jobs within their quota."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from jobsvc.jobs.admission.decisions import LENT, record, too_large
from jobsvc.jobs.admission.holders import holders_among
from jobsvc.jobs.admission.line import FIELDS, candidate_of, may_run_on
from jobsvc.jobs.admission.order import needs_of
from jobsvc.jobs.admission.outlook import HORIZON
from jobsvc.jobs.admission.sharing import (
    Holder,
    Share,
    borrowed_lately,
    give_way,
    lend,
    part_of,
)
from jobsvc.jobs.admission.totals import held_by_placement, jobs_in
from jobsvc.jobs.models import Borrowing, Job
from jobsvc.jobs.models.jobs import IN_LINE_REASONS, MAY_GIVE_WAY, RANK, WAITING_TO_BORROW
from jobsvc.jobs.requeuing import make_give_way
from jobsvc.jobs.states import State
from jobsvc.jobs.wake import mark_taken
from jobsvc.locks import one_of
from jobsvc.specs.resources import Amounts, add_up, parse_amounts
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Cluster, Placement

GAVE_WAY = "Gave way to a job with a better claim to the cluster; it keeps its place in the queue."


def sharing_in(field: str) -> Q:
    """Whether the cluster that this field names has anything to lend or to take back."""
    cluster = OuterRef(field)
    lenders = Placement.objects.filter(cluster=cluster).exclude(borrow_up_to={})
    return Q(Exists(lenders)) | Q(Exists(Job.objects.filter(MAY_GIVE_WAY, placement__cluster=cluster)))


def sharing_clusters() -> QuerySet[Cluster]:
    return Cluster.objects.filter(sharing_in("pk"))


def share_cluster(cluster_id: int) -> None:
    with one_of(1, f"share {cluster_id}") as is_ours:
        if not is_ours:
            return
        mark_taken("share", [cluster_id])
        cluster = Cluster.objects.filter(pk=cluster_id, unreachable_since=None, paused_at=None).first()
        if not cluster or not cluster.whole:
            return
        now = timezone.now()
        held, holders = _holdings(cluster, now)
        placements = list(cluster.placements.select_related("tenant", "cluster", "borrowing"))
        ceilings = {placement.pk: placement.ceiling for placement in placements}
        with transaction.atomic():
            make_give_way((each.job for each in give_way(cluster.whole, ceilings, held, holders)), GAVE_WAY)
        _lend(cluster, placements, held, holders, now)


def _holdings(cluster: Cluster, now: datetime) -> tuple[dict[int, Amounts], list[Holder[Job]]]:
    """What each placement holds, and the jobs that may want room or make it."""
    in_motion = Q(preemptible=True) | Q(state__in=(State.STARTING, State.STOPPING))
    holders = holders_among(jobs_in(cluster).filter(in_motion), now)
    # By their ids, so that a job that changes state between the two queries is counted once.
    held = held_by_placement(jobs_in(cluster).exclude(pk__in=[each.job.pk for each in holders]))
    for holder in holders:
        held[holder.share] = add_up(held[holder.share], holder.needs)
    return held, holders


def _lend(
    cluster: Cluster,
    placements: Sequence[Placement],
    held: dict[int, Amounts],
    holders: list[Holder[Job]],
    now: datetime,
) -> None:
    capacity, shares = cluster.whole, []
    lenders = {placement.pk: placement for placement in placements if placement.borrow_up_to}
    for pk, placement in lenders.items():
        borrowed = add_up(*(each.needs for each in holders if each.borrowed and each.share == pk))
        lately = _note_borrowing(placement, part_of(capacity, borrowed), now)
        waiting = [candidate_of(job) for job in _waiting_to_borrow(placement)]
        quota = parse_amounts(placement.quota)
        shares.append(Share(pk, quota, placement.ceiling, held[pk], borrowed, lately, waiting))
    lent = list(lend(capacity, add_up(*held.values()), shares))
    for pk, placement in lenders.items():
        if jobs := [job for share, job in lent if share.key == pk]:
            with transaction.atomic():
                record(placement, dict.fromkeys(jobs, LENT))


def _waiting_to_borrow(placement: Placement) -> list[Job]:
    """Those that their tenant's own quota has turned away."""
    turned_away = Q(reason__in=[*IN_LINE_REASONS, Reason.EXCEEDS_QUOTA])
    jobs = Job.objects.filter(
        WAITING_TO_BORROW, turned_away, may_run_on(placement), tenant=placement.tenant_id
    )
    first = jobs.order_by(*RANK).only(*FIELDS)[:HORIZON]
    return [job for job in first if not too_large(needs_of(job.resources), placement.ceiling)]


def _note_borrowing(placement: Placement, part: float, now: datetime) -> float:
    noted = getattr(placement, "borrowing", None) or Borrowing(lately=0, part=0, noted_at=now)
    lately = borrowed_lately(noted.lately, (now - noted.noted_at).total_seconds(), noted.part)
    if part != noted.part:
        Borrowing(placement=placement, lately=lately, part=part, noted_at=now).save()
    return lately
