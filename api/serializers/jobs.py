from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from api.serializers.common import FindingSerializer, Input
from api.serializers.metrics import MetricValue
from jobsvc.jobs.actions import MAX_COMMENT_LENGTH
from jobsvc.jobs.admission.position import explain_jobs
from jobsvc.jobs.models import Failure, Job
from jobsvc.jobs.queries import find_failure
from jobsvc.jobs.states import State
from jobsvc.jobs.timeline import Entry, Source
from jobsvc.metrics.queries import latest_values
from jobsvc.specs.findings import Json
from jobsvc.specs.schemas import INT32_MAX
from jobsvc.specs.status.pods import Pod
from jobsvc.tenants.models import Tenant


class JobSummarySerializer(serializers.ModelSerializer[Job]):
    """A job without its large fields."""

    tenant = serializers.CharField(source="tenant.name")
    namespace = serializers.CharField(source="place.namespace")
    resources = serializers.DictField(child=serializers.CharField())
    labels = serializers.DictField(child=serializers.CharField(allow_blank=True))
    reason = serializers.CharField(help_text="A stable code.")
    message = serializers.CharField()
    queue_position = serializers.IntegerField(allow_null=True)
    metrics = serializers.DictField(child=MetricValue(), help_text="The latest value of each.")
    cluster = serializers.CharField(source="cluster_name", allow_null=True, help_text="Null until admitted.")
    borrowed = serializers.BooleanField(source="is_borrowing", help_text="It runs beyond its tenant's quota.")

    class Meta:
        model = Job
        fields = [
            *("id", "name", "kind", "tenant", "namespace", "owner"),
            *("state", "reason", "message", "queue_position", "backend", "attempt"),
            *("resources", "labels", "metrics", "priority", "depends_on"),
            *("cluster", "preemptible", "borrowed"),
            *("created_at", "started_at", "deadline_at", "finished_at"),
        ]


class FailureSerializer(serializers.ModelSerializer[Failure]):
    """The pod that failed first. Null unless the job has failed and a pod can be named."""

    exception = serializers.CharField(allow_blank=True, help_text="What the program raised, if anything.")
    last_lines = serializers.ListField(child=serializers.CharField(allow_blank=True))

    class Meta:
        model = Failure
        fields = [
            *("attempt", "pod", "container", "node", "exit_code", "signal"),
            *("exception", "last_lines", "hint", "order_uncertain"),
        ]


class JobSerializer(JobSummarySerializer):
    failure = serializers.SerializerMethodField()
    estimated_start_at = serializers.DateTimeField(allow_null=True, help_text="Null if there is no basis.")
    manifest = serializers.DictField(source="spec.manifest", help_text="After conversion and defaulting.")
    submitted = serializers.CharField(source="spec.source", help_text="The text as it was sent.")
    changes = FindingSerializer(source="spec.changes", many=True)
    warnings = FindingSerializer(source="spec.warnings", many=True)

    class Meta(JobSummarySerializer.Meta):
        fields = [
            *JobSummarySerializer.Meta.fields,
            "failure",
            "estimated_start_at",
            "warnings",
            "changes",
            "manifest",
            "submitted",
        ]

    @extend_schema_field(FailureSerializer(allow_null=True))
    def get_failure(self, job: Job) -> dict[str, Any] | None:
        failure = find_failure(job)
        return FailureSerializer(failure).data if failure else None


class DryRunSerializer(JobSerializer):
    objects = serializers.ListField(
        child=serializers.DictField(), help_text="What would be created in the cluster."
    )

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "objects"]


class SubmitQuery(Input):
    """Strict, or a misspelt `dry_run` would submit the job."""

    dry_run = serializers.BooleanField(
        default=False, help_text="Check and render the job, and store nothing."
    )


class SortQuery(serializers.Serializer[Any]):
    sort = serializers.CharField(
        default="",
        help_text="A metric: only the jobs that have printed it, lowest first, or with `-` highest.",
    )


class AttemptQuery(serializers.Serializer[Any]):
    attempt = serializers.IntegerField(
        default=None, min_value=1, max_value=INT32_MAX, help_text="The latest by default."
    )


class ResubmissionSerializer(Input):
    changes = serializers.DictField(
        default=dict,
        help_text="Fields of the job's form. A mapping is merged, and null removes a field or a key.",
    )
    config_maps = serializers.ListField(
        child=serializers.DictField(), default=list, help_text="To add, or to replace those of their names."
    )


class JobChangeSerializer(Input):
    priority = serializers.IntegerField(
        help_text="Among the tenant's waiting jobs, a higher one starts first."
    )


class DecisionSerializer(Input):
    reason = serializers.CharField(default="", allow_blank=True, max_length=MAX_COMMENT_LENGTH)


class EventSerializer(serializers.Serializer[Entry]):
    at = serializers.DateTimeField()
    attempt = serializers.IntegerField()
    state = serializers.ChoiceField(State.choices, help_text="The job's state after the event.")
    reason = serializers.CharField(help_text="One of the service's codes, or the cluster's own word.")
    message = serializers.CharField(allow_blank=True)
    actor = serializers.CharField(allow_blank=True)
    source = serializers.ChoiceField([source.value for source in Source])  # type: ignore[assignment]
    object = serializers.CharField(allow_blank=True, help_text="For the cluster's events: `Pod/NAME`.")
    warning = serializers.BooleanField(help_text="The cluster marked it as a warning.")
    count = serializers.IntegerField(help_text="How often it happened, from `at` to `last_at`.")
    last_at = serializers.DateTimeField()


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
    stopped = serializers.BooleanField(
        help_text="The service ended it with its job: it did not fail by itself."
    )
    restarts = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    gone_at = serializers.DateTimeField(allow_null=True)
    wrote_at = serializers.SerializerMethodField(help_text="Of its last line that has been copied, if any.")
    containers = ContainerSerializer(many=True)

    @extend_schema_field(serializers.DateTimeField(allow_null=True))
    def get_wrote_at(self, pod: Pod) -> str | None:
        at = self.context["last_writes"].get(pod.uid)
        return serializers.DateTimeField().to_representation(at) if at else None


def show_jobs(serializer: type[JobSummarySerializer], tenant: Tenant, jobs: Sequence[Job]) -> list[Json]:
    found, latest = explain_jobs(tenant, jobs), latest_values(jobs)
    for job in jobs:
        vars(job)["metrics"] = latest[job.id]
    return [_shared(serializer).to_representation(job) | vars(found[job.id]) for job in jobs]


def show_estimate(start: datetime | None) -> Json:
    return {"estimated_start_at": start and serializers.DateTimeField().to_representation(start)}


@cache
def _shared(serializer: type[JobSummarySerializer]) -> JobSummarySerializer:
    """Making a serializer's fields takes longer than storing a job."""
    return serializer()
