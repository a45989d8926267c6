"""Reading usage: sums over a range of days, as rows or as CSV."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import CharField, F, Func, QuerySet, Sum, Value
from django.db.models.expressions import Combinable
from django.http import HttpResponse
from django.utils import timezone

from jobsvc.jobs.models import Usage
from jobsvc.jobs.usage.prices import total_cost
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.errors import InvalidError

# What usage can be grouped by, each with the columns that it adds.
GROUPS: dict[str, dict[str, Combinable]] = {
    "month": {"month": Func("day", Value("YYYY-MM"), function="to_char", output_field=CharField())},
    "day": {"day": F("day")},
    "tenant": {"tenant": F("tenant__name")},
    "cluster": {"cluster": F("cluster__name")},
    "user": {"user": F("user")},
    "kind": {"kind": F("kind")},
    "job": {"job": F("job_name"), "job_id": F("job_id")},
    "accelerator": {"accelerator": F("accelerator")},
    "outcome": {"outcome": F("outcome")},
}
DEFAULT_GROUPS = ("day", "tenant", "user", "kind")
BY_LABEL = "label:"
CHOICES = f"{', '.join(GROUPS)} and one {BY_LABEL}KEY"
AMOUNTS = ("gpu_hours", "cpu_hours", "memory_gib_hours")
DEFAULT_DAYS = 30
# A second of 4m of a CPU still shows.
DECIMALS = 6
# Where a formula could begin. A spreadsheet that splits at semicolons or tabs takes no notice of our quotes.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


@dataclass(frozen=True)
class UsageReport:
    since: date
    until: date
    columns: list[str]
    rows: list[dict[str, Any]]

    def as_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text).writerows([self.columns, *(map(as_cell, row.values()) for row in self.rows)])
        return text.getvalue()

    def as_download(self) -> HttpResponse:
        attachment = {"Content-Disposition": f'attachment; filename="usage-{self.since}-{self.until}.csv"'}
        return HttpResponse(self.as_csv(), "text/csv; charset=utf-8", headers=attachment)


def tenant_usage(access: Access) -> QuerySet[Usage]:
    return access.tenant.usage.all()


def platform_usage(caller: Caller) -> QuerySet[Usage]:
    caller.require_platform_admin()
    return Usage.objects.all()


def usage_report(
    among: QuerySet[Usage],
    *,
    since: date | None = None,
    until: date | None = None,
    group_by: Collection[str] = DEFAULT_GROUPS,
) -> UsageReport:
    """`among` is what the caller may see: `tenant_usage` or `platform_usage`. Both days are included."""
    until = until or timezone.now().date()
    since = since or until - min(timedelta(days=DEFAULT_DAYS - 1), until - date.min)
    if since > until:
        raise InvalidError.at("since", "invalid", f"Use a day no later than {until}.")
    keys: dict[str, Any] = _columns(group_by)
    amounts = {name: Sum(name) for name in AMOUNTS}
    if cost := total_cost():
        amounts["cost"] = cost
    # Under other names, as an annotation may not have a field's.
    keyed = {f"by_{name}": key for name, key in keys.items()}
    sums = (
        among.filter(day__range=(since, until))
        .annotate(**keyed)
        .values_list(*keyed)
        .annotate(**{f"total_{name}": total for name, total in amounts.items()})
        .order_by(*keyed)
    )
    columns = [*keys, *amounts]
    rows = [dict(zip(columns, map(_rounded, row), strict=True)) for row in sums]
    return UsageReport(since, until, columns, rows)


def _columns(group_by: Collection[str]) -> dict[str, Combinable]:
    labels = {name for name in group_by if name.startswith(BY_LABEL) and name != BY_LABEL}
    if not group_by or len(labels) > 1 or not set(group_by) - labels <= GROUPS.keys():
        raise InvalidError.at("group_by", "invalid", f"Use any of {CHOICES}.")
    columns = {name: key for group in GROUPS if group in group_by for name, key in GROUPS[group].items()}
    for label in labels:
        key = Value(label.removeprefix(BY_LABEL))
        columns["label"] = Func("labels", key, function="jsonb_extract_path_text", output_field=CharField())
    return columns


def _rounded(value: object) -> object:
    return round(value, DECIMALS) if isinstance(value, float) else value


def as_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.{DECIMALS}f}"
    # The apostrophe makes a spreadsheet take it as text.
    return _BEFORE_FORMULA.sub("'", value) if isinstance(value, str) else value
