"""The audit record and usage, for one tenant and for the whole platform."""

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.governance import AuditEntrySerializer, AuditQuery, UsageQuery, UsageSerializer
from api.views.base import PageQuery, TenantView, View, results_of
from jobsvc.jobs.models import Usage
from jobsvc.jobs.usage.reports import platform_usage, tenant_usage, usage_report
from jobsvc.tenants.audit import matching_entries, platform_audit, tenant_audit
from jobsvc.tenants.models import AuditEntry

CSV = "text/csv"
audit_schema = extend_schema(
    tags=["audit"], parameters=[AuditQuery, PageQuery], responses=results_of(AuditEntrySerializer)
)
usage_schema = extend_schema(
    tags=["usage"], parameters=[UsageQuery], responses={200: UsageSerializer, (200, CSV): OpenApiTypes.STR}
)


def show_audit(view: View, entries: QuerySet[AuditEntry]) -> Response:
    found = matching_entries(entries, **view.query(AuditQuery))
    return view.listing(AuditEntrySerializer, *view.page(found, "-id"))


def show_usage(view: View, among: QuerySet[Usage]) -> HttpResponse:
    query = view.query(UsageQuery)
    groups = query["group_by"].replace(",", " ").split()
    report = usage_report(among, since=query["since"], until=query["until"], group_by=groups)
    accepted = "csv" if view.request.headers.get("Accept", "").startswith(CSV) else "json"
    if query.get("format", accepted) == "json":
        return Response(UsageSerializer(report).data)
    return report.as_download()


@audit_schema
class TenantAudit(TenantView):
    @extend_schema(operation_id="list_tenant_audit")
    def get(self, request: Request, tenant: str) -> Response:
        """Who did what, newest first. For the tenant's admins."""
        return show_audit(self, tenant_audit(self.access))


@audit_schema
class PlatformAudit(View):
    @extend_schema(operation_id="list_platform_audit")
    def get(self, request: Request) -> Response:
        """Who did what, in every tenant and outside them. For platform admins."""
        return show_audit(self, platform_audit(self.caller))


@usage_schema
class TenantUsage(TenantView):
    @extend_schema(operation_id="get_tenant_usage")
    def get(self, request: Request, tenant: str) -> HttpResponse:
        """GPU, CPU and memory hours, from the time that pods ran."""
        return show_usage(self, tenant_usage(self.access))


@usage_schema
class PlatformUsage(View):
    @extend_schema(operation_id="get_platform_usage")
    def get(self, request: Request) -> HttpResponse:
        """The usage of all tenants. For platform admins."""
        return show_usage(self, platform_usage(self.caller))
