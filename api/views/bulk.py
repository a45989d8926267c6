from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.common import Input
from api.serializers.jobs import JobSummarySerializer, show_jobs
from api.views.base import TenantView
from jobsvc.jobs.bulk import Refused, act_on_ids, act_on_selected
from jobsvc.jobs.submitting import MAX_BULK_JOBS


class ChosenJobsSerializer(Input):
    ids = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=MAX_BULK_JOBS)
    selector = serializers.CharField(
        required=False, max_length=2000, help_text="Labels, as in `team=vision,run`, which must all match."
    )

    def validate(self, chosen: dict[str, Any]) -> dict[str, Any]:
        if len(chosen) != 1:
            raise serializers.ValidationError({"ids": "Give either ids or selector."}, "required")
        return chosen


class RefusedSerializer(serializers.Serializer[Refused]):
    id = serializers.UUIDField()
    name = serializers.CharField(allow_blank=True)
    code = serializers.CharField()
    message = serializers.CharField()


class OutcomeSerializer(serializers.Serializer[Any]):
    results = JobSummarySerializer(many=True, help_text="The jobs that were changed.")
    next = serializers.URLField(allow_null=True)
    refused = RefusedSerializer(many=True)


def act_on_many(action: str) -> Callable[..., Any]:
    class Many(TenantView):
        @extend_schema(
            operation_id=f"{action}_jobs",
            description=f"As `{action}` for each job. One refusal does not stop the rest, and a selector "
            "passes over the jobs whose state does not allow it.",
            tags=["jobs"],
            request=ChosenJobsSerializer,
            responses=OutcomeSerializer,
        )
        def post(self, request: Request, tenant: str) -> Response:
            chosen = self.body(ChosenJobsSerializer)
            if "ids" in chosen:
                outcome = act_on_ids(self.access, action, chosen["ids"])
            else:
                outcome = act_on_selected(self.access, action, chosen["selector"])
            results = show_jobs(JobSummarySerializer, self.access.tenant, outcome.changed)
            return Response({"results": results, "next": None, "refused": list(map(vars, outcome.refused))})

    return Many.as_view()
