from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.governance import (
    ApprovalRulesSerializer,
    MeSerializer,
    PolicySerializer,
)
from api.views.base import TenantView, View
from jobsvc.tenants.access import all_access
from jobsvc.tenants.policy import set_approval_rules, set_policy


@extend_schema(tags=["policy"])
class TenantPolicy(TenantView):
    @extend_schema(operation_id="get_policy", responses=PolicySerializer)
    def get(self, request: Request, tenant: str) -> Response:
        """What the tenant's jobs may do."""
        return Response(PolicySerializer(self.access.tenant).data)

    @extend_schema(operation_id="change_policy", request=PolicySerializer, responses=PolicySerializer)
    def patch(self, request: Request, tenant: str) -> Response:
        """For platform admins. Fields that are left out keep their values."""
        return Response(PolicySerializer(set_policy(self.access, self.body(PolicySerializer))).data)


@extend_schema(tags=["policy"])
class ApprovalRules(TenantView):
    @extend_schema(operation_id="get_approval_rules", responses=ApprovalRulesSerializer)
    def get(self, request: Request, tenant: str) -> Response:
        """A job that meets all the conditions of any one rule waits for approval."""
        return Response(ApprovalRulesSerializer({"rules": self.access.tenant.approval_rules.all()}).data)

    @extend_schema(
        operation_id="set_approval_rules", request=ApprovalRulesSerializer, responses=ApprovalRulesSerializer
    )
    def put(self, request: Request, tenant: str) -> Response:
        """For platform admins. Replaces all the rules."""
        set_approval_rules(self.access, self.body(ApprovalRulesSerializer)["rules"])
        return self.get(request, tenant)


@extend_schema(tags=["tokens"])
class Me(View):
    @extend_schema(operation_id="get_me", responses=MeSerializer)
    def get(self, request: Request) -> Response:
        """Whom the token stands for, and their role in each of their tenants."""
        return Response(MeSerializer({"caller": self.caller, "tenants": all_access(self.caller)}).data)
