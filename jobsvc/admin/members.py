"""Memberships, edited on a tenant's page or on a user's."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import TabularInline

from jobsvc.admin.base import RowsFormSet, ServiceForm
from jobsvc.tenants.access import Caller, access_to
from jobsvc.tenants.members import add_member, change_role, remove_member
from jobsvc.tenants.models import Membership, Role


class MembershipInline(TabularInline):  # type: ignore[misc]
    model = Membership
    form = ServiceForm
    formset = RowsFormSet
    extra = 0
    # Keeps a large tenant's page under Django's limit on the fields of a request.
    per_page = 50
    hide_title = True
    ordering = ["user__username", "tenant__name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        memberships: QuerySet[Membership] = super().get_queryset(request)
        return memberships.select_related("user", "tenant")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.is_relation:
            field.widget = field.widget.widget  # Without the buttons that edit the other row in a pop-up.
        field.widget.attrs["aria-label"] = db_field.verbose_name
        return field


def save_memberships(caller: Caller, formset: Any) -> None:
    """In an order that lets a tenant's only admin hand over to another in one save."""
    leaving, staying = [], []
    for form in filter(lambda form: form.has_changed(), formset.forms):
        is_deleted = form in formset.deleted_forms
        stored = Membership.objects.filter(pk=form.instance.pk).first()
        if stored and (is_deleted or {"user", "tenant"} & set(form.changed_data)):
            leaving.append(stored)
        if not is_deleted:
            save = change_role if stored and stored not in leaving else add_member
            staying.append((save, form.cleaned_data | {formset.fk.name: formset.instance}))
    for save, member in sorted(staying, key=lambda entry: entry[1]["role"] != Role.ADMIN):
        save(access_to(caller, member["tenant"].name), member["user"].username, Role(member["role"]))
    for stored in leaving:
        remove_member(access_to(caller, stored.tenant.name), stored.user.username)
