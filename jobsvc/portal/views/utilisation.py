"""A job's tab on what it uses of what it asked for."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse

from jobsvc.portal.line_chart import Line, LineChart, line_chart
from jobsvc.portal.views.base import cleaned
from jobsvc.portal.views.job import Tab, WhichAttempt
from jobsvc.specs.readable import number, percent, share, size
from jobsvc.utilisation.figures import GIB, Figure, PodUse
from jobsvc.utilisation.models import patience
from jobsvc.utilisation.readings import CPU, GPU, GPU_MEMORY, MEMORY
from jobsvc.utilisation.recording import SAMPLE_SHARE
from jobsvc.utilisation.reports import Utilisation, utilisation_of

PODS_SHOWN = 100
# Each measure's title, how its amounts are written, and the name and size of its chart's unit.
MEASURES: dict[str, tuple[str, Callable[[float], str], str, int]] = {
    CPU: ("CPU", number, "cores", 1),
    MEMORY: ("Memory", size, "GiB", GIB),
    GPU: ("GPU use", percent, "percent", 1),
    GPU_MEMORY: ("GPU memory", size, "GiB", GIB),
}
TIME_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


class Resources(Tab):
    template, fragment = "portal/job/resources_page.html", "portal/job/resources.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        use = utilisation_of(self.job, cleaned(WhichAttempt(request.GET))["attempt"])
        measures = list(MEASURES) if any(pod.gpus for pod in use.pods) else [CPU, MEMORY]
        charts = {f"{MEASURES[name][0]}, in {MEASURES[name][2]}": _chart(use, name) for name in measures}
        return self.show_tab(
            use=use,
            charts={title: chart for title, chart in charts.items() if chart},
            titles=[MEASURES[name][0] for name in measures],
            rows=[(pod, [_cell(use, pod, name) for name in measures]) for pod in use.pods[:PODS_SHOWN]],
            more_pods=max(len(use.pods) - PODS_SHOWN, 0),
        )


def _cell(use: Utilisation, pod: PodUse, measure: str) -> tuple[str, str]:
    figure: Figure = getattr(pod, measure)
    write = MEASURES[measure][1]
    if measure in (GPU, GPU_MEMORY) and not pod.gpus:
        return "-", ""
    used = share(write, figure.peak if use.ended else figure.now, figure.requested)
    if figure.mean is None or figure.peak is None:
        return used, ""
    return used, f"mean {write(figure.mean)}" + ("" if use.ended else f", peak {write(figure.peak)}")


def _chart(use: Utilisation, measure: str) -> LineChart | None:
    if all(sample[measure] is None for sample in use.history):
        return None
    unit, start = MEASURES[measure][3], use.history[0]["at"]
    length = (use.history[-1]["at"] - start).total_seconds()
    seconds, word = next((each for each in TIME_UNITS if length >= 3 * each[0]), TIME_UNITS[-1])
    points = [(x / seconds, y and y / unit) for x, y in _points(use.history, measure, start)]
    lines = [Line("Used", points)]
    if measure != GPU and (asked := sum(getattr(pod, measure).requested or 0 for pod in use.pods) / unit):
        label = "On its GPUs" if measure == GPU_MEMORY else "Requested"
        lines.append(Line(label, [(0, asked), (length / seconds, asked)]))
    covers = (0, 100) if measure == GPU else (0,)
    return line_chart(lines, x_label=lambda x: f"{x:g} {word}", y_label=lambda y: f"{y:.4g}", y_covers=covers)


def _points(history: list[dict[str, Any]], measure: str, start: datetime) -> Iterator[tuple[float, Any]]:
    """A line must not cross a time of which nothing is known."""
    last = start
    for sample in history:
        if sample["at"] - last > patience() + 2 * SAMPLE_SHARE * (sample["at"] - start):
            yield (last - start).total_seconds(), None
        last = sample["at"]
        yield (last - start).total_seconds(), sample[measure]
