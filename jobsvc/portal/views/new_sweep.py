"""The form that makes a sweep."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from jobsvc.jobs.queries import find_job, visible_jobs
from jobsvc.portal.views.actions import Lines
from jobsvc.portal.views.base import TenantPage, cleaned
from jobsvc.specs.findings import Json
from jobsvc.specs.metrics import NAME_RULE, is_metric_name
from jobsvc.specs.sweeps import parse_grid
from jobsvc.sweeps.models import Goal
from jobsvc.sweeps.submitting import DEFAULT_PARALLEL, MAX_PARALLEL, submit_sweep
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.models import Role

JOB_EXAMPLE = "form: pytorch\nimage: registry.example.com/train:1\ngpus: 1\ncommand: python train.py --lr $LR"
WAYS = {
    "parameters": "A grid: a line for each variable, as in LR=0.1,0.01",
    "points": "A list: CSV, with the variables' names in its first line",
    "indexes": "Indexes: ranges for $INDEX, as in 0-99",
}


def _text_area(rows: int, placeholder: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "placeholder": placeholder, "spellcheck": "false", "class": "mono"})


class SweepForm(forms.Form):
    name = forms.CharField(required=False, max_length=63, help_text="The job's name by default.")
    job = Lines(strip=False, widget=_text_area(12, JOB_EXAMPLE), help_text="A manifest or a short form.")
    way = forms.ChoiceField(label="The points are", choices=list(WAYS.items()))
    points = Lines(
        widget=_text_area(5, "LR=0.1,0.01,0.001\nBATCH=32,64"),
        help_text="Each trial gets its point as environment variables.",
    )
    max_parallel = forms.IntegerField(
        label="Trials at a time", min_value=1, max_value=MAX_PARALLEL, initial=DEFAULT_PARALLEL
    )
    metric = forms.CharField(required=False, help_text="What the job prints, such as loss for loss=0.25.")
    goal = forms.ChoiceField(choices=Goal.choices)

    def clean_metric(self) -> str:
        if (name := str(self.cleaned_data["metric"])) and not is_metric_name(name):
            raise forms.ValidationError(f"Use {NAME_RULE}.")
        return name

    def clean_points(self) -> Any:
        text = self.cleaned_data["points"]
        if self.cleaned_data.get("way") != "parameters":
            return text
        try:
            return parse_grid([line for line in text.split("\n") if line.strip()])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def as_request(self) -> Json:
        given = self.cleaned_data
        metric = {"name": given["metric"], "goal": given["goal"]} if given["metric"] else None
        fields = {name: given[name] for name in ("name", "job", "max_parallel")}
        return fields | {given["way"]: given["points"], "metric": metric}


class Origin(forms.Form):
    job = forms.UUIDField(required=False)


class NewSweep(TenantPage):
    template, section = "portal/sweeps/new.html", "sweeps"

    def enter(self) -> None:
        super().enter()
        self.access.require(Role.SUBMITTER)

    def get(self, request: HttpRequest) -> HttpResponse:
        form = self.form_to_show(SweepForm)
        if job_id := cleaned(Origin(request.GET))["job"]:
            form.initial = {"job": find_job(visible_jobs(self.access), job_id).spec.source}
        return self.show(form=form)

    def post(self, request: HttpRequest) -> HttpResponse:
        form = SweepForm(request.POST)
        if not form.is_valid():
            return self.send_back()
        try:
            sweep = submit_sweep(
                self.access, form.as_request(), idempotency_key=request.POST.get("page_key", "")
            )
        except (InvalidError, ConflictError) as refusal:
            refusals: dict[str, str] = {}
            for error in refusal.errors:
                field = "points" if (first := error.path.parts[0]) in WAYS else str(first)
                field = field if field in form.fields else "job"
                refusals[field] = f"{refusals.get(field, '')} {error.path}: {error.message.rstrip('.')}."
            return self.send_back(**refusals)
        return self.go("sweep", sweep.id, saying=f"Submitted {sweep.name}.")
