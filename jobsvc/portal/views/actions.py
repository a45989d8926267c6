"""The buttons that act on jobs."""

from django import forms
from django.contrib import messages
from django.contrib.postgres.forms import SimpleArrayField
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.urls import reverse

from jobsvc.jobs import actions
from jobsvc.jobs.bulk import act_on_ids
from jobsvc.jobs.priority import set_priority
from jobsvc.portal.views.base import JobPage, TenantPage, cleaned

MAX_SELECTED = 500
# Of a message, it tells the page that its ticks have been dealt with.
SELECTION_TAG = "selection"
CONTROLS = {
    "cancel": actions.cancel_job,
    "suspend": actions.suspend_job,
    "resume": actions.resume_job,
    "abandon": actions.abandon_job,
}
DONE = {"cancel": "Cancelled", "suspend": "Suspended", "resume": "Resumed"}
DECISIONS = {"approve": actions.approve_job, "reject": actions.reject_job}


class Lines(forms.CharField):
    def to_python(self, value: object) -> str:
        """A browser counts a line break as one character, and then sends it as two."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Comment(forms.Form):
    comment = Lines(required=False, max_length=actions.MAX_COMMENT_LENGTH)


class Priority(forms.Form):
    priority = forms.IntegerField()


class Selection(forms.Form):
    jobs = SimpleArrayField(forms.UUIDField(), required=False, max_length=MAX_SELECTED)


class Act(JobPage):
    action = ""

    def post(self, request: HttpRequest) -> HttpResponse:
        job_id = self.job.id
        if self.action == "resubmit":
            key = self.request.POST.get("page_key", "")
            job = actions.resubmit_job(self.access, job_id, idempotency_key=key)
            return self.go("job", job.id, saying=f"Submitted {job.name}.")
        if self.action == "delete":
            actions.delete_job(self.access, job_id)
            return self.go("jobs", saying=f"Deleted {self.job.name}.")
        if self.action == "prioritise":
            job = set_priority(self.access, job_id, cleaned(Priority(self.request.POST))["priority"])
            return self.go("job", job.id, saying=f"{job.name} now has priority {job.priority}.")
        if self.action in DECISIONS:
            job = DECISIONS[self.action](self.access, job_id, cleaned(Comment(self.request.POST))["comment"])
        else:
            job = CONTROLS[self.action](self.access, job_id)
        messages.success(self.request, f"{job.name}: {job.message}")
        return self.go_back()


class ActOnSeveral(TenantPage):
    action = ""

    def usual_origin(self) -> str:
        return reverse("portal:jobs", args=[self.access.tenant.name])

    def post(self, request: HttpRequest) -> HttpResponse:
        chosen = cleaned(Selection({"jobs": ",".join(request.POST.getlist("job"))}))["jobs"]
        outcome = act_on_ids(self.access, self.action, chosen)
        if done := len(outcome.changed):
            messages.success(request, f"{DONE[self.action]} {done} job{pluralize(done)}.", SELECTION_TAG)
        refused: dict[str, list[str]] = {}
        for each in outcome.refused:
            refused.setdefault(each.message, []).append(each.name or "a job")
        for reason, which in refused.items():
            messages.error(request, f"Could not {self.action} {', '.join(which)}. {reason}", SELECTION_TAG)
        if not chosen:
            messages.info(request, f"Select the jobs to {self.action} first.")
        return self.go_back()
