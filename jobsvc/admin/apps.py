from importlib import import_module

from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig


class SiteConfig(SimpleAdminConfig):
    """Discovers nothing, which leaves out the pages that libraries bring: they would bypass the audit."""

    default_site = "jobsvc.admin.site.AdminSite"


class PagesConfig(AppConfig):
    name = "jobsvc.admin"
    label = "jobsvc_admin"

    def ready(self) -> None:
        for page in ("audit", "clusters", "jobs", "nodes", "tenants", "tokens", "users"):
            import_module(f"{self.name}.{page}")
