from uuid import UUID

from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from api.serializers.jobs import AttemptQuery
from api.views.base import JobView
from jobsvc.jobs.logs.reading import LogQuery, read_log


class LogQuerySerializer(AttemptQuery):
    pod = serializers.CharField(default="", allow_blank=True, help_text="The lead pod by default.")
    container = serializers.CharField(default="", allow_blank=True, help_text="The main one by default.")
    tail = serializers.IntegerField(default=None, min_value=0, help_text="Only this many of the last lines.")
    follow = serializers.BooleanField(default=False, help_text="Keep sending until there will be no more.")
    timestamps = serializers.BooleanField(default=False, help_text="Begin each line with its time.")


@extend_schema(tags=["jobs"])
class Log(JobView):
    @extend_schema(
        operation_id="get_log",
        parameters=[LogQuerySerializer],
        responses={(200, "text/plain"): OpenApiTypes.STR},
    )
    def get(self, request: Request, tenant: str, id: UUID) -> HttpResponseBase:
        """One container's log, whether or not its pod still exists."""
        log = read_log(self.job, LogQuery(**self.query(LogQuerySerializer)))
        return StreamingHttpResponse(log, content_type="text/plain; charset=utf-8")
