from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.widgets import UnfoldAdminTextInputWidget

from jobsvc.admin.base import ReadOnlyAdmin
from jobsvc.admin.showing import ago, badge, caller_of
from jobsvc.nodes import suspects
from jobsvc.nodes.models import Node


class NoteForm(forms.Form):
    note = forms.CharField(
        required=False, max_length=500, help_text="For other admins.", widget=UnfoldAdminTextInputWidget
    )


@admin.register(Node)
class NodeAdmin(ReadOnlyAdmin):
    list_display = ["name", "cluster", "standing", "job_count", "tenant_count", "last_fault", "note"]
    list_filter = ["cluster"]
    search_fields = ["name"]
    fields = readonly_fields = ["cluster", "standing", "job_count", "tenant_count", "set_aside_by", "note"]
    actions = ["avoid", "clear"]
    when_empty = "No node is suspect or set aside. A node is listed here once a job has failed because of it."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Node]:
        return suspects.known_nodes(caller_of(request))

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        context |= {"title": kwargs["obj"].name, "faults": suspects.evidence_against(kwargs["obj"])}
        return super().render_change_form(request, context, **kwargs)

    @admin.action(description="Set aside")
    def avoid(self, request: HttpRequest, nodes: QuerySet[Node]) -> HttpResponse | None:
        form = NoteForm(request.POST if "confirmed" in request.POST else None)
        if not form.is_valid():
            warning = "New attempts of all tenants stay off it until it is cleared. Running pods go on."
            return self.confirm(request, nodes, "avoid", warning=warning, form=form)
        caller, note = caller_of(request), form.cleaned_data["note"]
        self.act_on_each(
            request,
            nodes,
            lambda node: suspects.set_aside(caller, node.cluster.name, node.name, note),
            "Set aside",
        )
        return self.back_to_row(request, nodes)

    @admin.action(description="Clear")
    def clear(self, request: HttpRequest, nodes: QuerySet[Node]) -> HttpResponse:
        if "confirmed" not in request.POST:
            warning = "Jobs use it again, and the evidence against it is dropped."
            return self.confirm(request, nodes, "clear", warning=warning)
        caller = caller_of(request)
        self.act_on_each(
            request, nodes, lambda node: suspects.clear(caller, node.cluster.name, node.name), "Cleared"
        )
        return redirect("admin:nodes_node_changelist")

    def describe(self, row: Any) -> dict[str, object]:
        return {"Cluster": row.cluster, "Status": badge(row.status), "Jobs": row.jobs, "Tenants": row.tenants}

    @admin.display(description="status")
    def standing(self, node: Any) -> str:
        return badge(node.status)

    @admin.display(description="jobs failed")
    def job_count(self, node: Any) -> int:
        return int(node.jobs)

    @admin.display(description="tenants")
    def tenant_count(self, node: Any) -> int:
        return int(node.tenants)

    def last_fault(self, node: Any) -> str:
        return ago(node.last_fault_at)
