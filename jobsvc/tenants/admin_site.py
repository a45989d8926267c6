"""The admin site, which is for platform admins and has no login of its own."""

from typing import Any

from django.contrib.admin import apps
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from unfold.sites import UnfoldAdminSite


class AdminConfig(apps.AdminConfig):
    default_site = "jobsvc.tenants.admin_site.AdminSite"


class AdminSite(UnfoldAdminSite):  # type: ignore[misc]
    site_header = site_title = "jobsvc admin"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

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
