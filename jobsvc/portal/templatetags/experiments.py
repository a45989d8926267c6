"""Metrics and sweeps, where they appear on the pages of other things."""

from typing import Any
from uuid import UUID

from django import template
from django.template import Context
from django.utils.html import format_html
from django.utils.safestring import SafeString

from jobsvc.jobs.models import Job
from jobsvc.metrics.points import has_steps, restored
from jobsvc.portal.line_chart import Line, line_chart
from jobsvc.portal.templatetags.portal import badge
from jobsvc.specs.metrics import METRICS
from jobsvc.sweeps.models import PENDING, Sweep, sweep_id_of

register = template.Library()


@register.filter
def metric(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"


@register.filter
def value_in(job: Job, values: dict[UUID, float]) -> str:
    return metric(values.get(job.id))


@register.filter
def trial_badge(state: str) -> SafeString:
    return (
        format_html('<span class="badge {}">Pending</span>', "cancelled")
        if state == PENDING
        else badge(state)
    )


@register.inclusion_tag("portal/sweeps/sort.html", takes_context=True)
def sort_header(context: Context, name: str, label: str = "", style: str = "") -> dict[str, Any]:
    query, current = context["request"].GET.copy(), context["view"]["sort"]
    query.pop("cursor", None)
    query["sort"] = f"-{name}" if current == name else name
    order = {name: "ascending", f"-{name}": "descending"}.get(current)
    return {"name": name, "label": label or name, "style": style, "query": query.urlencode(), "order": order}


@register.inclusion_tag("portal/job/metrics.html")
def job_metrics(job: Job) -> dict[str, Any]:
    charts = []
    for series in job.series.all() if METRICS.read(job.spec.manifest["metadata"]) else ():
        points = restored(series.points)
        by_step = has_steps(points)
        line = Line(
            series.name, [((each.step or 0) if by_step else each.number, each.value) for each in points]
        )
        charts.append((series, by_step, line_chart([line])))
    return {"charts": charts}


@register.simple_tag
def sweep_of(job: Job) -> Sweep | None:
    sweep_id = sweep_id_of(job)
    return Sweep.objects.filter(pk=sweep_id).only("name").first() if sweep_id else None
