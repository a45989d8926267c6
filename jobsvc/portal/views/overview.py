"""The front page of the portal, and that of each tenant."""

import heapq
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from jobsvc.jobs.admission.position import queue_of
from jobsvc.jobs.admission.totals import quota_in_use
from jobsvc.jobs.queries import visible_jobs
from jobsvc.jobs.states import HOLDING_QUOTA, UNFINISHED, State
from jobsvc.portal.listing import listed
from jobsvc.portal.views.base import Page, TenantPage
from jobsvc.specs.accelerators import is_accelerator
from jobsvc.specs.resources import format_resources, parse_amounts
from jobsvc.tenants.access import all_access
from jobsvc.tenants.models import Tenant
from jobsvc.tenants.quota import JOBS

SHOWN = 6
# No index orders one tenant's failures by their end, so the latest are sought among the newest.
FAILURES_SEARCHED = 500


@dataclass(frozen=True)
class Gauge:
    resource: str
    used: str
    limit: str | None
    share: Decimal


class Front(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        return redirect("portal:overview", self.home.tenant.name) if self.home else redirect("portal:tenants")


class Tenants(Page):
    template = "portal/tenants.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(tenants=all_access(self.caller))


class Navigation(TenantPage):
    """What every open page of a tenant asks for now and then, and so learns of a change of role."""

    template = fragment = "portal/parts/held_count.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(held_count=self.held_count(), is_update=True)


class Overview(TenantPage):
    template, fragment, section = "portal/overview.html", "portal/parts/overview.html", "overview"

    def get(self, request: HttpRequest) -> HttpResponse:
        jobs = visible_jobs(self.access).order_by("-created_at")
        counts = dict(
            jobs.filter(state__in=UNFINISHED).order_by().values_list("state").annotate(n=Count("*"))
        )
        # Not a subquery, which PostgreSQL may join to a scan of every job.
        failures = jobs.filter(state=State.FAILED).values_list("finished_at", "pk")[:FAILURES_SEARCHED]
        latest = [job_id for _, job_id in heapq.nlargest(SHOWN, failures)]
        queued, active, suspended, failed = (
            listed(self.access, list(chosen[:SHOWN]))
            for chosen in (
                queue_of(self.access.tenant),
                jobs.filter(state__in=HOLDING_QUOTA),
                jobs.filter(state=State.SUSPENDED) if State.SUSPENDED in counts else jobs.none(),
                jobs.filter(pk__in=latest).order_by("-finished_at"),
            )
        )
        return self.show(
            is_new=not (counts or failed or jobs.exists()),
            gauges=_gauges(self.access.tenant),
            counts=counts,
            active_count=sum(counts.get(state, 0) for state in HOLDING_QUOTA),
            active_states=",".join(HOLDING_QUOTA),
            queued=queued,
            active=active,
            suspended=suspended,
            failed=failed,
        )


def _gauges(tenant: Tenant) -> list[Gauge]:
    quota = parse_amounts(tenant.placement.quota)
    used = dict.fromkeys([JOBS, "cpu", "memory", *quota], Decimal(0)) | quota_in_use(tenant)
    amounts, limits = format_resources(used), format_resources(quota)
    return [
        Gauge(
            name, amounts[name], limits.get(name), used[name] / quota[name] if quota.get(name) else Decimal(1)
        )
        for name in sorted(used, key=lambda name: (not is_accelerator(name), name == JOBS, name))
    ]
