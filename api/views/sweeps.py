from collections.abc import Callable
from functools import cached_property
from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.jobs import DecisionSerializer, SubmitQuery
from api.serializers.sweeps import (
    ChosenTrialsSerializer,
    CurveQuery,
    CurvesSerializer,
    NewSweepSerializer,
    SweepChangeSerializer,
    SweepQuery,
    SweepSerializer,
    TrialQuery,
    TrialSerializer,
    show_sweeps,
)
from api.views.base import DEFAULT_LIMIT, IDEMPOTENCY_KEY, TenantView, results_of
from api.views.jobs import SubmitView, idempotency_key
from jobsvc.sweeps import actions, queries
from jobsvc.sweeps.curves import curves_of
from jobsvc.sweeps.export import as_download
from jobsvc.sweeps.models import PENDING, Sweep
from jobsvc.sweeps.submitting import review_sweep, submit_sweep
from jobsvc.tenants.access import Access


def shown(sweep: Sweep) -> Response:
    return Response(show_sweeps([sweep])[0])


class SweepView(TenantView):
    @cached_property
    def sweep(self) -> Sweep:
        return queries.find_sweep(queries.visible_sweeps(self.access), self.kwargs["id"])


@extend_schema(tags=["sweeps"])
class Sweeps(SubmitView):
    @extend_schema(operation_id="list_sweeps", parameters=[SweepQuery], responses=results_of(SweepSerializer))
    def get(self, request: Request, tenant: str) -> Response:
        """The tenant's sweeps, newest first."""
        sweeps, name = queries.visible_sweeps(self.access), self.query(SweepQuery).get("name")
        found, next_url = self.page(sweeps.filter(name=name) if name else sweeps, "-created_at", "-id")
        return Response({"results": show_sweeps(found), "next": next_url})

    @extend_schema(
        operation_id="submit_sweep",
        request=NewSweepSerializer,
        parameters=[SubmitQuery, IDEMPOTENCY_KEY],
        responses={201: SweepSerializer, 200: SweepSerializer},
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Runs a job once for each point, with the point's parameters as environment variables."""
        body = self.body(NewSweepSerializer)
        if self.is_dry_run:
            sweep, _ = review_sweep(self.access, body)
            return Response(show_sweeps([sweep])[0] | {"counts": {PENDING: sweep.size}})
        sweep = submit_sweep(self.access, body, idempotency_key=idempotency_key(request))
        location = f"/api/v1/tenants/{self.access.tenant.name}/sweeps/{sweep.id}"
        return Response(show_sweeps([sweep])[0], 201, headers={"Location": location})


@extend_schema(tags=["sweeps"])
class OneSweep(SweepView):
    @extend_schema(operation_id="get_sweep", responses=SweepSerializer)
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The sweep, with its trials' counts and the best of them."""
        return shown(self.sweep)

    @extend_schema(operation_id="change_sweep", request=SweepChangeSerializer, responses=SweepSerializer)
    def patch(self, request: Request, tenant: str, id: UUID) -> Response:
        """Changes how many trials it has at a time. Those that exist go on."""
        max_parallel = self.body(SweepChangeSerializer)["max_parallel"]
        return shown(actions.set_max_parallel(self.access, id, max_parallel))

    @extend_schema(operation_id="delete_sweep", responses={204: None})
    def delete(self, request: Request, tenant: str, id: UUID) -> Response:
        """Deletes a finished sweep and its table. Its jobs stay."""
        actions.delete_sweep(self.access, id)
        return Response(status=204)


@extend_schema(tags=["sweeps"])
class Trials(SweepView):
    @extend_schema(
        operation_id="list_trials",
        parameters=[TrialQuery],
        responses={
            (200, "application/json"): results_of(TrialSerializer),
            (200, "text/csv"): OpenApiTypes.STR,
        },
    )
    def get(self, request: Request, tenant: str, id: UUID) -> HttpResponseBase:
        """Each point with its results, also those that have no job yet or no longer."""
        query = self.query(TrialQuery)
        trials = queries.sorted_trials(self.sweep, query["sort"], query["state"])
        if "format" in query:
            return as_download(self.sweep, trials)
        found, next_url = self.page(trials)
        return self.listing(TrialSerializer, queries.results_of(self.sweep, found), next_url)


@extend_schema(tags=["sweeps"])
class Curves(SweepView):
    @extend_schema(operation_id="get_curves", parameters=[CurveQuery], responses=CurvesSerializer)
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """One metric's values in up to 20 trials, from the first page of `trials`."""
        query = self.query(CurveQuery)
        trials = queries.sorted_trials(self.sweep, query["sort"], query["state"])[:DEFAULT_LIMIT]
        return Response(CurvesSerializer(curves_of(self.sweep, list(trials), query["metric"])).data)


@extend_schema(tags=["sweeps"])
class Cancel(TenantView):
    @extend_schema(operation_id="cancel_sweep", request=ChosenTrialsSerializer, responses=SweepSerializer)
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Ends the sweep and its trials, or only some of the trials."""
        return shown(actions.cancel_sweep(self.access, id, self.body(ChosenTrialsSerializer).get("trials")))


@extend_schema(tags=["sweeps"])
class Rerun(TenantView):
    @extend_schema(operation_id="rerun_sweep", request=None, responses=SweepSerializer)
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Gives each failed trial a new job."""
        return shown(actions.rerun_failed(self.access, id))


def decision(action: Callable[[Access, UUID, str], Sweep], description: str) -> Callable[..., Any]:
    class Decision(TenantView):
        @extend_schema(
            operation_id=action.__name__,
            description=description,
            tags=["sweeps"],
            request=DecisionSerializer,
            responses=SweepSerializer,
        )
        def post(self, request: Request, tenant: str, id: UUID) -> Response:
            return shown(action(self.access, id, self.body(DecisionSerializer)["reason"]))

    return Decision.as_view()


routes = [
    path("sweeps", Sweeps.as_view()),
    path("sweeps/<uuid:id>", OneSweep.as_view()),
    path("sweeps/<uuid:id>/trials", Trials.as_view()),
    path("sweeps/<uuid:id>/curves", Curves.as_view()),
    path("sweeps/<uuid:id>/cancel", Cancel.as_view()),
    path("sweeps/<uuid:id>/rerun", Rerun.as_view()),
    path("sweeps/<uuid:id>/approve", decision(actions.approve_sweep, "Lets all of a held sweep run.")),
    path("sweeps/<uuid:id>/reject", decision(actions.reject_sweep, "Ends a sweep that a rule holds.")),
]
