"""A tenant's shares of its further clusters, edited on its page."""

from typing import Any

from django import forms
from django.db.models import Min, QuerySet
from django.http import HttpRequest
from unfold.admin import StackedInline

from jobsvc.admin.base import RowsFormSet, ServiceForm
from jobsvc.admin.tenant_forms import AmountsField
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import ConflictError
from jobsvc.tenants.models import Placement
from jobsvc.tenants.placements import remove_placement, set_placement

LIMITS = ["quota", "borrow_up_to"]


class PlacementForm(ServiceForm):
    quota = AmountsField(help_text="Such as nvidia.com/gpu=8, cpu=64. Blank: no limits.")
    borrow_up_to = AmountsField(help_text="The total with what its preemptible jobs borrow.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("cluster", "namespace") if self.instance.pk else ():
            self.fields[name].disabled = True

    def _post_clean(self) -> None:
        """`set_placement` judges it, and a new tenant has no row yet."""


class PlacementInline(StackedInline):  # type: ignore[misc]
    model = Placement
    form = PlacementForm
    formset = RowsFormSet
    fields = ["cluster", "namespace", *LIMITS]
    extra = 0
    verbose_name, verbose_name_plural = "further cluster", "further clusters"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Placement]:
        firsts = Placement.objects.order_by().values("tenant").annotate(first=Min("id")).values("first")
        return Placement.objects.exclude(pk__in=firsts).select_related("cluster")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> forms.Field:
        field: forms.Field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.is_relation:
            field.widget = field.widget.widget  # Without the buttons that edit the cluster in a pop-up.
        return field


def save_placements(access: Access, formset: Any) -> None:
    for form in filter(lambda form: form.has_changed(), formset.forms):
        given, is_new = form.cleaned_data, not form.instance.pk
        if form in formset.deleted_forms:
            if not is_new:
                remove_placement(access, form.instance.cluster.name)
            continue
        if is_new and any(each.cluster == given["cluster"] for each in access.tenant.all_placements):
            raise ConflictError("placement_exists", f"The tenant has a share of {given['cluster']} already.")
        limits = {name: given[name] for name in LIMITS if name in form.changed_data}
        set_placement(access, given["cluster"].name, namespace=given["namespace"], **limits)
