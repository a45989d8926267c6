"""Reading usage: sums over a range of days, as rows or as CSV."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import QuerySet, Sum
from django.http import HttpResponse
from django.utils import timezone

from jobsvc.jobs.models import Usage
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.errors import InvalidError

# What usage can be grouped by, and the column that holds it.
GROUPS = {"day": "day", "tenant": "tenant__name", "user": "user", "kind": "kind"}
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
        csv.writer(text).writerows([self.columns, *(map(_cell, row.values()) for row in self.rows)])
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
    group_by: Collection[str] = tuple(GROUPS),
) -> UsageReport:
    """`among` is what the caller may see: `tenant_usage` or `platform_usage`. Both days are included."""
    until = until or timezone.now().date()
    since = since or until - min(timedelta(days=DEFAULT_DAYS - 1), until - date.min)
    if since > until:
        raise InvalidError.at("since", "invalid", f"Use a day no later than {until}.")
    if not group_by or not set(group_by) <= GROUPS.keys():
        raise InvalidError.at("group_by", "invalid", f"Use one or more of {', '.join(GROUPS)}.")
    groups = [name for name in GROUPS if name in group_by]
    keys = [GROUPS[name] for name in groups]
    sums = (
        among.filter(day__range=(since, until))
        .values_list(*keys)
        .annotate(*map(Sum, AMOUNTS))
        .order_by(*keys)
    )
    columns = [*groups, *AMOUNTS]
    rows = [dict(zip(columns, map(_rounded, row), strict=True)) for row in sums]
    return UsageReport(since, until, columns, rows)


def _rounded(value: object) -> object:
    return round(value, DECIMALS) if isinstance(value, float) else value


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.{DECIMALS}f}"
    # The apostrophe makes a spreadsheet take it as text.
    return _BEFORE_FORMULA.sub("'", value) if isinstance(value, str) else value
