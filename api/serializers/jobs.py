from typing import Any

from rest_framework import serializers

from api.serializers.common import FindingSerializer, Input
from jobsvc.jobs.models import Event, Job
from jobsvc.specs.status.pods import Pod


class JobSummarySerializer(serializers.ModelSerializer[Job]):
    """A job without its large fields."""

    tenant = serializers.CharField(source="tenant.name")
    namespace = serializers.CharField(source="tenant.namespace")
    resources = serializers.DictField(child=serializers.CharField())
    labels = serializers.DictField(child=serializers.CharField(allow_blank=True))
    reason = serializers.SerializerMethodField(help_text="A stable code.")
    message = serializers.SerializerMethodField()
    queue_position = serializers.SerializerMethodField()

    class Meta:
        model = Job
        fields = [
            *("id", "name", "kind", "tenant", "namespace", "owner"),
            *("state", "reason", "message", "queue_position", "backend", "attempt"),
            *("resources", "labels", "priority", "depends_on"),
            *("created_at", "started_at", "deadline_at", "finished_at"),
        ]

    def get_reason(self, job: Job) -> str:
        return str(self.context["standings"][job.id].reason)

    def get_message(self, job: Job) -> str:
        return str(self.context["standings"][job.id].message)

    def get_queue_position(self, job: Job) -> int | None:
        position: int | None = self.context["standings"][job.id].queue_position
        return position


class JobSerializer(JobSummarySerializer):
    manifest = serializers.DictField(source="spec.manifest", help_text="After conversion and defaulting.")
    submitted = serializers.CharField(source="spec.source", help_text="The text as it was sent.")
    changes = FindingSerializer(source="spec.changes", many=True)
    warnings = FindingSerializer(source="spec.warnings", many=True)

    class Meta(JobSummarySerializer.Meta):
        fields = [*JobSummarySerializer.Meta.fields, "warnings", "changes", "manifest", "submitted"]


class DryRunSerializer(JobSerializer):
    objects = serializers.SerializerMethodField(help_text="What would be created in the cluster.")

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "objects"]

    def get_objects(self, job: Job) -> list[dict[str, Any]]:
        return list(self.context["objects"][job.id])


class SubmitQuery(serializers.Serializer[Any]):
    dry_run = serializers.BooleanField(
        default=False, help_text="Check and render the job, and store nothing."
    )


class AttemptQuery(serializers.Serializer[Any]):
    attempt = serializers.IntegerField(
        default=None, min_value=1, max_value=2**31 - 1, help_text="The latest by default."
    )


class DecisionSerializer(Input):
    reason = serializers.CharField(default="", allow_blank=True, max_length=1000)


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["at", "attempt", "state", "reason", "message", "actor"]


class ContainerSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    init = serializers.BooleanField()
    restarts = serializers.IntegerField()
    waiting_reason = serializers.CharField(allow_blank=True)
    exit_code = serializers.IntegerField(source="run.exit_code", allow_null=True)
    reason = serializers.CharField(source="run.reason", allow_null=True, allow_blank=True)


class PodSerializer(serializers.Serializer[Pod]):
    name = serializers.CharField()
    role = serializers.CharField()
    phase = serializers.CharField(help_text="As last seen, for a pod that is gone.")
    node = serializers.CharField(allow_blank=True)
    ready = serializers.BooleanField()
    restarts = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    gone_at = serializers.DateTimeField(allow_null=True)
    containers = ContainerSerializer(many=True)
