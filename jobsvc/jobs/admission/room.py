"""What else a tenant's quota allows, after a walk along its line: backfill, displacing and promoting."""

from collections.abc import Collection, Sequence

from django.db.models import Q
from django.utils import timezone

from jobsvc.jobs.admission.decisions import BACKFILLED, record
from jobsvc.jobs.admission.holders import holders_among
from jobsvc.jobs.admission.line import first_in_line
from jobsvc.jobs.admission.order import less, needs_of
from jobsvc.jobs.admission.outlook import backfill
from jobsvc.jobs.admission.sharing import Holder, fewest_to_stop, more, promote, shortfall
from jobsvc.jobs.admission.totals import free_quota, jobs_on
from jobsvc.jobs.models import Job
from jobsvc.jobs.requeuing import make_give_way
from jobsvc.jobs.states import State
from jobsvc.specs.resources import Amounts, add_up
from jobsvc.tenants.models import Placement

MAY_LEAVE = Q(preemptible=True) | Q(deadline_seconds__isnull=False) | Q(state=State.STOPPING)


def use_room(placement: Placement, waiting: Sequence[Job], new: Collection[Job]) -> None:
    """`waiting` has the first job of each group that lacks quota here, in order."""
    if not waiting and not placement.borrow_up_to:
        return
    now = timezone.now()
    holders = holders_among(jobs_on(placement).filter(MAY_LEAVE if waiting else Q(borrowed=True)), now)
    if not holders:
        return
    free, within_quota = free_quota(placement), [each for each in holders if not each.borrowed]
    unwanted = less(free, add_up(*(needs_of(job.resources) for job in waiting)))
    borrowers = (each for each in holders if each.borrowed and not each.is_stopping)
    if promoted := [each.job.pk for each in promote(unwanted, borrowers)]:
        locked = Job.objects.filter(pk__in=promoted).order_by("pk").select_for_update(no_key=True)
        Job.objects.filter(pk__in=locked.values("pk")).update(borrowed=False)
        return
    if not waiting or _displace(placement, free, waiting[0], within_quota, new):
        return
    if any(each.ends_at is not None for each in within_quota):
        line = first_in_line(placement)
        passing = backfill(free, within_quota, line, _deadline, now.timestamp())
        record(placement, dict.fromkeys(passing, BACKFILLED))


def _deadline(job: Job) -> float | None:
    return job.deadline_seconds


def _displace(
    placement: Placement, free: Amounts, first: Job, holders: Sequence[Holder[Job]], new: Collection[Job]
) -> bool:
    """Whether it has stopped any job for the first in line."""
    lower = [each for each in holders if each.preemptible and each.priority < first.priority]
    may_yet_borrow = first.preemptible and placement.borrow_up_to and first in new
    if not lower or may_yet_borrow:
        return False
    free = more(free, (each for each in holders if each.is_stopping))
    missing = shortfall(needs_of(first.resources), free)
    stopped = fewest_to_stop(missing, (each for each in lower if not each.is_stopping)) or []
    message = f"Gave way to {first.name}, which has a higher priority; it keeps its place in the queue."
    make_give_way((each.job for each in stopped), message)
    return bool(stopped)
