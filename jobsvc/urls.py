from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/", include("jobsvc.tenants.login.urls")),
    path("", include("api.urls")),
    path("", include("jobsvc.portal.urls")),
]
