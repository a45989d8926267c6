from collections.abc import Callable
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.parsers import read_jobs
from api.serializers.jobs import SubmitQuery
from api.serializers.schedules import (
    NewScheduleSerializer,
    ScheduleRunSerializer,
    ScheduleSerializer,
    ScheduleSummarySerializer,
)
from api.views.base import IDEMPOTENCY_KEY, PageQuery, TenantView, results_of
from api.views.jobs import SubmitView, idempotency_key
from jobsvc.schedules import managing
from jobsvc.schedules.defining import create_schedule, update_schedule
from jobsvc.schedules.models import Schedule
from jobsvc.tenants.access import Access


class ScheduleQuery(serializers.Serializer[Any]):
    name = serializers.CharField(required=False)


@extend_schema(tags=["schedules"])
class Schedules(SubmitView):
    @extend_schema(
        operation_id="list_schedules",
        parameters=[ScheduleQuery, PageQuery],
        responses=results_of(ScheduleSummarySerializer),
    )
    def get(self, request: Request, tenant: str) -> Response:
        """The tenant's schedules, newest first."""
        schedules = managing.schedules_of(self.access).filter(**self.query(ScheduleQuery))
        return self.listing(ScheduleSummarySerializer, *self.page(schedules, "-created_at", "-id"))

    @extend_schema(
        operation_id="create_schedule",
        request=NewScheduleSerializer,
        parameters=[SubmitQuery],
        responses={201: ScheduleSerializer, 200: ScheduleSerializer},
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Has a job or a pipeline submitted at each due time. Sending the same again makes no second one."""
        schedule = create_schedule(self.access, read_jobs(request, tenant), dry_run=self.is_dry_run)
        if self.is_dry_run:
            return Response(ScheduleSerializer(schedule).data)
        location = f"/api/v1/tenants/{tenant}/schedules/{schedule.id}"
        return Response(ScheduleSerializer(schedule).data, 201, headers={"Location": location})


@extend_schema(tags=["schedules"])
class OneSchedule(TenantView):
    @extend_schema(operation_id="get_schedule", responses=ScheduleSerializer)
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The schedule, with the text of its jobs."""
        return Response(ScheduleSerializer(managing.find_schedule(self.access, id)).data)

    @extend_schema(
        operation_id="update_schedule", request=NewScheduleSerializer, responses=ScheduleSerializer
    )
    def put(self, request: Request, tenant: str, id: UUID) -> Response:
        """For its owner: replaces what it runs and when. It keeps its name and its history."""
        return Response(ScheduleSerializer(update_schedule(self.access, id, read_jobs(request, tenant))).data)

    @extend_schema(operation_id="delete_schedule", responses={204: None})
    def delete(self, request: Request, tenant: str, id: UUID) -> Response:
        """Deletes the schedule and its history. Its jobs stay."""
        managing.delete_schedule(self.access, id)
        return Response(status=204)


def control(action: Callable[[Access, UUID], Schedule]) -> Callable[..., Any]:
    class Control(TenantView):
        @extend_schema(
            operation_id=action.__name__,
            description=action.__doc__,
            tags=["schedules"],
            request=None,
            responses=ScheduleSerializer,
        )
        def post(self, request: Request, tenant: str, id: UUID) -> Response:
            return Response(ScheduleSerializer(action(self.access, id)).data)

    return Control.as_view()


pause, resume = control(managing.pause_schedule), control(managing.resume_schedule)


@extend_schema(tags=["schedules"])
class RunNow(TenantView):
    @extend_schema(
        operation_id="run_schedule",
        request=None,
        parameters=[IDEMPOTENCY_KEY],
        responses={201: ScheduleRunSerializer},
    )
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Makes a run now, in the owner's name. The next due time stays as it is."""
        run = managing.run_now(self.access, id, idempotency_key=idempotency_key(request))
        return Response(ScheduleRunSerializer(run).data, 201)


@extend_schema(tags=["schedules"])
class Runs(TenantView):
    @extend_schema(
        operation_id="list_schedule_runs", parameters=[PageQuery], responses=results_of(ScheduleRunSerializer)
    )
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The schedule's history, newest first."""
        runs = managing.runs_of(managing.find_schedule(self.access, id))
        return self.listing(ScheduleRunSerializer, *self.page(runs, "-created_at", "-id"))
