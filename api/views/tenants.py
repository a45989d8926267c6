from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.tenants import (
    MemberSerializer,
    NewTenantSerializer,
    RoleSerializer,
    TenantChangeSerializer,
    TenantSerializer,
    TenantSummarySerializer,
)
from api.views.base import TenantView, View, results_of
from jobsvc.tenants.access import visible_tenants
from jobsvc.tenants.members import members_of, remove_member, set_member
from jobsvc.tenants.models import Role
from jobsvc.tenants.placements import set_placement
from jobsvc.tenants.provisioning import correct_namespace, create_tenant


@extend_schema(tags=["tenants"])
class Tenants(View):
    @extend_schema(operation_id="list_tenants", responses=results_of(TenantSummarySerializer))
    def get(self, request: Request) -> Response:
        """The tenants that the caller belongs to."""
        return self.listing(TenantSummarySerializer, visible_tenants(self.caller))

    @extend_schema(
        operation_id="create_tenant", request=NewTenantSerializer, responses={201: TenantSerializer}
    )
    def post(self, request: Request) -> Response:
        """For platform admins."""
        tenant = create_tenant(self.caller, **self.body(NewTenantSerializer))
        return Response(TenantSerializer(tenant, context={"role": Role.ADMIN}).data, 201)


@extend_schema(tags=["tenants"])
class OneTenant(TenantView):
    @extend_schema(operation_id="get_tenant", responses=TenantSerializer)
    def get(self, request: Request, tenant: str) -> Response:
        """The tenant, its quota and how much of that is in use."""
        return Response(TenantSerializer(self.access.tenant, context={"role": self.access.role}).data)

    @extend_schema(operation_id="change_tenant", request=TenantChangeSerializer, responses=TenantSerializer)
    def patch(self, request: Request, tenant: str) -> Response:
        """For platform admins."""
        changes = self.body(TenantChangeSerializer)
        with transaction.atomic():
            if "namespace" in changes:
                correct_namespace(self.access, changes["namespace"])
            if limits := {name: changes[name] for name in ("quota", "borrow_up_to") if name in changes}:
                set_placement(self.access, self.access.tenant.placement.cluster.name, **limits)
        return self.get(request, tenant)


@extend_schema(tags=["members"])
class Members(TenantView):
    @extend_schema(operation_id="list_members", responses=results_of(MemberSerializer))
    def get(self, request: Request, tenant: str) -> Response:
        """For the tenant's admins."""
        return self.listing(MemberSerializer, members_of(self.access))


@extend_schema(tags=["members"])
class OneMember(TenantView):
    @extend_schema(operation_id="set_member", request=RoleSerializer, responses=MemberSerializer)
    def put(self, request: Request, tenant: str, username: str) -> Response:
        """Adds a user to the tenant, or changes their role."""
        membership = set_member(self.access, username, self.body(RoleSerializer)["role"])
        return Response(MemberSerializer(membership).data)

    @extend_schema(operation_id="remove_member", responses={204: None})
    def delete(self, request: Request, tenant: str, username: str) -> Response:
        """Ends their access at once, with their service tokens, webhooks and waiting jobs here."""
        remove_member(self.access, username)
        return Response(status=204)
