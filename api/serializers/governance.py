from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from rest_framework import serializers

from api.serializers.common import Input
from jobsvc.jobs.models.usage import Outcome
from jobsvc.jobs.usage.reports import CHOICES, DEFAULT_DAYS, DEFAULT_GROUPS
from jobsvc.tenants.models import POLICY_FIELDS, ApprovalRule, AuditEntry, Cluster, Role, Tenant


class PolicySerializer(Input, serializers.ModelSerializer[Tenant]):
    class Meta:
        model = Tenant
        fields = POLICY_FIELDS
        extra_kwargs = {name: {"required": False} for name in POLICY_FIELDS}


class ApprovalRuleSerializer(Input, serializers.ModelSerializer[ApprovalRule]):
    class Meta:
        model = ApprovalRule
        fields = ["name", "gpus_above", "run_seconds_above", "priority_above", "kinds"]


class ApprovalRulesSerializer(Input):
    rules = serializers.ListField(child=ApprovalRuleSerializer(), max_length=100)


class ClusterSerializer(serializers.ModelSerializer[Cluster]):
    served = serializers.ListField(child=serializers.CharField(), help_text="The job kinds that it has.")
    example_image = serializers.SerializerMethodField(help_text="A busybox that it can run, if one is set.")

    class Meta:
        model = Cluster
        fields = [
            *("name", "is_default", "backend", "gang_scheduler", "scheduler_name", "default_queue", "served"),
            *("open_taints", "polled_at", "unreachable_since", "last_error", "example_image"),
            *("paused_at", "pause_message"),
        ]

    def get_example_image(self, cluster: Cluster) -> str:
        return str(settings.EXAMPLE_IMAGE)


class NewUserSerializer(Input):
    username = serializers.CharField()
    email = serializers.CharField(required=False)
    password = serializers.CharField(
        required=False,
        trim_whitespace=False,
        max_length=1000,
        help_text="Without one, only OIDC signs them in.",
    )
    oidc_subject = serializers.CharField(required=False, help_text="Their `sub` at the OIDC provider.")


class UserSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields = ["username", "email"]


class TenantRoleSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="tenant.name")
    role = serializers.ChoiceField(Role.choices)


class OwnTokenSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    expires_at = serializers.DateTimeField(allow_null=True)


class MeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="caller.name", help_text="As in a job's `owner`.")
    username = serializers.CharField(
        source="caller.user.username", help_text="For a service token, its maker."
    )
    platform_admin = serializers.BooleanField(source="caller.is_platform_admin")
    token = OwnTokenSerializer(source="caller.token")
    tenants = TenantRoleSerializer(many=True)


class AuditQuery(serializers.Serializer[Any]):
    action = serializers.CharField(required=False, help_text="Such as `job.approve`, `job` or `approve`.")
    user = serializers.CharField(required=False, help_text="Also finds what their service tokens did.")
    token = serializers.CharField(required=False, help_text="A service token's name, or any token's id.")
    subject = serializers.CharField(required=False, help_text="A name, or the id of a job, token or webhook.")
    after = serializers.DateTimeField(required=False)
    since = serializers.DateField(required=False, help_text="The first day, in UTC.")
    until = serializers.DateField(required=False, help_text="The last day, in UTC.")


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    tenant = serializers.CharField(source="tenant.name", allow_null=True)
    detail = serializers.DictField()

    class Meta:
        model = AuditEntry
        fields = ["id", "at", "tenant", "actor", "user", "via", "action", "subject", "detail"]


class UsageQuery(serializers.Serializer[Any]):
    since = serializers.DateField(
        default=None, help_text=f"In UTC. By default, the range is {DEFAULT_DAYS} days."
    )
    until = serializers.DateField(default=None, help_text="Included. Today by default.")
    group_by = serializers.CharField(
        default=",".join(DEFAULT_GROUPS), help_text=f"Any of {CHOICES}, with commas between."
    )
    format = serializers.ChoiceField(["json", "csv"], required=False, help_text="Or send `Accept: text/csv`.")


class UsageRowSerializer(serializers.Serializer[Any]):
    month = serializers.CharField(required=False, help_text="Such as 2026-01.")
    day = serializers.DateField(required=False)
    tenant = serializers.CharField(required=False)
    cluster = serializers.CharField(
        required=False, help_text="Null if the cluster has been deleted.", allow_null=True
    )
    user = serializers.CharField(required=False)
    kind = serializers.CharField(required=False)
    job = serializers.CharField(required=False, help_text="Its name.")
    job_id = serializers.UUIDField(required=False)
    accelerator = serializers.CharField(required=False, help_text="Empty for pods that have none.")
    outcome = serializers.ChoiceField(Outcome.choices, required=False)
    label = serializers.CharField(required=False, allow_null=True)  # type: ignore[assignment]
    gpu_hours = serializers.FloatField()
    cpu_hours = serializers.FloatField()
    memory_gib_hours = serializers.FloatField()
    cost = serializers.FloatField(required=False, help_text="Once a cluster has prices.")

    def to_representation(self, row: dict[str, Any]) -> dict[str, Any]:
        # A field that may be null would otherwise appear in reports that are not grouped by it.
        return {name: value for name, value in super().to_representation(row).items() if name in row}


class UsageSerializer(serializers.Serializer[Any]):
    since = serializers.DateField()
    until = serializers.DateField()
    results = UsageRowSerializer(source="rows", many=True)
