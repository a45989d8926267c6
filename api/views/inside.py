from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from websockets.utils import accept_key

from api.views.base import JobView
from jobsvc.jobs.inside.entering import enter
from jobsvc.jobs.inside.sessions import Session, Start
from jobsvc.tenants.errors import InvalidError

UPGRADED = {101: OpenApiResponse(description="The connection is now a WebSocket.")}


class ContainerQuery(serializers.Serializer[Any]):
    pod = serializers.CharField(
        default="", allow_blank=True, help_text="Such as worker-0. The lead by default."
    )
    container = serializers.CharField(default="", allow_blank=True, help_text="The main one by default.")


class SessionView(JobView):
    def upgrade(self, start: Callable[[Session, Any], Start]) -> StreamingHttpResponse:
        query, request = self.query(ContainerQuery), self.request
        session = Session(
            self.access, self.job, enter(self.access, self.job, query["pod"], query["container"])
        )
        key, connection = request.headers.get("Sec-WebSocket-Key"), request.META.get("gunicorn.socket")
        if not (key and connection and request.headers.get("Upgrade", "").lower() == "websocket"):
            message = "Open this route as a WebSocket. A proxy in front of the service must pass that on."
            raise InvalidError.at("Upgrade", "websocket_required", message)
        serving = session.serve(connection, partial(start, session))
        next(serving)
        headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept_key(key)}
        return StreamingHttpResponse(serving, status=101, headers=headers)


@extend_schema(tags=["jobs"])
class Exec(SessionView):
    @extend_schema(operation_id="exec_in_job", parameters=[ContainerQuery], responses=UPGRADED)
    def get(self, request: Request, tenant: str, id: UUID) -> StreamingHttpResponse:
        """A WebSocket that runs one command in a container. For the job's owner and the tenant's admins."""
        return self.upgrade(Session.command)


@extend_schema(tags=["jobs"])
class PortForward(SessionView):
    @extend_schema(operation_id="forward_port", parameters=[ContainerQuery], responses=UPGRADED)
    def get(self, request: Request, tenant: str, id: UUID) -> StreamingHttpResponse:
        """A WebSocket for one connection to a pod's port. For the job's owner and the tenant's admins."""
        return self.upgrade(Session.port)
