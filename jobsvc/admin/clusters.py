from typing import Any

from django.contrib import admin, messages
from django.contrib.postgres.fields import ArrayField
from django.db.models import Count, Model, QuerySet
from django.http import HttpRequest, HttpResponse
from unfold.widgets import UnfoldAdminTextInputWidget

from jobsvc.admin.base import ServiceAdmin, ServiceForm
from jobsvc.admin.showing import ago, badge, caller_of, health_of
from jobsvc.admin.tenant_forms import NamesField
from jobsvc.tenants.clusters import all_clusters, check_cluster, delete_cluster, save_cluster
from jobsvc.tenants.errors import ServiceError
from jobsvc.tenants.models import Cluster
from jobsvc.tenants.models.monitoring import MONITORING_FIELDS

STATUS = ["health", "last_poll", "last_error", "kinds", "unknown_objects"]
SETTINGS = {
    "Connection": ["name", "is_default", "kubeconfig", "context", "domain", "allow_metadata"],
    "Scheduling": ["backend", "gang_scheduler", "scheduler_name", "default_queue", "open_taints"],
    "Images": ["helper_image"],
    "Measuring and prices": list(MONITORING_FIELDS),
    "Retries and clean-up": [
        *("default_backoff_limit", "max_disruptions"),
        *("start_grace_seconds", "finish_grace_seconds", "leftover_seconds"),
    ],
    "Load on the API server": ["concurrency", "requests_per_second", "log_reads_per_second"],
}


class ClusterForm(ServiceForm):
    def _get_validation_exclusions(self) -> set[str]:
        # `save_cluster` moves the default here, where the constraint would refuse a second one.
        return {*super()._get_validation_exclusions(), "is_default"}  # type: ignore[misc]


@admin.register(Cluster)
class ClusterAdmin(ServiceAdmin):
    form = ClusterForm
    formfield_overrides = {ArrayField: {"form_class": NamesField, "widget": UnfoldAdminTextInputWidget}}
    list_display = ["name", "health", "last_poll", "default", "gang_scheduler", "kinds", "tenant_count"]
    readonly_fields = STATUS
    actions = ["check_connection"]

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

    def health(self, cluster: Cluster) -> str:
        return badge(health_of(cluster))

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
