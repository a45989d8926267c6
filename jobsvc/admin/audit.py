from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator

from jobsvc.admin.long_lists import LongListAdmin
from jobsvc.admin.showing import caller_of, utc
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.audit import platform_audit
from jobsvc.tenants.models import AuditEntry


@admin.register(AuditEntry)
class AuditAdmin(LongListAdmin):
    ordering = ["-id"]
    list_display = ["time", "actor", "via", "tenant", "action", "subject", "summary"]
    list_filter = ["tenant"]
    search_fields = ["user", "action", "subject"]
    search_help_text = "A whole username, action or subject"
    fields = readonly_fields = ["time", "actor", "user", "via", "tenant", "action", "subject", "details"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        return platform_audit(caller_of(request))

    def meanings_of(self, term: str) -> list[Q]:
        return [Q(**{field: term}) for field in self.search_fields]

    def audit_query(self, row: AuditEntry) -> dict[str, Any]:
        return {"q": row.subject}

    def time(self, entry: AuditEntry) -> str:
        return format_html("<time>{}</time>", utc(entry.at))

    @admin.display(description="details")
    def summary(self, entry: AuditEntry) -> str:
        told = (
            f"{name}: {value}"
            for name, value in entry.detail.items()
            if name not in ("id", "token") and value != ""
        )
        return Truncator(", ".join(told)).chars(80)

    def details(self, entry: AuditEntry) -> str:
        return format_html('<pre class="text">{}</pre>', dump_yaml([entry.detail]))
