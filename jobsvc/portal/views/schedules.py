"""Schedules: the list, one with its history, and the form that makes or changes one."""

import json
from contextlib import suppress

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from jobsvc.jobs.queries import find_job, visible_jobs
from jobsvc.portal.views.actions import Lines
from jobsvc.portal.views.base import TenantPage, cleaned
from jobsvc.schedules import managing
from jobsvc.schedules.defining import create_schedule, update_schedule
from jobsvc.specs.cron_jobs import Concurrency, is_cron_job
from jobsvc.specs.reading import UnreadableError, read_documents
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.models import Role

POLICIES = {
    Concurrency.ALLOW: "Run beside it",
    Concurrency.FORBID: "Skip the new run",
    Concurrency.REPLACE: "Cancel it, and run",
}


class ScheduleForm(forms.Form):
    job = Lines(
        strip=False,
        widget=forms.Textarea({"rows": 14, "spellcheck": "false", "class": "mono"}),
        help_text="A manifest or a short form, or several for a pipeline. A CronJob needs nothing else.",
    )
    name = forms.CharField(required=False)
    cron = forms.CharField(
        required=False, help_text="Such as 30 2 * * 1-5, for 02:30 on weekdays, or @daily."
    )
    time_zone = forms.CharField(required=False, initial="UTC", help_text="Such as Europe/Berlin.")
    concurrency_policy = forms.ChoiceField(
        label="If an earlier run is unfinished", choices=POLICIES, required=False
    )
    starting_deadline_seconds = forms.IntegerField(
        label="Give up a run that is this many seconds late", min_value=0, required=False
    )

    def as_request(self) -> str:
        text: str = self.cleaned_data["job"]
        with suppress(UnreadableError):
            if any(is_cron_job(each.value) for each in read_documents(text)):
                return text
        return json.dumps({key: value for key, value in self.cleaned_data.items() if value is not None})


class Start(forms.Form):
    job = forms.UUIDField(required=False)


class SchedulesPage(TenantPage):
    section = "schedules"

    def usual_origin(self) -> str:
        return reverse("portal:schedules", args=[self.access.tenant.name])


class Schedules(SchedulesPage):
    template, fragment = "portal/schedules/list.html", "portal/schedules/rows.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(page=self.page_of(managing.schedules_of(self.access), "-created_at", "-id"))


class OneSchedule(SchedulesPage):
    template, fragment = "portal/schedules/page.html", "portal/schedules/summary.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        schedule = managing.find_schedule(self.access, self.kwargs["id"])
        return self.show(
            schedule=schedule,
            page=self.page_of(managing.runs_of(schedule), "-created_at", "-id"),
            may_control=managing.may_control(self.access, schedule),
            is_own=schedule.owner == self.caller.name,
            overlap=POLICIES[Concurrency(schedule.concurrency_policy)],
        )


class Edit(SchedulesPage):
    """Without an id, a new one."""

    template = "portal/schedules/edit.html"

    def enter(self) -> None:
        super().enter()
        self.access.require(Role.SUBMITTER)

    def get(self, request: HttpRequest) -> HttpResponse:
        form, schedule = self.form_to_show(ScheduleForm), None
        if "id" in self.kwargs:
            schedule = managing.find_schedule(self.access, self.kwargs["id"])
            form.initial = vars(schedule) | {"job": schedule.submitted}
        elif job_id := cleaned(Start(request.GET))["job"]:
            job = find_job(visible_jobs(self.access), job_id)
            form.initial = {"name": job.name, "job": job.spec.source}
        return self.show(form=form, schedule=schedule)

    def post(self, request: HttpRequest) -> HttpResponse:
        form = ScheduleForm(request.POST)
        if not form.is_valid():
            return self.send_back()
        try:
            if "id" in self.kwargs:
                schedule = update_schedule(self.access, self.kwargs["id"], form.as_request())
            else:
                schedule = create_schedule(self.access, form.as_request())
        except (InvalidError, ConflictError) as refusal:
            return self.send_back(**_by_field(refusal))
        return self.go("schedule", schedule.id, saying=f"Saved {schedule.name}.")


def _by_field(refusal: InvalidError | ConflictError) -> dict[str, str]:
    found: dict[str, list[str]] = {} if refusal.errors else {"name": [refusal.message]}
    for error in refusal.errors:
        path = str(error.path)
        field = path if path in ScheduleForm.base_fields else "job"
        found.setdefault(field, []).append(f"{path.removeprefix(field).lstrip('.')} {error.message}".strip())
    return {field: ". ".join(each.rstrip(".") for each in said) + "." for field, said in found.items()}


class Act(SchedulesPage):
    action = ""

    def post(self, request: HttpRequest) -> HttpResponse:
        schedule = managing.find_schedule(self.access, self.kwargs["id"])
        if self.action == "delete":
            managing.delete_schedule(self.access, schedule.id)
            return self.go("schedules", saying=f"Deleted {schedule.name}.")
        if self.action == "run":
            run = managing.run_now(self.access, schedule.id, idempotency_key=request.POST.get("page_key", ""))
            messages.success(request, f"Submitted {', '.join(job.name for job in run.visible_jobs)}.")
        else:
            control = managing.pause_schedule if self.action == "pause" else managing.resume_schedule
            messages.success(request, f"{schedule.name} is {control(self.access, schedule.id).state}.")
        return self.go_back()
