"""Curves drawn with characters."""

import math
from collections.abc import Mapping, Sequence
from string import ascii_lowercase

from jobsvc.client.cli.terminal import printable

WIDTH, HEIGHT = 64, 12
LEGEND_WIDTH = 100

Points = Sequence[tuple[float, float]]


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def text_chart(curves: Mapping[str, Points], limit: float | None = None) -> list[str]:
    """Each curve has a letter, and the first lies on top. Values of a size above `limit` are left out."""
    drawn = {
        name: [(x, y) for x, y in points if abs(y) < (limit or 1e300)] for name, points in curves.items()
    }
    places = [place for points in drawn.values() for place in points]
    if len({x for x, _ in places}) < 2:
        return []
    xs, ys = zip(*places, strict=True)
    left, right, low, high = min(xs), max(xs), min(ys), max(ys)
    rows = [[" "] * WIDTH for _ in range(HEIGHT)]
    for letter, points in reversed(list(zip(ascii_lowercase, drawn.values(), strict=False))):
        for x, y in points:
            row = math.floor((high - y) / ((high - low) or 1) * (HEIGHT - 1) + 0.5)
            rows[row][round((x - left) / (right - left) * (WIDTH - 1))] = letter
    labels = [number(high), *[""] * (HEIGHT - 2), number(low)]
    margin = max(map(len, labels))
    lines = [f"  {label:>{margin}} |{''.join(row)}".rstrip() for label, row in zip(labels, rows, strict=True)]
    lines += [
        f"  {'':{margin}} +{'-' * WIDTH}",
        f"  {'':{margin}}  {left:<{WIDTH // 2}}{right:>{WIDTH // 2}}",
    ]
    legend = [""]
    for letter, name in zip(ascii_lowercase, drawn, strict=False):
        legend += [""] * (len(legend[-1]) + len(name) > LEGEND_WIDTH)
        legend[-1] += printable(f"  {letter}: {name}")
    return lines + legend
