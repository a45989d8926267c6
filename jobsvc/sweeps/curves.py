"""One metric of several trials, to be drawn on one chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from jobsvc.metrics.models import Series
from jobsvc.metrics.points import has_steps, restored
from jobsvc.sweeps.models import Sweep, Trial
from jobsvc.tenants.errors import InvalidError

MAX_CURVES = 20
# A trial that diverges would otherwise flatten the curves of all the others.
OUTLIER_FACTOR = 20


@dataclass(frozen=True)
class Curve:
    trial: Trial
    points: list[tuple[int, float]]


@dataclass(frozen=True)
class Curves:
    metric: str
    # What the first of each pair is: `step`, or the `number` of the value.
    along: str
    results: list[Curve]
    # Values of a greater size are best left off the chart. None if there are none.
    limit: float | None


def curves_of(sweep: Sweep, trials: Sequence[Trial], metric: str = "") -> Curves:
    """Of the first of these trials that have printed it. By default, it is the sweep's own metric."""
    if metric and metric not in sweep.metric_names:
        known = ", ".join(sweep.metric_names) or "none"
        raise InvalidError.at("metric", "invalid", f"Use one of the sweep's metrics; it has {known}.")
    metric = metric or sweep.metric or next(iter(sweep.metric_names), "")
    printed = Series.objects.filter(name=metric, count__gt=0)
    jobs = [trial.job_id for trial in trials if trial.job_id and metric]
    have_it = set(printed.filter(job__in=jobs).values_list("job", flat=True))
    chosen = {trial.job_id: trial for trial in trials if trial.job_id in have_it}
    chosen = dict(list(chosen.items())[:MAX_CURVES])
    points = {
        job: restored(rows) for job, rows in printed.filter(job__in=chosen).values_list("job", "points")
    }
    by_step = all(map(has_steps, points.values()))
    curves = [
        Curve(trial, [((each.step or 0) if by_step else each.number, each.value) for each in points[job]])
        for job, trial in chosen.items()
        if job in points
    ]
    return Curves(metric, "step" if by_step else "number", curves, _limit(curves))


def _limit(curves: Sequence[Curve]) -> float | None:
    sizes = [max((abs(y) for _, y in curve.points if math.isfinite(y)), default=0) for curve in curves]
    limit = OUTLIER_FACTOR * median(sizes) if sizes else 0
    return limit if limit and max(sizes) > limit else None
