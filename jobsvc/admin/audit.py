from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator

from jobsvc.admin.long_lists import LongListAdmin
from jobsvc.admin.showing import caller_of, utc
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.audit import matching_entries, platform_audit
from jobsvc.tenants.models import AuditEntry


@admin.register(AuditEntry)
class AuditAdmin(LongListAdmin):
    ordering = ["-id"]
    list_display = ["time", "actor", "via", "tenant", "action", "subject", "summary"]
    list_filter = ["at", "tenant"]
    search_fields = ["user", "action", "subject"]
    search_help_text = "A username, a token, an action, a subject or its id"
    fields = readonly_fields = ["time", "actor", "user", "via", "tenant", "action", "subject", "details"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        return platform_audit(caller_of(request))

    def matches(self, rows: QuerySet[AuditEntry], term: str) -> list[QuerySet[AuditEntry]]:
        return [
            matching_entries(rows, user=term),
            matching_entries(rows, token=term),
            matching_entries(rows, action=term),
            matching_entries(rows, subject=term),
        ]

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
