from typing import Any

from django.contrib.auth.models import User
from rest_framework import serializers

from api.serializers.common import Input
from api.serializers.governance import ApprovalRuleSerializer, ClusterSerializer, PolicySerializer
from api.serializers.sharing import PlacementChangeSerializer
from api.serializers.tenants import TokenSerializer
from jobsvc.tenants.models import Cluster, Role

CLUSTER_SETTINGS = [field.name for field in Cluster._meta.fields if field.editable and not field.primary_key]


class ClusterSettingsSerializer(Input, serializers.ModelSerializer[Cluster]):
    capacity = serializers.DictField(required=False, help_text="In place of what its nodes have.")

    class Meta:
        model = Cluster
        fields = CLUSTER_SETTINGS
        # The service decides both, as only the database can.
        extra_kwargs = {"name": {"validators": [], "required": False}, "is_default": {"validators": []}}


class ClusterDetailSerializer(ClusterSerializer):
    capacity = serializers.DictField()
    node_capacity = serializers.DictField()

    class Meta(ClusterSerializer.Meta):
        fields = list(dict.fromkeys([*ClusterSerializer.Meta.fields, *CLUSTER_SETTINGS, "node_capacity"]))


class PauseSerializer(Input):
    message = serializers.CharField(
        default="", allow_blank=True, max_length=500, help_text="Shown on each job that waits."
    )


class DrainSerializer(PauseSerializer):
    how = serializers.ChoiceField(["move", "suspend"], default="move")


class AffectedJobSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    tenant = serializers.CharField(source="tenant.name")
    name = serializers.CharField()


class CheckSerializer(serializers.Serializer[Any]):
    message = serializers.CharField()


class UserDetailSerializer(serializers.ModelSerializer[User]):
    active = serializers.BooleanField(source="is_active")
    platform_admin = serializers.BooleanField(source="is_superuser")
    tenants = serializers.SerializerMethodField(help_text="Their role in each.")

    class Meta:
        model = User
        fields = ["username", "email", "active", "platform_admin", "tenants", "last_login"]

    def get_tenants(self, user: User) -> dict[str, str]:
        return {each.tenant.name: each.role for each in user.memberships.all()}


class UserChangeSerializer(Input):
    email = serializers.CharField(required=False, allow_blank=True)
    active = serializers.BooleanField(source="is_active", required=False)
    platform_admin = serializers.BooleanField(source="is_superuser", required=False)
    password = serializers.CharField(required=False, allow_null=True, trim_whitespace=False, max_length=1000)


class OffboardSerializer(Input):
    cancel_running = serializers.BooleanField(default=False, help_text="Otherwise those jobs run on.")


class EffectSerializer(serializers.Serializer[Any]):
    action = serializers.CharField(help_text="As in the audit record, or `job.keep` for one that runs on.")
    tenant = serializers.CharField(allow_null=True)
    subject = serializers.CharField()
    description = serializers.CharField(help_text="In words.")


class AnyTokenSerializer(TokenSerializer):
    tenant = serializers.CharField(
        source="tenant.name", allow_null=True, help_text="Null for a personal one."
    )

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "tenant"]


class TokenQuery(serializers.Serializer[Any]):
    user = serializers.CharField(required=False, help_text="Only those that this person made.")
    tenant = serializers.CharField(required=False)


class ClusterQuery(serializers.Serializer[Any]):
    cluster = serializers.CharField(required=False, help_text="Only jobs that were last admitted there.")


class DryRunQuery(Input):
    """Strict, or a misspelt `dry_run` would do it."""

    dry_run = serializers.BooleanField(default=False, help_text="Say what would be done, and do nothing.")


class DeclaredPlacementSerializer(PlacementChangeSerializer):
    cluster = serializers.CharField()


class TenantSettingsSerializer(Input):
    name = serializers.CharField()
    clusters = serializers.ListField(child=DeclaredPlacementSerializer(), required=False, max_length=100)
    members = serializers.DictField(
        child=serializers.ChoiceField(Role.choices),
        required=False,
        help_text="All of them, with their roles.",
    )
    approval_rules = serializers.ListField(child=ApprovalRuleSerializer(), required=False, max_length=100)
    policy = PolicySerializer(required=False)


class SettingChangeSerializer(serializers.Serializer[Any]):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)
