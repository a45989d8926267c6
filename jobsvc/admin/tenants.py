from typing import Any

from django.contrib import admin
from django.contrib.postgres.fields import ArrayField
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from unfold.admin import StackedInline
from unfold.widgets import UnfoldAdminTextInputWidget

from jobsvc.admin.base import ServiceAdmin, WholeListFormSet
from jobsvc.admin.members import MembershipInline, save_memberships
from jobsvc.admin.placements import PlacementInline, save_placements
from jobsvc.admin.showing import caller_of
from jobsvc.admin.tenant_forms import (
    QUOTA_FIELDS,
    ApprovalRuleForm,
    NamesField,
    NamespaceForm,
    NewTenantForm,
    TenantForm,
)
from jobsvc.jobs.admission.order import describe
from jobsvc.jobs.admission.totals import quota_in_use
from jobsvc.jobs.maintenance import archive_tenant, restore_tenant
from jobsvc.jobs.states import UNFINISHED
from jobsvc.tenants.access import access_to, visible_tenants
from jobsvc.tenants.declaring import RULE_FIELDS
from jobsvc.tenants.models import POLICY_FIELDS, ApprovalRule, Cluster, Membership, Placement, Tenant
from jobsvc.tenants.placements import set_placement
from jobsvc.tenants.policy import set_approval_rules, set_policy
from jobsvc.tenants.provisioning import correct_namespace, create_tenant, set_quota

PLACE = ["name", "cluster", "namespace"]
LISTS = "In a list, put commas between the names."


def _can_be_corrected(tenant: Tenant) -> bool:
    return bool(tenant.placement.last_error) and not tenant.placement.was_ever_ready


class MemberInline(MembershipInline):
    verbose_name, verbose_name_plural = "member", "members"
    fields = ["user", "role"]
    autocomplete_fields = ["user"]


class ApprovalRuleInline(StackedInline):  # type: ignore[misc]
    model = ApprovalRule
    form = ApprovalRuleForm
    formset = WholeListFormSet
    fields = RULE_FIELDS
    extra = 0
    max_num = 100


