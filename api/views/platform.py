from collections import defaultdict
from uuid import UUID

from django.db import transaction
from django_filters.utils import translate_validation
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.governance import NewUserSerializer, UserSerializer
from api.serializers.jobs import JobSummarySerializer, show_jobs
from api.serializers.platform import (
    AffectedJobSerializer,
    AnyTokenSerializer,
    ClusterQuery,
    DryRunQuery,
    EffectSerializer,
    OffboardSerializer,
    SettingChangeSerializer,
    TenantSettingsSerializer,
    TokenQuery,
    UserChangeSerializer,
    UserDetailSerializer,
)
from api.views.base import PageQuery, PlatformView, TenantView, results_of
from api.views.jobs import FILTERS
from jobsvc.jobs.maintenance import archive_tenant, restore_tenant
from jobsvc.jobs.models import Job
from jobsvc.jobs.offboarding import offboard
from jobsvc.jobs.queries import JobFilter, all_jobs
from jobsvc.tenants.access import visible_tenants
from jobsvc.tenants.declaring import apply_settings, settings_of
from jobsvc.tenants.tokens import all_tokens, revoke_token
from jobsvc.tenants.users import all_users, change_user, create_user, find_user, set_password


@extend_schema(tags=["platform"])
class Users(PlatformView):
    @extend_schema(
        operation_id="list_users", parameters=[PageQuery], responses=results_of(UserDetailSerializer)
    )
    def get(self, request: Request) -> Response:
        """For platform admins."""
        return self.listing(UserDetailSerializer, *self.page(all_users(self.caller).order_by("username")))

    @extend_schema(operation_id="create_user", request=NewUserSerializer, responses={201: UserSerializer})
    def post(self, request: Request) -> Response:
        """For platform admins."""
        return Response(UserSerializer(create_user(self.caller, **self.body(NewUserSerializer))).data, 201)


@extend_schema(tags=["platform"])
class OneUser(PlatformView):
    @extend_schema(operation_id="get_user", responses=UserDetailSerializer)
    def get(self, request: Request, username: str) -> Response:
        """For platform admins."""
        return Response(UserDetailSerializer(find_user(self.caller, username)).data)

    @extend_schema(operation_id="change_user", request=UserChangeSerializer, responses=UserDetailSerializer)
    def patch(self, request: Request, username: str) -> Response:
        """For platform admins. Fields that are left out keep their values, and a null password removes it."""
        user, changes = find_user(self.caller, username), self.body(UserChangeSerializer)
        with transaction.atomic():
            if "password" in changes:
                set_password(self.caller, user, changes.pop("password"))
            change_user(self.caller, user, changes)
        return Response(UserDetailSerializer(user).data)


@extend_schema(tags=["platform"])
class Offboard(PlatformView):
    @extend_schema(
        operation_id="offboard_user",
        request=OffboardSerializer,
        parameters=[DryRunQuery],
        responses=results_of(EffectSerializer),
    )
    def post(self, request: Request, username: str) -> Response:
        """For platform admins. Ends all of a person's access, and lists what that does."""
        options = self.body(OffboardSerializer) | self.query(DryRunQuery)
        return self.listing(
            EffectSerializer, offboard(self.caller, find_user(self.caller, username), **options)
        )


@extend_schema(tags=["platform"])
class AllTokens(PlatformView):
    @extend_schema(
        operation_id="list_all_tokens",
        parameters=[TokenQuery, PageQuery],
        responses=results_of(AnyTokenSerializer),
    )
    def get(self, request: Request) -> Response:
        """For platform admins: everyone's tokens, newest first."""
        columns = {"user": "user__username", "tenant": "tenant__name"}
        chosen = {columns[name]: value for name, value in self.query(TokenQuery).items()}
        tokens = all_tokens(self.caller).filter(**chosen)
        return self.listing(AnyTokenSerializer, *self.page(tokens, "-created_at", "-id"))


@extend_schema(tags=["platform"])
class AnyToken(PlatformView):
    @extend_schema(operation_id="revoke_any_token", responses={204: None})
    def delete(self, request: Request, id: UUID) -> Response:
        """For platform admins. Also revokes the tokens that it made."""
        revoke_token(self.caller, all_tokens(self.caller), id)
        return Response(status=204)


@extend_schema(tags=["platform"])
class AllJobs(PlatformView):
    @extend_schema(
        operation_id="list_all_jobs",
        parameters=[*FILTERS, ClusterQuery, PageQuery],
        responses=results_of(JobSummarySerializer),
    )
    def get(self, request: Request) -> Response:
        """For platform admins: the jobs of all tenants, newest first."""
        among = all_jobs(self.caller)
        if cluster := self.query(ClusterQuery).get("cluster"):
            among = among.filter(placement__cluster__name=cluster)
        filters = JobFilter(request.query_params, among)
        if not filters.is_valid():
            raise translate_validation(filters.errors)
        jobs, next_url = self.page(filters.qs, "-created_at", "-id")
        by_tenant: defaultdict[int, list[Job]] = defaultdict(list)
        for job in jobs:
            by_tenant[job.tenant_id].append(job)
        shown: dict[Job, object] = {}
        for tenant in visible_tenants(self.caller).filter(pk__in=by_tenant):
            for job in (own := by_tenant[tenant.pk]):
                job.tenant = tenant
            shown |= dict(zip(own, show_jobs(JobSummarySerializer, tenant, own), strict=True))
        return Response({"results": [shown[job] for job in jobs], "next": next_url})


@extend_schema(tags=["tenants"])
class Archive(TenantView):
    @extend_schema(operation_id="archive_tenant", request=None, responses=results_of(AffectedJobSerializer))
    def post(self, request: Request, tenant: str) -> Response:
        """For platform admins. Ends everyone's access and cancels its jobs, which it lists."""
        return self.listing(AffectedJobSerializer, archive_tenant(self.access))


@extend_schema(tags=["tenants"])
class Restore(TenantView):
    @extend_schema(operation_id="restore_tenant", request=None, responses={204: None})
    def post(self, request: Request, tenant: str) -> Response:
        """For platform admins. Gives an archived tenant's members and tokens their access again."""
        restore_tenant(self.access)
        return Response(status=204)


@extend_schema(tags=["tenants"])
class Settings(TenantView):
    @extend_schema(operation_id="get_settings", responses=TenantSettingsSerializer)
    def get(self, request: Request, tenant: str) -> Response:
        """For platform admins: the tenant's clusters, members, approval rules and policy."""
        return Response(settings_of(self.access))


@extend_schema(tags=["tenants"])
class ApplySettings(PlatformView):
    @extend_schema(
        operation_id="apply_settings",
        request=TenantSettingsSerializer,
        parameters=[DryRunQuery],
        responses=results_of(SettingChangeSerializer),
    )
    def post(self, request: Request) -> Response:
        """For platform admins. Makes a tenant as the document says, all or none, and lists what changed."""
        changes = apply_settings(self.caller, self.body(TenantSettingsSerializer), **self.query(DryRunQuery))
        return self.listing(SettingChangeSerializer, changes)
