"""Usage and the audit record."""

from datetime import timedelta

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from jobsvc.jobs.models.usage import Outcome
from jobsvc.jobs.usage.reports import (
    AMOUNTS,
    BY_LABEL,
    DEFAULT_DAYS,
    DEFAULT_GROUPS,
    UsageReport,
    tenant_usage,
    usage_report,
)
from jobsvc.pages.charts import daily_chart
from jobsvc.portal.views.base import TenantPage, cleaned
from jobsvc.tenants.audit import matching_entries, tenant_audit

PERIODS = (7, DEFAULT_DAYS, 90, 365)
TITLES = dict(zip((*AMOUNTS, "cost"), ("GPU hours", "CPU hours", "Memory GiB hours", "Cost"), strict=True))
OTHER_GROUPS = ("kind", "job", "month", "accelerator", "cluster")
SHARES_SHOWN = 20


class WhichUsage(forms.Form):
    days = forms.IntegerField(required=False, min_value=1, max_value=366)
    amount = forms.ChoiceField(required=False, choices=TITLES.items())
    by = forms.ChoiceField(required=False, choices=[(name, name) for name in OTHER_GROUPS])
    label = forms.CharField(required=False)
    split = forms.BooleanField(required=False)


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
        self.chosen = chosen = cleaned(WhichUsage(self.request.GET))
        self.days, self.amount = chosen["days"] or DEFAULT_DAYS, chosen["amount"] or AMOUNTS[0]
        self.by = BY_LABEL + chosen["label"] if chosen["label"] else chosen["by"] or OTHER_GROUPS[0]

    def report(self, *group_by: str) -> UsageReport:
        since = timezone.now().date() - timedelta(days=self.days - 1)
        return usage_report(tenant_usage(self.access), since=since, group_by=group_by)


class Usage(UsagePage):
    template, section = "portal/usage.html", "usage"

    def get(self, request: HttpRequest) -> HttpResponse:
        daily = self.report("day")
        titles = {name: title for name, title in TITLES.items() if name in daily.columns}
        amount = self.amount if self.amount in titles else AMOUNTS[0]
        amounts = {(row["day"], row["outcome"]): row[amount] for row in self.report("day", "outcome").rows}
        return self.show(
            periods=PERIODS,
            days=self.days,
            amount=amount,
            title=titles[amount],
            totals=[(name, title, sum(row[name] for row in daily.rows)) for name, title in titles.items()],
            chart=daily_chart(amounts, Outcome, daily.since, daily.until) if daily.rows else None,
            by_day=[(row["day"], [row[name] for name in titles]) for row in reversed(daily.rows)],
            groups=OTHER_GROUPS,
            by=self.by,
            label=self.chosen["label"],
            shares={group: self._shares(group, amount) for group in ("user", self.by)},
            shares_shown=SHARES_SHOWN,
        )

    def _shares(self, group: str, amount: str) -> list[tuple[str, float]]:
        report = self.report(group)
        return sorted(((row[report.columns[0]], row[amount]) for row in report.rows), key=lambda row: -row[1])


class UsageCsv(UsagePage):
    def get(self, request: HttpRequest) -> HttpResponse:
        return self.report(*(self.by, "outcome") if self.chosen["split"] else DEFAULT_GROUPS).as_download()


class Audit(TenantPage):
    template, section = "portal/audit.html", "audit"

    def get(self, request: HttpRequest) -> HttpResponse:
        entries = tenant_audit(self.access)
        chosen = {name: value for name, value in cleaned(WhichEntries(request.GET)).items() if value}
        return self.show(page=self.page_of(matching_entries(entries, **chosen), "-id"), chosen=chosen)
