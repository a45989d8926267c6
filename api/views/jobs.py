from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import orjson
from django_filters.utils import translate_validation
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.parsers import read_jobs
from api.serializers.jobs import (
    AttemptQuery,
    DecisionSerializer,
    DryRunSerializer,
    EventSerializer,
    JobChangeSerializer,
    JobSerializer,
    JobSummarySerializer,
    PodSerializer,
    ResubmissionSerializer,
    SortQuery,
    SubmitQuery,
    show_estimate,
    show_jobs,
)
from api.views.base import IDEMPOTENCY_KEY, JobView, PageQuery, TenantView, results_of
from jobsvc.jobs import actions
from jobsvc.jobs.admission.estimates import estimate_start
from jobsvc.jobs.logs.writing import last_writes
from jobsvc.jobs.models import Job
from jobsvc.jobs.priority import set_priority
from jobsvc.jobs.queries import JobFilter, find_attempt, shown_pods, visible_jobs
from jobsvc.jobs.submitting import dry_run, submit_job, submit_jobs
from jobsvc.jobs.timeline import timeline
from jobsvc.metrics.queries import sorted_by_metric
from jobsvc.specs.reading import MAX_BYTES
from jobsvc.tenants.access import Access

MANIFEST = {"application/yaml": OpenApiTypes.STR, "application/json": OpenApiTypes.ANY}
FILTERS = [
    OpenApiParameter(name, str, description=entry.extra.get("help_text", ""))
    for name, entry in JobFilter.base_filters.items()
]


def show(access: Access, jobs: Sequence[Job]) -> Any:
    return show_jobs(JobSerializer, access.tenant, jobs)


def show_dry_run(access: Access, text: str, *, bulk: bool) -> Any:
    previews = dry_run(access, text, bulk=bulk)
    shown = show(access, [job for job, _ in previews])
    return [
        job | {"objects": list(map(orjson.Fragment, objects))}
        for job, (_, objects) in zip(shown, previews, strict=True)
    ]


def created(access: Access, job: Job) -> Response:
    location = f"/api/v1/tenants/{access.tenant.name}/jobs/{job.id}"
    return Response(show(access, [job])[0], 201, headers={"Location": location})


def idempotency_key(request: Request) -> str:
    return request.headers.get(IDEMPOTENCY_KEY.name, "")


class SubmitView(TenantView):
    @property
    def is_dry_run(self) -> bool:
        return bool(self.request.query_params and self.query(SubmitQuery)["dry_run"])


@extend_schema(tags=["jobs"])
class Jobs(SubmitView):
    @extend_schema(
        operation_id="list_jobs",
        parameters=[*FILTERS, SortQuery, PageQuery],
        responses=results_of(JobSummarySerializer),
    )
    def get(self, request: Request, tenant: str) -> Response:
        """The tenant's jobs, newest first."""
        filters = JobFilter(request.query_params, visible_jobs(self.access))
        if not filters.is_valid():
            raise translate_validation(filters.errors)
        if sort := self.query(SortQuery)["sort"]:
            jobs, next_url = self.page(sorted_by_metric(filters.qs, sort))
        else:
            jobs, next_url = self.page(filters.qs, "-created_at", "-id")
        return Response(
            {"results": show_jobs(JobSummarySerializer, self.access.tenant, jobs), "next": next_url}
        )

    @extend_schema(
        operation_id="submit_job",
        request=MANIFEST,
        parameters=[SubmitQuery, IDEMPOTENCY_KEY],
        responses={201: JobSerializer, 200: DryRunSerializer},
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Submits a manifest or a short form, with any ConfigMaps that it refers to."""
        text = read_jobs(request, tenant)
        if self.is_dry_run:
            return Response(show_dry_run(self.access, text, bulk=False)[0])
        return created(self.access, submit_job(self.access, text, idempotency_key=idempotency_key(request)))


@extend_schema(tags=["jobs"])
class Bulk(SubmitView):
    @extend_schema(
        operation_id="submit_jobs",
        request=MANIFEST,
        parameters=[SubmitQuery, IDEMPOTENCY_KEY],
        responses={201: results_of(JobSerializer), 200: results_of(DryRunSerializer)},
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Submits a JSON array or multi-document YAML: all of the jobs, or none."""
        text = read_jobs(request, tenant, MAX_BYTES)
        if self.is_dry_run:
            return Response({"results": show_dry_run(self.access, text, bulk=True), "next": None})
        jobs = submit_jobs(self.access, text, idempotency_key=idempotency_key(request))
        return Response({"results": show(self.access, jobs), "next": None}, 201)


@extend_schema(tags=["jobs"])
class OneJob(JobView):
    @extend_schema(operation_id="get_job", responses=JobSerializer)
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The job, with its manifest."""
        return Response(show(self.access, [self.job])[0] | show_estimate(estimate_start(self.job)))

    @extend_schema(operation_id="change_job", request=JobChangeSerializer, responses=JobSerializer)
    def patch(self, request: Request, tenant: str, id: UUID) -> Response:
        """Changes the priority of a job that waits, under the tenant's policy and approval rules."""
        job = set_priority(self.access, id, self.body(JobChangeSerializer)["priority"])
        return Response(show(self.access, [job])[0])

    @extend_schema(operation_id="delete_job", responses={204: None})
    def delete(self, request: Request, tenant: str, id: UUID) -> Response:
        """Deletes a finished job, with its events, its logs and what it left in the cluster."""
        actions.delete_job(self.access, id)
        return Response(status=204)


def control(action: Callable[[Access, UUID], Job], description: str) -> Callable[..., Any]:
    class Control(TenantView):
        @extend_schema(
            operation_id=action.__name__,
            description=description,
            tags=["jobs"],
            request=None,
            responses=JobSerializer,
        )
        def post(self, request: Request, tenant: str, id: UUID) -> Response:
            return Response(show(self.access, [action(self.access, id)])[0])

    return Control.as_view()


def decision(action: Callable[[Access, UUID, str], Job], description: str) -> Callable[..., Any]:
    class Decision(TenantView):
        @extend_schema(
            operation_id=action.__name__,
            description=description,
            tags=["jobs"],
            request=DecisionSerializer,
            responses=JobSerializer,
        )
        def post(self, request: Request, tenant: str, id: UUID) -> Response:
            job = action(self.access, id, self.body(DecisionSerializer)["reason"])
            return Response(show(self.access, [job])[0])

    return Decision.as_view()


@extend_schema(tags=["jobs"])
class Resubmit(TenantView):
    @extend_schema(
        operation_id="resubmit_job",
        request=ResubmissionSerializer,
        parameters=[IDEMPOTENCY_KEY],
        responses={201: JobSerializer},
    )
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Submits a finished job's text as a new job, under today's policy and approval rules."""
        job = actions.resubmit_job(
            self.access, id, **self.body(ResubmissionSerializer), idempotency_key=idempotency_key(request)
        )
        return created(self.access, job)


@extend_schema(tags=["jobs"])
class Events(JobView):
    @extend_schema(operation_id="list_events", responses=results_of(EventSerializer))
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The job's timeline, oldest first: the service's events and the cluster's."""
        return self.listing(EventSerializer, timeline(self.job))


@extend_schema(tags=["jobs"])
class Pods(JobView):
    @extend_schema(operation_id="list_pods", parameters=[AttemptQuery], responses=results_of(PodSerializer))
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The pods of one attempt, also those that are gone."""
        attempt = find_attempt(self.job, self.query(AttemptQuery)["attempt"])
        return self.listing(PodSerializer, shown_pods(attempt), last_writes=last_writes(attempt))
