"""The admin site, which is for platform admins and has no login of its own."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from unfold.sites import UnfoldAdminSite

from jobsvc.admin.dashboard import dashboard
from jobsvc.admin.showing import caller_of

PAGES = (
    ("Dashboard", "dashboard", "index"),
    ("Jobs", "play_circle", "jobs_job_changelist"),
    ("Tenants", "groups", "tenants_tenant_changelist"),
    ("Clusters", "dns", "tenants_cluster_changelist"),
    ("Nodes", "memory", "nodes_node_changelist"),
    ("Users", "person", "auth_user_changelist"),
    ("Tokens", "key", "tenants_token_changelist"),
    ("Audit", "history", "tenants_auditentry_changelist"),
)


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    items = [{"title": title, "icon": icon, "link": reverse(f"admin:{name}")} for title, icon, name in PAGES]
    return [{"items": items}]


class AdminSite(UnfoldAdminSite):  # type: ignore[misc]
    index_title = "Dashboard"
    index_template = "jobsvc_admin/dashboard.html"

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        self.disable_action("delete_selected")

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return super().index(request, dashboard(caller_of(request)))

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:index")

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if self.has_permission(request):
            return redirect("admin:index")
        if request.user.is_authenticated:
            raise PermissionDenied("Only a platform admin can use the admin.")
        # The login page checks that this address is one of ours.
        wanted = request.GET.get("next", reverse("admin:index"))
        return redirect(reverse("account_login", query={"next": wanted}))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("account_change_password")
