from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.jobs import AttemptQuery
from api.views.base import JobView, results_of
from jobsvc.jobs.logs.choosing import LogQuery, list_logs
from jobsvc.jobs.logs.http import log_response
from jobsvc.specs.schemas import INT32_MAX


class LogQuerySerializer(AttemptQuery):
    pod = serializers.CharField(default="", allow_blank=True, help_text="The lead pod by default.")
    container = serializers.CharField(default="", allow_blank=True, help_text="The main one by default.")
    run = serializers.IntegerField(
        default=None,
        min_value=1,
        max_value=INT32_MAX,
        help_text="Counts restarts and replaced pods from 1; the latest by default.",
    )
    previous = serializers.BooleanField(default=False, help_text="The run before the latest.")
    tail = serializers.IntegerField(
        default=None, min_value=0, max_value=INT32_MAX, help_text="Only this many of the last lines."
    )
    follow = serializers.BooleanField(default=False, help_text="Keep sending until there will be no more.")
    timestamps = serializers.BooleanField(default=False, help_text="Begin each line with its time.")
    after = serializers.CharField(
        default="", allow_blank=True, help_text="Resume after the line with this time. Overrides `tail`."
    )
    heartbeat = serializers.BooleanField(
        default=False, help_text="With `follow` and `timestamps`: send an empty line when the job is quiet."
    )


class EveryAttemptQuery(serializers.Serializer[Any]):
    attempt = serializers.IntegerField(
        default=None, min_value=1, max_value=INT32_MAX, help_text="Every attempt by default."
    )


class RunSerializer(serializers.Serializer[Any]):
    attempt = serializers.IntegerField()
    pod = serializers.CharField()
    container = serializers.CharField()
    run = serializers.IntegerField()
    exit_code = serializers.IntegerField(allow_null=True)
    stored_bytes = serializers.IntegerField(help_text="With timestamps, before compression.")
    complete = serializers.BooleanField(help_text="The stored copy reaches the run's end.")


@extend_schema(tags=["jobs"])
class Log(JobView):
    @extend_schema(
        operation_id="get_log",
        parameters=[LogQuerySerializer],
        responses={(200, "text/plain"): OpenApiTypes.STR},
    )
    def get(self, request: Request, tenant: str, id: UUID) -> HttpResponseBase:
        """One container's log, whether or not its pod still exists."""
        return log_response(request, self.job, LogQuery(**self.query(LogQuerySerializer)), self.access)


@extend_schema(tags=["jobs"])
class Runs(JobView):
    @extend_schema(
        operation_id="list_logs", parameters=[EveryAttemptQuery], responses=results_of(RunSerializer)
    )
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The logs that there are: one for each run of each container."""
        return self.listing(RunSerializer, list_logs(self.job, self.query(EveryAttemptQuery)["attempt"]))
