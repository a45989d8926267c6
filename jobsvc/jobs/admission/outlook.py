"""Playing a tenant's line forward, for backfill and for estimates. Pure rules, with times in seconds."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from statistics import median
from typing import TypeVar

from jobsvc.jobs.admission.order import Candidate, Rank, decide, lacking, less
from jobsvc.jobs.admission.sharing import Holder
from jobsvc.specs.resources import Amounts

T = TypeVar("T")
# How long a job will hold its quota, if that is known.
Duration = Callable[[T], float | None]

# A job's deadline begins to run only once it is launched.
LAUNCH_SECONDS = 5
# How far into a line backfill, estimates and lending look.
HORIZON = 200


def decide_whole(
    quota: Amounts, used: Amounts, line: Sequence[Candidate[T]]
) -> Iterator[tuple[Candidate[T], list[str]]]:
    """`order.decide`, for a line that is in memory and in order."""
    groups: defaultdict[frozenset[str], list[Candidate[T]]] = defaultdict(list)
    for candidate in line:
        groups[frozenset(candidate.needs)].append(candidate)

    def largest_between(after: Rank, before: Rank, names: Collection[str]) -> Amounts:
        between = [each.needs for each in line if after < each.rank < before]
        sizes = {name: [needs[name] for needs in between if name in needs] for name in names}
        return {name: max(amounts) for name, amounts in sizes.items() if amounts}

    return decide(quota, used, map(iter, groups.values()), largest_between)


def project(
    free: Amounts, holders: Iterable[Holder[T]], line: Sequence[Candidate[T]], lasts: Duration[T], now: float
) -> Iterator[tuple[float, T]]:
    """When each job would start, in order of time. One that waits for a job with no known end is left out."""
    ends = [(each.ends_at, id(each), each.needs) for each in holders if each.ends_at is not None]
    heapq.heapify(ends)
    while line:
        started = [candidate for candidate, short in decide_whole(free, {}, line) if not short]
        for candidate in started:
            yield now, candidate.job
            free = less(free, candidate.needs)
            if (seconds := lasts(candidate.job)) is not None:
                heapq.heappush(ends, (now + seconds, id(candidate), candidate.needs))
        if started:
            gone = {id(candidate) for candidate in started}
            line = [candidate for candidate in line if id(candidate) not in gone]
        if not ends:
            return
        now = max(now, ends[0][0])
        while ends and ends[0][0] <= now:
            freed = heapq.heappop(ends)[2]
            free = {name: amount + freed.get(name, 0) for name, amount in free.items()}


def backfill(
    free: Amounts, holders: Iterable[Holder[T]], line: Sequence[Candidate[T]], limit: Duration[T], now: float
) -> Iterator[T]:
    """Of a line that waits, the jobs that fit now and will be gone before any other could start.

    Each holder's end, and each job's `limit`, must come from a deadline.
    """
    fitting = [each for each in line if limit(each.job) is not None and not lacking(each.needs, free)]
    if not fitting or not (first := next(project(free, holders, line, limit, now), None)):
        return
    for candidate in fitting:
        ends_at = now + LAUNCH_SECONDS + (limit(candidate.job) or 0)
        if ends_at <= first[0] and not lacking(candidate.needs, free):
            free = less(free, candidate.needs)
            yield candidate.job


def likely_end(holder: Holder[T], like_runs: Sequence[float], now: float) -> float | None:
    """Going by the similar jobs that took longer than it has run so far, and never after its deadline."""
    longer = [seconds for seconds in like_runs if holder.since + seconds > now]
    known = [holder.since + median(longer) if longer else None, holder.ends_at]
    return min((at for at in known if at is not None), default=None)


def likely_duration(like_runs: Sequence[float], deadline: float | None) -> float | None:
    known = [median(like_runs) if like_runs else None, deadline]
    return min((seconds for seconds in known if seconds is not None), default=None)
