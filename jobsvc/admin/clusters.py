from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.postgres.fields import ArrayField
from django.db.models import Count, Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from jobsvc.admin.base import ServiceAdmin, ServiceForm
from jobsvc.admin.showing import ago, badge, caller_of, health_of
from jobsvc.admin.tenant_forms import AmountsField, NamesField
from jobsvc.jobs.admission.totals import jobs_in
from jobsvc.jobs.maintenance import drain_cluster, pause_cluster, resume_cluster
from jobsvc.tenants.clusters import all_clusters, check_cluster, delete_cluster, save_cluster
from jobsvc.tenants.errors import ServiceError
from jobsvc.tenants.models import Cluster
from jobsvc.tenants.models.monitoring import MONITORING_FIELDS

STATUS = ["health", "last_poll", "last_error", "kinds", "unknown_objects"]
SETTINGS = {
    "Connection": ["name", "is_default", "kubeconfig", "context", "domain", "allow_metadata"],
    "Scheduling": ["backend", "gang_scheduler", "scheduler_name", "default_queue", "open_taints"],
    "Sharing": ["capacity", "spill_seconds"],
    "Images": ["helper_image"],
    "Measuring and prices": list(MONITORING_FIELDS),
    "Retries and clean-up": [
        *("default_backoff_limit", "max_disruptions"),
        *("start_grace_seconds", "finish_grace_seconds", "leftover_seconds"),
    ],
    "Load on the API server": ["concurrency", "requests_per_second", "log_reads_per_second"],
}


class PauseForm(forms.Form):
    message = forms.CharField(
        required=False,
        max_length=500,
        widget=UnfoldAdminTextInputWidget,
        help_text="Shown on each job that waits.",
    )


class DrainForm(PauseForm):
    how = forms.ChoiceField(
        label="Its jobs",
        choices={
            "move": "Are queued again, for another cluster if they have one",
            "suspend": "Are suspended until it is resumed",
        },
        widget=UnfoldAdminSelectWidget,
    )


class ClusterForm(ServiceForm):
    capacity = AmountsField(
        help_text="What our jobs may fill, if not all that the nodes have: nvidia.com/gpu=64."
    )

    def _get_validation_exclusions(self) -> set[str]:
        # `save_cluster` moves the default here, where the constraint would refuse a second one.
        return {*super()._get_validation_exclusions(), "is_default"}  # type: ignore[misc]


@admin.register(Cluster)
class ClusterAdmin(ServiceAdmin):
    form = ClusterForm
    formfield_overrides = {ArrayField: {"form_class": NamesField, "widget": UnfoldAdminTextInputWidget}}
    list_display = ["name", "health", "last_poll", "default", "gang_scheduler", "kinds", "tenant_count"]
    readonly_fields = STATUS
    actions = ["check_connection", "pause", "drain", "resume"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Cluster]:
        return all_clusters(caller_of(request)).annotate(tenant_count=Count("placements")).order_by("name")

    def get_fieldsets(self, request: HttpRequest, obj: Cluster | None = None) -> list[Any]:
        groups = ({"Status": STATUS} if obj else {}) | SETTINGS
        return [(title, {"fields": fields}) for title, fields in groups.items()]

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return not getattr(obj, "tenant_count", 0)

    def save_model(self, request: HttpRequest, obj: Cluster, form: ServiceForm, change: bool) -> None:
        save_cluster(caller_of(request), obj, form.changes(form.fields))

    def delete_model(self, request: HttpRequest, obj: Cluster) -> None:
        delete_cluster(caller_of(request), obj)

    @admin.action(description="Check the connection")
    def check_connection(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> HttpResponse | None:
        for cluster in clusters:
            try:
                messages.success(request, check_cluster(caller_of(request), cluster))
            except ServiceError as failure:
                messages.error(request, failure.message)
        return self.back_to_row(request, clusters)

    @admin.action(description="Pause")
    def pause(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> HttpResponse | None:
        return self._maintain(request, clusters, "pause", "Paused", PauseForm, pause_cluster)

    @admin.action(description="Drain")
    def drain(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> HttpResponse | None:
        return self._maintain(request, clusters, "drain", "Drained", DrainForm, drain_cluster)

    @admin.action(description="Resume")
    def resume(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> HttpResponse | None:
        self.act_on_each(request, clusters, partial(resume_cluster, caller_of(request)), "Resumed")
        return self.back_to_row(request, clusters)

    def _maintain(
        self,
        request: HttpRequest,
        clusters: QuerySet[Cluster],
        action: str,
        done: str,
        form_class: type[PauseForm],
        act: Callable[..., object],
    ) -> HttpResponse | None:
        form = form_class(request.POST if "confirmed" in request.POST else None)
        if not form.is_valid():
            return self.confirm(
                request, clusters, action, warning="No job starts there until it is resumed.", form=form
            )
        self.act_on_each(request, clusters, partial(act, caller_of(request), **form.cleaned_data), done)
        return self.back_to_row(request, clusters)

    def describe(self, row: Cluster) -> dict[str, object]:
        return {"Active jobs": jobs_in(row).count()}

    def health(self, cluster: Cluster) -> str:
        health = badge(health_of(cluster))
        return format_html("{} Paused. {}", health, cluster.pause_message) if cluster.paused_at else health

    def default(self, cluster: Cluster) -> str:
        return "yes" if cluster.is_default else ""

    def last_poll(self, cluster: Cluster) -> str:
        return ago(cluster.polled_at)

    @admin.display(description="job kinds served")
    def kinds(self, cluster: Cluster) -> str:
        return ", ".join(cluster.served)

    @admin.display(description="tenants")
    def tenant_count(self, cluster: Any) -> int:
        return int(cluster.tenant_count)
