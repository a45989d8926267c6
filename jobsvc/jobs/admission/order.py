"""Which of a tenant's queued jobs start. Pure rules: `line` feeds them, and `admit` applies them."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar

from jobsvc.specs.resources import Amounts, format_resources, parse_amounts
from jobsvc.tenants.quota import JOBS

T = TypeVar("T")
# A job's place in the order. The least goes first, and no two are equal.
Rank = tuple[Any, ...]
# The most of each named resource that any one job needs, of those strictly between two ranks.
LargestBetween = Callable[[Rank, Rank, Collection[str]], Amounts]


@dataclass(frozen=True)
class Candidate(Generic[T]):
    job: T
    rank: Rank
    # No amount is zero, and none is above the quota.
    needs: Amounts


def decide(
    quota: Amounts, used: Amounts, groups: Iterable[Iterator[Candidate[T]]], largest_between: LargestBetween
) -> Iterator[tuple[Candidate[T], list[str]]]:
    """Yields jobs in order, each with the resources that it must wait for. With none, it is admitted.

    The first job that has to wait has everything it needs set aside, so smaller ones cannot starve it.
    Behind a job that waits for a resource, no other gets any of that resource.

    Each group is in order, and its jobs need the same resources, in any amounts. So once one of them waits
    the rest do too, and they are neither read nor yielded.
    """
    free = less(quota, used)
    heads: list[tuple[Rank, Candidate[T], Iterator[Candidate[T]]]] = []
    # `free` takes account of every job up to this one, read or not. None until a job waits.
    counted_to: Rank | None = None
    # What the jobs that are left unread need.
    wanted: set[str] = set()

    def advance(group: Iterator[Candidate[T]]) -> None:
        if following := next(group, None):
            heapq.heappush(heads, (following.rank, following, group))

    for group in groups:
        advance(group)
    while heads:
        rank, candidate, group = heapq.heappop(heads)
        needs = candidate.needs
        if counted_to and not lacking(needs, free):
            # It is about to pass jobs that we have not read, and one of those may lack what it would take.
            if at_stake := [name for name in wanted if free.get(name, 0) > 0]:
                free |= dict.fromkeys(lacking(largest_between(counted_to, rank, at_stake), free), Decimal(0))
            counted_to = rank
        short = lacking(needs, free)
        if not short or not counted_to:
            free = less(free, needs)
        yield candidate, short
        if short:
            free |= dict.fromkeys(short, Decimal(0))
            wanted |= needs.keys() - {JOBS}
            counted_to = counted_to or rank
        else:
            advance(group)


def needs_of(resources: dict[str, str]) -> Amounts:
    return parse_amounts(resources) | {JOBS: Decimal(1)}


def lacking(needs: Amounts, available: Amounts) -> list[str]:
    """The limited resources of which there is too little."""
    return [name for name, amount in available.items() if needs.get(name) and needs[name] > amount]


def less(available: Amounts, taken: Amounts) -> Amounts:
    """What is left of each limited resource."""
    return {name: amount - taken.get(name, 0) for name, amount in available.items()}


def describe(amounts: Amounts, names: Iterable[str]) -> str:
    shown = format_resources({name: amounts.get(name, Decimal(0)) for name in names})
    return ", ".join(f"{amount} {_unit(name, amount)}" for name, amount in shown.items())


def _unit(name: str, amount: str) -> str:
    if name != JOBS:
        return name
    return "job slot" if amount == "1" else "job slots"
