"""The buttons that act on jobs."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.postgres.forms import SimpleArrayField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.utils.http import url_has_allowed_host_and_scheme

from jobsvc.jobs import actions
from jobsvc.portal.views.base import PAGE_SIZE, JobPage, TenantPage, cleaned
from jobsvc.tenants.errors import ForbiddenError, NotFoundError, ServiceError
from jobsvc.tenants.models import Role

CONTROLS = {
    "cancel": actions.cancel_job,
    "suspend": actions.suspend_job,
    "resume": actions.resume_job,
    "abandon": actions.abandon_job,
}
DECISIONS = {"approve": actions.approve_job, "reject": actions.reject_job}


class Comment(forms.Form):
    comment = forms.CharField(required=False, max_length=actions.MAX_COMMENT_LENGTH)


class Selection(forms.Form):
    jobs = SimpleArrayField(forms.UUIDField(), required=False, max_length=PAGE_SIZE)


def go_back(page: TenantPage, route: str, *arguments: object) -> HttpResponse:
    """To the page that the button was on, with its filters; failing that, to the route."""
    origin = page.request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(origin, page.request.get_host()) and "://" in origin:
        return redirect(origin)
    return page.go(route, *arguments)


class Act(JobPage):
    action = ""

    def post(self, request: HttpRequest) -> HttpResponse:
        try:
            return self._act(self.job.id)
        except (ForbiddenError, NotFoundError):
            raise
        except ServiceError as refusal:
            messages.error(request, refusal.message)
            return go_back(self, "job", self.job.id)

    def _act(self, job_id: UUID) -> HttpResponse:
        if self.action == "resubmit":
            key = self.request.POST.get("page_key", "")
            job = actions.resubmit_job(self.access, job_id, idempotency_key=key)
            return self.go("job", job.id, saying=f"Submitted {job.name}.")
        if self.action == "delete":
            actions.delete_job(self.access, job_id)
            return self.go("jobs", saying=f"Deleted {self.job.name}.")
        if self.action in DECISIONS:
            job = DECISIONS[self.action](self.access, job_id, cleaned(Comment(self.request.POST))["comment"])
        else:
            job = CONTROLS[self.action](self.access, job_id)
        messages.success(self.request, f"{job.name}: {job.message}")
        return go_back(self, "job", job_id)


class CancelSeveral(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        """One that cannot be cancelled, having just finished perhaps, does not spare the others."""
        self.access.require(Role.SUBMITTER)
        chosen = cleaned(Selection({"jobs": ",".join(request.POST.getlist("job"))}))["jobs"]
        refusals = []
        for job_id in chosen:
            try:
                actions.cancel_job(self.access, job_id)
            except ServiceError as refusal:
                refusals.append(refusal.message)
        if done := len(chosen) - len(refusals):
            messages.success(request, f"Cancelled {done} job{pluralize(done)}.")
        if refusals:
            reasons = " ".join(dict.fromkeys(refusals))
            messages.error(request, f"{len(refusals)} could not be cancelled. {reasons}")
        if not chosen:
            messages.info(request, "Select the jobs to cancel first.")
        return go_back(self, "jobs")
