from django.contrib import admin
from django.urls import include, path

from jobsvc.pages.expired_login import not_done

urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/not-done/", not_done, name="not_done"),
    path("accounts/", include("jobsvc.tenants.login.urls")),
    path("", include("api.urls")),
    path("", include("jobsvc.portal.urls")),
]
