"""Who may borrow a cluster's free capacity, and who gives way. Pure rules, which `lending` applies."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar

from jobsvc.jobs.admission.order import Candidate, lacking, less
from jobsvc.specs.accelerators import is_accelerator
from jobsvc.specs.resources import Amounts, add_up

T = TypeVar("T")

# What a tenant has borrowed counts for half as much after this long.
HALF_LIFE_SECONDS = 24 * 3600
# What it borrows now counts as if it were kept for this long, so that one pass shares out evenly.
LOOK_AHEAD_SECONDS = 3600


@dataclass(frozen=True, eq=False)
class Holder(Generic[T]):
    """A job that has been admitted. Times are in seconds."""

    job: T
    needs: Amounts
    since: float
    # Its tenant's share of the cluster.
    share: int = 0
    priority: int = 0
    preemptible: bool = False
    borrowed: bool = False
    ends_at: float | None = None
    # It has yet to get its nodes, or is giving them back.
    is_starting: bool = False
    is_stopping: bool = False


@dataclass(frozen=True)
class Share(Generic[T]):
    """A tenant's standing on one cluster."""

    key: int
    quota: Amounts
    # The most that it may hold, with what it borrows.
    ceiling: Amounts
    held: Amounts
    borrowed: Amounts
    # Seconds of the whole cluster that it has borrowed, the older ones counting for less.
    borrowed_lately: float
    # Its preemptible jobs that wait, in order.
    waiting: Sequence[Candidate[T]]


def lend(capacity: Amounts, held: Amounts, shares: Sequence[Share[T]]) -> Iterator[tuple[Share[T], T]]:
    """The jobs that start beyond their quota. `held` is all that the cluster's admitted jobs hold.

    A job that is larger than its quota can only borrow, so it has its needs set aside while it waits for
    other borrowers. Any other keeps its place in its tenant's line, and may be passed here.
    """
    free = less(capacity, held)
    lendable = add_up(free, *(share.borrowed for share in shares))
    allowed = [less(share.ceiling, share.held) for share in shares]
    turns = [
        (share.borrowed_lately + part_of(capacity, share.borrowed) * LOOK_AHEAD_SECONDS, number, 0)
        for number, share in enumerate(shares)
        if share.waiting and capacity
    ]
    heapq.heapify(turns)
    while turns:
        had, number, place = heapq.heappop(turns)
        share = shares[number]
        needs = share.waiting[place].needs
        is_there = all(name in capacity for name in needs if is_accelerator(name))
        if is_there and not lacking(needs, lendable) and not lacking(needs, share.ceiling):
            is_allowed = not lacking(needs, allowed[number])
            starts = is_allowed and not lacking(needs, free)
            if starts:
                yield share, share.waiting[place].job
                had += part_of(capacity, needs) * LOOK_AHEAD_SECONDS
            if starts or lacking(needs, share.quota):
                allowed[number] = less(allowed[number], needs)
                free = less(free, needs) if is_allowed else free
        if place + 1 < len(share.waiting):
            heapq.heappush(turns, (had, number, place + 1))


def give_way(
    capacity: Amounts,
    ceilings: Mapping[int, Amounts],
    held: Mapping[int, Amounts],
    holders: Sequence[Holder[T]],
) -> list[Holder[T]]:
    """Those that must stop for jobs that are starting within their quota.

    `ceilings` and `held` are by share. `holders` has at least those that start, stop or are preemptible.
    """
    starting = [each for each in holders if each.is_starting and not each.borrowed]
    leaving = [each for each in holders if each.is_stopping]
    left = [each for each in holders if each.preemptible and not each.is_stopping]
    left = [each for each in left if each.borrowed or not each.is_starting]
    stopped: list[Holder[T]] = []
    # Such a job can also bring its own tenant above what it may hold with its borrowers.
    for share in sorted({each.share for each in starting}):
        own, gone, others = (
            [each for each in some if each.share == share] for some in (starting, leaving, left)
        )
        allowed = more(less(ceilings[share], held[share]), [*own, *gone])
        stopped += _reclaim(allowed, own, [each for each in others if each.borrowed])
    free = more(less(capacity, add_up(*held.values())), [*starting, *leaving, *stopped])
    return [*stopped, *_reclaim(free, starting, [each for each in left if each not in stopped])]


