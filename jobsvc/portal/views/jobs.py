"""Lists of jobs."""

from django.http import HttpRequest, HttpResponse

from jobsvc.jobs.queries import JobFilter, visible_jobs
from jobsvc.jobs.states import HOLDING_QUOTA, State
from jobsvc.metrics.queries import latest_values, sorted_by_metric
from jobsvc.portal.listing import listed
from jobsvc.portal.views.base import TenantPage
from jobsvc.specs.kinds import kind_names
from jobsvc.sweeps.actions import allowed_actions
from jobsvc.sweeps.queries import held_sweeps
from jobsvc.tenants.models import Role

# Values of the `state` filter, and what the page calls them.
STATE_CHOICES = {
    "": "All",
    ",".join(HOLDING_QUOTA): "Active",
    f"{State.AWAITING_APPROVAL},{State.QUEUED}": "Waiting",
    State.SUSPENDED: "Suspended",
    State.SUCCEEDED: "Succeeded",
    State.FAILED: "Failed",
    f"{State.CANCELLED},{State.REJECTED}": "Cancelled or rejected",
}


class Jobs(TenantPage):
    template, fragment, section = "portal/jobs.html", "portal/parts/jobs.html", "jobs"

    def get(self, request: HttpRequest) -> HttpResponse:
        filters = JobFilter(request.GET, visible_jobs(self.access))
        chosen = {name: value for name in (*filters.filters, "sort") if (value := filters.data.get(name))}
        jobs, sort = filters.qs if filters.is_valid() else filters.qs.none(), chosen.get("sort", "").strip()
        metric = sort.removeprefix("-")
        page = (
            self.page_of(sorted_by_metric(jobs, sort)) if metric else self.page_of(jobs, "-created_at", "-id")
        )
        latest = latest_values(page.rows if metric else [])
        state = chosen.get("state", "")
        return self.show(
            page=page,
            jobs=listed(self.access, page.rows),
            chosen=chosen,
            metric=metric,
            values={job_id: values.get(metric) for job_id, values in latest.items()},
            problems=filters.errors,
            states={**STATE_CHOICES, state: STATE_CHOICES.get(state, state.replace("_", " ").capitalize())},
            kinds=kind_names(),
        )


class Approvals(TenantPage):
    template, fragment, section = "portal/approvals.html", "portal/parts/approvals.html", "approvals"

    def get(self, request: HttpRequest) -> HttpResponse:
        self.access.require(Role.APPROVER)
        held = visible_jobs(self.access).filter(state=State.AWAITING_APPROVAL)
        page = self.page_of(held, "created_at", "id")
        update = {"held_count": self.held_count(), "is_update": True} if self.is_htmx else {}
        sweeps = [
            (each, allowed_actions(self.access, each))
            for each in held_sweeps(self.access).order_by("created_at")
        ]
        return self.show(200, page=page, jobs=listed(self.access, page.rows), sweeps=sweeps, **update)