@admin.register(Tenant)
class TenantAdmin(ServiceAdmin):
    inlines = [MemberInline, ApprovalRuleInline, PlacementInline]
    actions = ["archive", "restore"]
    formfield_overrides = {ArrayField: {"form_class": NamesField, "widget": UnfoldAdminTextInputWidget}}
    list_display = [
        "name",
        "its_cluster",
        "namespace_name",
        "limits",
        "pod_security",
        "member_count",
        "job_list",
    ]
    list_filter = ["placements__cluster"]
    search_fields = ["name", "placements__namespace"]
    search_help_text = "Name or namespace"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tenant]:
        return (
            visible_tenants(caller_of(request)).annotate(member_count=Count("memberships")).order_by("name")
        )

    def get_form(self, request: HttpRequest, obj: Tenant | None = None, **options: Any) -> Any:
        form = NewTenantForm if not obj else NamespaceForm if _can_be_corrected(obj) else TenantForm
        return super().get_form(request, obj, **options | {"form": form})

    def get_readonly_fields(self, request: HttpRequest, obj: Tenant | None = None) -> list[str]:
        return ["name", "its_cluster", "its_namespace", "in_use"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: Tenant | None = None) -> list[Any]:
        place = self.get_readonly_fields(request, obj) or PLACE
        return [
            (None, {"fields": [*place, "namespace"] if obj and _can_be_corrected(obj) else place}),
            ("Quota", {"fields": [*QUOTA_FIELDS, "borrow_up_to"]}),
            ("Policy", {"fields": POLICY_FIELDS, "classes": ["collapse"], "description": LISTS}),
        ]

    def view_on_site(self, tenant: Tenant) -> str:
        return reverse("portal:overview", args=[tenant.name])

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"cluster": Cluster.objects.filter(is_default=True).values_list("pk", flat=True).first()}

    def save_model(self, request: HttpRequest, obj: Tenant, form: TenantForm, change: bool) -> None:
        caller, given = caller_of(request), form.cleaned_data
        if not change:
            obj.pk = create_tenant(
                caller,
                name=obj.name,
                quota=form.quota(),
                cluster=given["cluster"].name,
                namespace=given["namespace"],
            ).pk
            obj.refresh_from_db()
            obj._state.adding = False
        access = access_to(caller, obj.name)
        if change and "namespace" in form.changed_data:
            correct_namespace(access, given["namespace"])
        if change and form.changes(QUOTA_FIELDS):
            set_quota(access, form.quota())
        if borrowing := form.changes(["borrow_up_to"]):
            set_placement(access, access.tenant.placement.cluster.name, **borrowing)
        if policy := form.changes(POLICY_FIELDS):
            set_policy(access, policy)

    def save_formset(self, request: HttpRequest, form: TenantForm, formset: Any, change: bool) -> None:
        caller = caller_of(request)
        if formset.model is Membership:
            save_memberships(caller, formset)
        elif formset.model is Placement:
            save_placements(access_to(caller, form.instance.name), formset)
        elif formset.has_changed():
            kept = [row.cleaned_data for row in formset.forms if row not in formset.deleted_forms]
            rules = [{name: rule[name] for name in RULE_FIELDS} for rule in kept if rule]
            set_approval_rules(access_to(caller, form.instance.name), rules)

    @admin.action(description="Archive")
    def archive(self, request: HttpRequest, tenants: QuerySet[Tenant]) -> HttpResponse | None:
        if "confirmed" not in request.POST:
            warning = "Everyone's access ends and the unfinished jobs are cancelled. Usage and audit stay."
            return self.confirm(request, tenants, "archive", warning=warning)
        caller = caller_of(request)
        self.act_on_each(
            request, tenants, lambda each: archive_tenant(access_to(caller, each.name)), "Archived"
        )
        return None

    @admin.action(description="Restore from the archive")
    def restore(self, request: HttpRequest, tenants: QuerySet[Tenant]) -> None:
        caller = caller_of(request)
        self.act_on_each(
            request, tenants, lambda each: restore_tenant(access_to(caller, each.name)), "Restored"
        )

    def describe(self, row: Tenant) -> dict[str, object]:
        return {"Unfinished jobs": row.jobs.filter(state__in=UNFINISHED).count()}

    def audit_query(self, row: Tenant) -> dict[str, Any]:
        return {"tenant__id__exact": row.pk}

    @admin.display(description="quota")
    def limits(self, tenant: Tenant) -> str:
        return (
            ", ".join(f"{limit} {name}" for name, limit in sorted(tenant.placement.quota.items()))
            or "No limits"
        )

    @admin.display(description="namespace")
    def its_namespace(self, tenant: Tenant) -> str:
        placement = tenant.placement
        if placement.last_error:
            return f"{placement.namespace} (it cannot be set up: {placement.last_error})"
        return placement.namespace + ("" if placement.is_ready else " (the workers have yet to set it up)")

    @admin.display(description="namespace")
    def namespace_name(self, tenant: Tenant) -> str:
        return tenant.placement.namespace

    @admin.display(description="cluster")
    def its_cluster(self, tenant: Tenant) -> str:
        names = ", ".join(each.cluster.name for each in tenant.all_placements)
        return f"{names} (archived)" if tenant.archived_at else names

    def in_use(self, tenant: Tenant) -> str:
        used = quota_in_use(tenant)
        return describe(used, used) or "Nothing"

    @admin.display(description="members")
    def member_count(self, tenant: Any) -> int:
        return int(tenant.member_count)

    @admin.display(description="")
    def job_list(self, tenant: Tenant) -> str:
        url = reverse("admin:jobs_job_changelist", query={"tenant__id__exact": tenant.pk})
        return format_html('<a class="text-link" href="{}">Jobs</a>', url)
