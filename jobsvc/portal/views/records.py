"""Usage and the audit record."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from jobsvc.jobs.usage.reports import (
    AMOUNTS,
    DEFAULT_DAYS,
    DEFAULT_GROUPS,
    UsageReport,
    tenant_usage,
    usage_report,
)
from jobsvc.portal.charts import daily_chart
from jobsvc.portal.views.base import TenantPage, cleaned
from jobsvc.tenants.audit import matching_entries, tenant_audit

PERIODS = (7, DEFAULT_DAYS, 90, 365)
TITLES = dict(zip(AMOUNTS, ("GPU hours", "CPU hours", "Memory GiB hours"), strict=True))


class WhichUsage(forms.Form):
    days = forms.IntegerField(required=False, min_value=1, max_value=366)
    amount = forms.ChoiceField(required=False, choices=TITLES.items())


class WhichEntries(forms.Form):
    user = forms.CharField(required=False)
    action = forms.CharField(required=False)
    subject = forms.CharField(required=False)
    token = forms.CharField(required=False)
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)


class UsagePage(TenantPage):
    def enter(self) -> None:
        super().enter()
        chosen = cleaned(WhichUsage(self.request.GET))
        self.days, self.amount = chosen["days"] or DEFAULT_DAYS, chosen["amount"] or AMOUNTS[0]

    def report(self, *group_by: str) -> UsageReport:
        since = timezone.now().date() - timedelta(days=self.days - 1)
        return usage_report(tenant_usage(self.access), since=since, group_by=group_by)


class Usage(UsagePage):
    template, section = "portal/usage.html", "usage"

    def get(self, request: HttpRequest) -> HttpResponse:
        daily = self.report("day")
        amounts = {row["day"]: row[self.amount] for row in daily.rows}
        return self.show(
            periods=PERIODS,
            days=self.days,
            amount=self.amount,
            title=TITLES[self.amount],
            totals=[(name, title, sum(row[name] for row in daily.rows)) for name, title in TITLES.items()],
            chart=daily_chart(amounts, daily.since, daily.until) if daily.rows else None,
            by_day=[(row["day"], [row[name] for name in TITLES]) for row in reversed(daily.rows)],
            shares={group: self._shares(group) for group in ("user", "kind")},
        )

    def _shares(self, group: str) -> list[tuple[str, float]]:
        rows: list[dict[str, Any]] = self.report(group).rows
        return sorted(((row[group], row[self.amount]) for row in rows), key=lambda share: -share[1])


class UsageCsv(UsagePage):
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.report(*DEFAULT_GROUPS).as_download()


class Audit(TenantPage):
    template, section = "portal/audit.html", "audit"

    def get(self, request: HttpRequest) -> HttpResponse:
        entries = tenant_audit(self.access)
        chosen = {name: value for name, value in cleaned(WhichEntries(request.GET)).items() if value}
        return self.show(page=self.page_of(matching_entries(entries, **chosen), "-id"), chosen=chosen)
