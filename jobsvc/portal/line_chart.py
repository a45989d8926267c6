"""The geometry of a line chart, in percent of its box. portal/parts/line_chart.html draws it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

X_TICKS, Y_TICKS = 4, 4
# content.css has a colour and a dash for each.
STYLES = 10
# Beyond this, the distance between two numbers may not be a number.
LARGEST = 1e300


@dataclass(frozen=True)
class Line:
    label: str
    # A y that is None, NaN or infinite leaves a gap.
    points: Sequence[tuple[float, float | None]]
    url: str = ""


@dataclass(frozen=True)
class DrawnLine:
    label: str
    url: str
    style: int
    path: str
    last: str


@dataclass(frozen=True)
class LineChart:
    lines: list[DrawnLine]
    # Each label, with its distance from the left or from the top.
    x_ticks: list[tuple[str, float]]
    y_ticks: list[tuple[str, float]]


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    def percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def short_number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.5g}"


def line_chart(
    lines: Sequence[Line],
    *,
    x_label: Callable[[float], str] = short_number,
    y_label: Callable[[float], str] = short_number,
    y_covers: Sequence[float] = (),
    y_limit: float | None = None,
) -> LineChart | None:
    """None if there is nothing to draw.

    `y_covers` are values that the axis includes, such as 0 and 100. A size above `y_limit` leaves a gap.
    """
    limit = min(y_limit or LARGEST, LARGEST)
    ys = [y for line in lines for _, y in line.points if y is not None and abs(y) <= limit]
    if not ys:
        return None
    xs = [x for line in lines for x, _ in line.points]
    across, span = _around(xs), _around([*ys, *y_covers])
    step = _round_step((span.high - span.low) / Y_TICKS)
    lowest, highest = math.floor(span.low / step), math.ceil(span.high / step)
    up = _Axis(lowest * step, highest * step)
    x_step = _round_step((across.high - across.low) / X_TICKS)
    if all(isinstance(x, int) for x in xs):  # A tick between two steps would mean nothing.
        x_step = max(x_step, 1)
    x_ticks = range(math.ceil(across.low / x_step), math.floor(across.high / x_step) + 1)
    return LineChart(
        [
            DrawnLine(
                line.label,
                line.url,
                n % STYLES,
                " ".join(_strokes(line, across, up, limit)),
                _last(line, y_label),
            )
            for n, line in enumerate(lines)
        ],
        [(x_label(tick * x_step), across.percent(tick * x_step)) for tick in x_ticks],
        [(y_label(tick * step), 100 - up.percent(tick * step)) for tick in range(lowest, highest + 1)],
    )


def _around(values: Sequence[float]) -> _Axis:
    low, high = min(values), max(values)
    if high - low > max(abs(high) * 1e-12, 1 / LARGEST):
        return _Axis(low, high)
    margin = max(abs(high) / 10, 1e-12) if high else 1
    return _Axis(low - margin, high + margin)


def _round_step(least: float) -> float:
    magnitude = 10.0 ** math.floor(math.log10(least))
    return next(factor * magnitude for factor in (1, 2, 5, 10, 20) if factor * magnitude >= least)


def _strokes(line: Line, across: _Axis, up: _Axis, limit: float) -> Iterator[str]:
    for is_drawn, run in groupby(line.points, lambda point: point[1] is not None and abs(point[1]) <= limit):
        if is_drawn:
            # `h0` makes a dot of a point that has no neighbour.
            places = (f"{across.percent(x):g},{100 - up.percent(y or 0):g}" for x, y in run)
            yield f"M{' '.join(places)}h0"


def _last(line: Line, y_label: Callable[[float], str]) -> str:
    return next((y_label(y) for _, y in reversed(line.points) if y is not None), "")
