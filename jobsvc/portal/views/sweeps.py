"""The list of sweeps, one sweep's table and curves, and its buttons."""

from functools import cached_property

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import path, reverse
from django_htmx.http import HTMX_STOP_POLLING

from jobsvc.portal.line_chart import Line, line_chart
from jobsvc.portal.views.actions import Comment
from jobsvc.portal.views.base import TenantPage, cleaned
from jobsvc.portal.views.new_sweep import NewSweep
from jobsvc.specs.parameters import as_text
from jobsvc.specs.schemas import INT32_MAX
from jobsvc.specs.sweeps import describe_point
from jobsvc.sweeps import actions, queries
from jobsvc.sweeps.curves import MAX_CURVES, curves_of
from jobsvc.sweeps.export import as_download
from jobsvc.sweeps.models import Sweep
from jobsvc.sweeps.submitting import MAX_PARALLEL

DECISIONS = {"approve": actions.approve_sweep, "reject": actions.reject_sweep}


class View(forms.Form):
    sort = forms.CharField(required=False)
    state = forms.ChoiceField(required=False, choices=[(state, state) for state in queries.TRIAL_STATES])
    metric = forms.CharField(required=False)


class Cap(forms.Form):
    max_parallel = forms.IntegerField(min_value=1, max_value=MAX_PARALLEL)


class WhichTrial(forms.Form):
    trial = forms.IntegerField(required=False, min_value=0, max_value=INT32_MAX)


class Sweeps(TenantPage):
    template, fragment, section = "portal/sweeps/list.html", "portal/sweeps/rows.html", "sweeps"

    def get(self, request: HttpRequest) -> HttpResponse:
        page = self.page_of(queries.visible_sweeps(self.access).defer("source"), "-created_at", "-id")
        counts, best = queries.counts_of(page.rows), queries.best_of(page.rows)
        rows = [(sweep, queries.tally(counts[sweep.id]), best.get(sweep.id)) for sweep in page.rows]
        return self.show(page=page, sweeps=rows)


class SweepPage(TenantPage):
    section = "sweeps"

    def usual_origin(self) -> str:
        return reverse("portal:sweep", args=[self.access.tenant.name, self.kwargs["id"]])

    @cached_property
    def sweep(self) -> Sweep:
        return queries.find_sweep(queries.visible_sweeps(self.access), self.kwargs["id"])


class OneSweep(SweepPage):
    template, fragment = "portal/sweeps/page.html", "portal/sweeps/sweep.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        sweep, view = self.sweep, cleaned(View(request.GET))
        counts, best = queries.counts_of([sweep])[sweep.id], queries.best_of([sweep]).get(sweep.id)
        page = self.page_of(queries.sorted_trials(sweep, view["sort"], view["state"]))
        rows = [
            (
                result,
                [as_text(result.trial.parameters[name]) for name in sweep.parameter_names],
                [result.metrics.get(name) for name in sweep.metric_names],
            )
            for result in queries.results_of(sweep, page.rows)
        ]
        curves = curves_of(sweep, page.rows, view["metric"])
        lines = [
            Line(
                each.trial.name,
                each.points,
                reverse("portal:job", args=[sweep.tenant.name, each.trial.job_id]),
            )
            for each in curves.results
        ]
        return self.show(
            HTMX_STOP_POLLING if self.is_htmx and sweep.is_finished else 200,
            sweep=sweep,
            actions=actions.allowed_actions(self.access, sweep),
            counts=counts,
            best=best,
            best_point=best and describe_point(sweep.parameter_names, best.parameters),
            view=view,
            page=page,
            rows=rows,
            curves=curves,
            has_more_curves=len(lines) == MAX_CURVES < sweep.size,
            chart=line_chart(lines, y_limit=curves.limit),
            most_parallel=MAX_PARALLEL,
        )


class Csv(SweepPage):
    def get(self, request: HttpRequest) -> HttpResponse:
        view = cleaned(View(request.GET))
        return as_download(self.sweep, queries.sorted_trials(self.sweep, view["sort"], view["state"]))


class Act(SweepPage):
    action = ""

    def post(self, request: HttpRequest) -> HttpResponse:
        access, sweep = self.access, self.sweep
        if self.action == "delete":
            actions.delete_sweep(access, sweep.id)
            return self.go("sweeps", saying=f"Deleted {sweep.name}.")
        if self.action == "cancel":
            number = cleaned(WhichTrial(request.POST))["trial"]
            actions.cancel_sweep(access, sweep.id, None if number is None else [number])
            done = f"Cancelled {sweep.name}{'' if number is None else f'-{number}'}."
        elif self.action == "change":
            sweep = actions.set_max_parallel(access, sweep.id, cleaned(Cap(request.POST))["max_parallel"])
            done = f"{sweep.name} now has at most {sweep.max_parallel} at a time."
        elif self.action == "rerun":
            actions.rerun_failed(access, sweep.id)
            done = "The failed trials will run again."
        else:
            sweep = DECISIONS[self.action](access, sweep.id, cleaned(Comment(request.POST))["comment"])
            done = f"{sweep.name}: {sweep.message}"
        messages.success(request, done)
        return self.go_back()


routes = [
    path("sweeps", Sweeps.as_view(), name="sweeps"),
    path("sweeps/new", NewSweep.as_view(), name="new_sweep"),
    path("sweeps/<uuid:id>", OneSweep.as_view(), name="sweep"),
    path("sweeps/<uuid:id>/trials.csv", Csv.as_view(), name="sweep_csv"),
    *(
        path(f"sweeps/<uuid:id>/{action}", Act.as_view(action=action), name=f"{action}_sweep")
        for action in actions.RULES
    ),
]
