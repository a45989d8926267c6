from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.jobs import JobSerializer, ResubmissionSerializer
from api.views.base import IDEMPOTENCY_KEY, JobView, TenantView, results_of
from api.views.jobs import idempotency_key, show
from jobsvc.jobs.pipelines import Link, links_after, links_before, resubmit_downstream
from jobsvc.jobs.states import State
from jobsvc.specs.dependencies import Condition


class LinkSerializer(serializers.Serializer[Link]):
    id = serializers.UUIDField(source="step.id")
    type = serializers.CharField(source="step.type", help_text="`job` or `sweep`.")
    name = serializers.CharField(source="step.name")
    state = serializers.ChoiceField(State.choices, source="step.state")
    condition = serializers.ChoiceField(
        [each.value for each in Condition], help_text="How the earlier of the two must end."
    )


class PipelineSerializer(serializers.Serializer[Any]):
    before = LinkSerializer(many=True)
    after = LinkSerializer(many=True, help_text="The newest 100.")


@extend_schema(tags=["jobs"])
class Pipeline(JobView):
    @extend_schema(operation_id="get_pipeline", responses=PipelineSerializer)
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """What the job waits for, and the jobs that wait for it."""
        links = {"before": links_before(self.job), "after": links_after(self.access, self.job)}
        return Response(PipelineSerializer(links).data)


@extend_schema(tags=["jobs"])
class ResubmitDownstream(TenantView):
    @extend_schema(
        operation_id="resubmit_downstream",
        request=ResubmissionSerializer,
        parameters=[IDEMPOTENCY_KEY],
        responses={201: results_of(JobSerializer)},
    )
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Resubmits a finished job and its owner's jobs that come after it: all of them, or none.

        The changes are to the first alone.
        """
        jobs = resubmit_downstream(
            self.access, id, **self.body(ResubmissionSerializer), idempotency_key=idempotency_key(request)
        )
        return Response({"results": show(self.access, jobs), "next": None}, 201)