def _reclaim(
    free: Amounts, starting: Iterable[Holder[T]], preemptible: Sequence[Holder[T]]
) -> Iterator[Holder[T]]:
    """Borrowers give way. Only if that is too little, so do the same tenant's jobs of lower priority.

    `free` does not count the `starting` jobs.
    """
    left = list(preemptible)
    for job in sorted(starting, key=lambda job: job.since):
        missing = shortfall(job.needs, free)
        stopped = fewest_to_stop(missing, [each for each in left if each.borrowed]) if missing else []
        if stopped is None:
            stopped = fewest_to_stop(missing, [each for each in left if each.borrowed or yields(each, job)])
        if stopped is not None:
            yield from stopped
            left = [each for each in left if each not in stopped]
            free = less(more(free, stopped), job.needs)


def yields(holder: Holder[T], urgent: Holder[T]) -> bool:
    return holder.preemptible and holder.share == urgent.share and holder.priority < urgent.priority


def promote(free_quota: Amounts, borrowers: Iterable[Holder[T]]) -> Iterator[Holder[T]]:
    """The borrowers for which their tenant's quota has room by now, so that they need not give way."""
    for borrower in sorted(borrowers, key=lambda each: (-each.priority, each.since)):
        if not lacking(borrower.needs, free_quota):
            free_quota = less(free_quota, borrower.needs)
            yield borrower


def fewest_to_stop(missing: Amounts, holders: Iterable[Holder[T]]) -> list[Holder[T]] | None:
    """As few as free what is missing, and of those the youngest. None if all of them would free too little.

    It is exact while one resource is missing. With several, none that it names could be spared.
    """
    useful = sorted((each for each in holders if missing.keys() & each.needs), key=lambda each: -each.since)
    if (fewest := _largest_first(missing, useful)) is None:
        return None
    chosen: list[Holder[T]] = []
    still_missing = missing
    for place, holder in enumerate(useful):
        if still_missing.keys() & holder.needs:
            rest = shortfall(still_missing, holder.needs, only_limited=False)
            others = _largest_first(rest, useful[place + 1 :])
            if others is not None and len(chosen) + len(others) < len(fewest):
                chosen, still_missing = [*chosen, holder], rest
    chosen = fewest if still_missing else chosen
    for holder in sorted(chosen, key=lambda each: each.since) if len(missing) > 1 else ():
        if _largest_first(missing, spared := [each for each in chosen if each is not holder]) is not None:
            chosen = spared
    return chosen


def _largest_first(missing: Amounts, holders: Sequence[Holder[T]]) -> list[Holder[T]] | None:
    def worth(holder: Holder[T]) -> Decimal:
        return sum((min(holder.needs.get(name, 0), want) / want for name, want in missing.items()), Decimal())

    chosen = []
    for holder in sorted(holders, key=worth, reverse=True) if missing else ():
        if missing.keys() & holder.needs:
            chosen.append(holder)
            missing = shortfall(missing, holder.needs, only_limited=False)
    return None if missing else chosen


def shortfall(needs: Amounts, free: Amounts, *, only_limited: bool = True) -> Amounts:
    """How much more it takes. A resource that `free` does not name has no limit, unless told otherwise."""
    short = {
        name: need - free.get(name, 0) for name, need in needs.items() if name in free or not only_limited
    }
    return {name: amount for name, amount in short.items() if amount > 0}


def more(free: Amounts, leaving: Iterable[Holder[T]]) -> Amounts:
    freed = add_up(*(each.needs for each in leaving))
    return {name: amount + freed.get(name, 0) for name, amount in free.items()}


def part_of(capacity: Amounts, amounts: Amounts) -> float:
    """Of the resource of which it is the largest part."""
    return float(max((amounts.get(name, 0) / whole for name, whole in capacity.items() if whole), default=0))


def borrowed_lately(before: float, seconds: float, part: float) -> float:
    """Its new value, after a tenant has borrowed this part of the cluster for so long."""
    return float(before * 0.5 ** (seconds / HALF_LIFE_SECONDS) + part * seconds)
