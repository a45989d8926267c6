"""The geometry of a bar chart, in percent of its box. portal/parts/daily_chart.html draws it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Choices

GRID_LINES = 4
LABELS = 5
BAR_WIDTH = 0.72
# A finer one would not fit beside the axis.
SMALLEST_STEP = 0.001


@dataclass(frozen=True)
class Bar:
    day: date
    part: Choices
    amount: float
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    # Each line's amount, and its distance from the top.
    grid: list[tuple[str, float]]
    # Some of the days, each with its distance from the left.
    labels: list[tuple[date, float]]
    # Each part that has a bar, with its sum and its percent of all.
    legend: list[tuple[Choices, float, float]]


def daily_chart(
    amounts: Mapping[tuple[date, str], float], parts: Iterable[Choices], since: date, until: date
) -> Chart:
    """Each day's parts are stacked, the first at the bottom."""
    days = [since + timedelta(days=offset) for offset in range((until - since).days + 1)]
    by_part = {part: [amounts.get((day, part.value), 0) for day in days] for part in parts}
    totals = [sum(column) for column in zip(*by_part.values(), strict=True)]
    step = _round_up(max((max(totals) or 1) / GRID_LINES, SMALLEST_STEP))
    slot, label_every = 100 / len(days), math.ceil(len(days) / LABELS)
    bars = []
    for index, day in enumerate(days):
        x, y = slot * (index + (1 - BAR_WIDTH) / 2), 100.0
        for part, daily in by_part.items():
            if height := 100 * daily[index] / (step * GRID_LINES):
                y -= height
                bars.append(Bar(day, part, daily[index], x, y, slot * BAR_WIDTH, height))
    return Chart(
        bars,
        [(f"{line * step:.12g}", 100 - 100 * line / GRID_LINES) for line in range(GRID_LINES + 1)],
        [(days[index], slot * (index + 0.5)) for index in range(label_every // 2, len(days), label_every)],
        [(part, sum(daily), 100 * sum(daily) / sum(totals)) for part, daily in by_part.items() if any(daily)],
    )


def _round_up(amount: float) -> float:
    magnitude = 10.0 ** math.floor(math.log10(amount))
    return next(factor * magnitude for factor in (1, 2, 2.5, 5, 10) if factor * magnitude >= amount)
