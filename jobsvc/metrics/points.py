"""A metric's values, and keeping a fair sample of them however many there are."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from jobsvc.jobs.logs.lines import NANOSECONDS
from jobsvc.specs.metrics import as_json

MAX_POINTS = 500


class Point(NamedTuple):
    # Where it was printed: the log's id, which rises from run to run, the line's time, and the byte in it.
    place: tuple[int, int, int]
    # Among all the values of its metric, from 1.
    number: int
    step: int | None
    value: float

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.place[1] / NANOSECONDS, UTC)


def stored(points: Iterable[Point]) -> list[list[Any]]:
    return [[*point.place, point.number, point.step, as_json(point.value)] for point in points]


def restored(rows: Iterable[Sequence[Any]]) -> list[Point]:
    return [Point((row[0], row[1], row[2]), row[3], row[4], float(row[5])) for row in rows]


def thinned(points: Sequence[Point]) -> list[Point]:
    """The first, the last, and one of each stretch of values: the first that is not finite, if any.

    The stretches double until few enough are left. They nest, so thinning often loses no more than once.
    """
    kept, width = list(points), 1
    while len(kept) > MAX_POINTS:
        width *= 2
        stretches: dict[int, Point] = {}
        for point in kept[1:-1]:
            first = stretches.setdefault(point.number // width, point)
            if math.isfinite(first.value) and not math.isfinite(point.value):
                stretches[point.number // width] = point
        kept = [kept[0], *sorted(stretches.values()), kept[-1]]
    return kept


def has_steps(points: Sequence[Point]) -> bool:
    """Whether a chart can follow them. They may start again with each epoch, or after a restart."""
    steps = [point.step for point in points if point.step is not None]
    return len(steps) == len(points) and steps == sorted(set(steps))
