from rest_framework import serializers

from api.serializers.common import Input
from jobsvc.jobs.admission.totals import quota_in_use
from jobsvc.specs.resources import format_resources
from jobsvc.tenants.models import Membership, Role, Tenant, Token
from jobsvc.tenants.quota import JOBS
from jobsvc.tenants.tokens import DEFAULT_DAYS, MAX_DAYS

QUOTA_HELP = 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu": "4", "jobs": 10}.'
BORROWING_HELP = 'The most that it may hold with what preemptible jobs borrow: {"nvidia.com/gpu": "8"}.'


class TenantSummarySerializer(serializers.ModelSerializer[Tenant]):
    cluster = serializers.CharField(source="placement.cluster.name")
    namespace = serializers.CharField(source="placement.namespace")
    quota = serializers.DictField(source="placement.quota", help_text=QUOTA_HELP)
    borrow_up_to = serializers.DictField(source="placement.borrow_up_to", help_text=BORROWING_HELP)

    class Meta:
        model = Tenant
        fields = ["name", "cluster", "namespace", "quota", "borrow_up_to", "created_at", "archived_at"]


class TenantSerializer(TenantSummarySerializer):
    role = serializers.SerializerMethodField(help_text="The caller's.")
    in_use = serializers.SerializerMethodField(help_text="What the tenant's active jobs hold.")

    class Meta(TenantSummarySerializer.Meta):
        fields = [*TenantSummarySerializer.Meta.fields, "role", "in_use"]

    def get_role(self, tenant: Tenant) -> str:
        return str(self.context["role"])

    def get_in_use(self, tenant: Tenant) -> dict[str, str | int]:
        used = quota_in_use(tenant)
        jobs = int(used.pop(JOBS, 0))
        return {**format_resources(used), JOBS: jobs}


class NewTenantSerializer(Input):
    name = serializers.CharField()
    quota = serializers.DictField(required=False, allow_null=True, help_text=QUOTA_HELP)
    borrow_up_to = serializers.DictField(required=False, allow_null=True, help_text=BORROWING_HELP)
    cluster = serializers.CharField(required=False, help_text="The default cluster unless given.")
    namespace = serializers.CharField(required=False, help_text="An existing one; otherwise one is created.")


class TenantChangeSerializer(Input):
    quota = serializers.DictField(required=False, help_text=f"Replaces the whole quota. {QUOTA_HELP}")
    borrow_up_to = serializers.DictField(required=False, help_text=BORROWING_HELP)
    namespace = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="Corrects one that could never be set up. Blank: one is created.",
    )


class MemberSerializer(serializers.ModelSerializer[Membership]):
    username = serializers.CharField(source="user.username")
    role = serializers.ChoiceField(Role.choices)

    class Meta:
        model = Membership
        fields = ["username", "role"]


class RoleSerializer(Input):
    role = serializers.ChoiceField(Role.choices)


class NewPersonalTokenSerializer(Input):
    name = serializers.CharField(max_length=100)
    expires_in_days = serializers.IntegerField(default=DEFAULT_DAYS, min_value=1, max_value=MAX_DAYS)


class NewServiceTokenSerializer(NewPersonalTokenSerializer, RoleSerializer):
    pass


class TokenSerializer(serializers.ModelSerializer[Token]):
    made_by = serializers.CharField(source="user.username")

    class Meta:
        model = Token
        fields = ["id", "name", "role", "made_by", "created_at", "expires_at", "last_used_at", "revoked_at"]


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.SerializerMethodField(help_text="Shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = ["token", *TokenSerializer.Meta.fields]

    def get_token(self, token: Token) -> str:
        return str(self.context["secret"])
