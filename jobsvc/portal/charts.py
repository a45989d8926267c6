"""The geometry of a bar chart, in percent of its box, so that it fits any width without a script."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

GRID_LINES = 4
LABELS = 5
BAR_WIDTH = 0.72
# A finer one would not fit beside the axis.
SMALLEST_STEP = 0.001


@dataclass(frozen=True)
class Bar:
    day: date
    amount: float
    x: float
    width: float
    height: float
    is_labelled: bool

    @property
    def y(self) -> float:
        return 100 - self.height

    @property
    def middle(self) -> float:
        return self.x + self.width / 2


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    # Each line's amount, and its distance from the top.
    grid: list[tuple[str, float]]


def daily_chart(amounts: Mapping[date, float], since: date, until: date) -> Chart:
    days = [since + timedelta(days=offset) for offset in range((until - since).days + 1)]
    step = _round_up(max((max(amounts.values(), default=0) or 1) / GRID_LINES, SMALLEST_STEP))
    slot, label_every = 100 / len(days), math.ceil(len(days) / LABELS)
    bars = [
        Bar(
            day,
            amount := amounts.get(day, 0),
            x=slot * (index + (1 - BAR_WIDTH) / 2),
            width=slot * BAR_WIDTH,
            height=100 * amount / (step * GRID_LINES),
            is_labelled=index % label_every == label_every // 2,
        )
        for index, day in enumerate(days)
    ]
    grid = [(f"{line * step:.12g}", 100 - 100 * line / GRID_LINES) for line in range(GRID_LINES + 1)]
    return Chart(bars, grid)


def _round_up(amount: float) -> float:
    magnitude = 10.0 ** math.floor(math.log10(amount))
    return next(factor * magnitude for factor in (1, 2, 2.5, 5, 10) if factor * magnitude >= amount)
