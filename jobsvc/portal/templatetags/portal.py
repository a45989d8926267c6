"""How the portal writes small things."""

import json
from datetime import datetime
from decimal import Decimal

from django import template
from django.templatetags.static import static
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.data import YamlLexer

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.kinds import all_forms
from jobsvc.specs.resources import parse_amounts

register = template.Library()

SPELLINGS = {
    "cpu": "CPU",
    "gpus": "GPUs",
    "nvidia.com/gpu": "GPUs",
    "ttl": "TTL",
    "env": "environment",
    "dir": "directory",
}
# Colouring costs about a second for each 100 kB.
LONGEST_COLOURED = 50_000


@register.filter
def spelt(name: str) -> str:
    """The name of a field or a resource, as a heading."""
    words = " ".join(SPELLINGS.get(word, word) for word in name.split("_"))
    return words if "/" in words else words[:1].upper() + words[1:]


@register.filter
def form_title(name: str) -> str:
    return all_forms()[name].title or spelt(name)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("portal/icons.svg"), name
    )


@register.filter
def badge(state: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', state, State(state).label.capitalize())


@register.filter
def when(moment: datetime | None, style: str = "ago") -> str:
    """The browser rewrites it, so a page that is asked for again differs only if something has happened."""
    if not moment:
        return "-"
    in_utc = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" data-style="{}">{}</time>', moment.isoformat(), style, in_utc)


@register.filter
def duration(seconds: float) -> SafeString:
    return format_html('<span data-seconds="{0}">{0} s</span>', round(seconds))


@register.filter
def run_time(job: Job) -> str:
    if job.started_at and job.finished_at:
        return duration((job.finished_at - job.started_at).total_seconds())
    return when(job.started_at, "since")


@register.filter
def size(resources: dict[str, str]) -> str:
    gpus = count_gpus(parse_amounts(resources))
    parts = [f"{gpus} GPU{'s' * (gpus > 1)}"] if gpus else []
    parts += [resources[name] + unit for name, unit in (("cpu", " CPU"), ("memory", "")) if name in resources]
    return " · ".join(parts) or "-"


@register.filter
def yaml_listing(text: str) -> SafeString:
    if len(text) > LONGEST_COLOURED:
        markup = str(escape(text))
    else:
        markup = highlight(text, YamlLexer(stripnl=False), HtmlFormatter(nowrap=True, classprefix="y-"))
    lines = "".join(f'<span class="line">{line}\n</span>' for line in markup.removesuffix("\n").split("\n"))
    return mark_safe(f'<pre class="listing" tabindex="0">{lines}</pre>')


@register.filter
def breakable(path: object) -> SafeString:
    """A field's path, which may wrap after a dot."""
    return mark_safe(escape(path).replace(".", ".<wbr>"))


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """For keys that users choose: in a template, `mapping.items` would find a key of that name."""
    return sorted(mapping.items())


@register.filter
def hours(amount: float) -> str:
    if amount >= 1:
        return f"{amount:,.0f}" if amount >= 100 else f"{amount:.1f}"
    return format(Decimal(f"{amount:.2g}"), "f")


@register.filter
def answer(attempt: dict[str, object]) -> str:
    """What one try of a webhook's delivery came to."""
    return f"HTTP {attempt['status']}" if "status" in attempt else str(attempt["error"])


@register.filter
def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
