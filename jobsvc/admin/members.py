"""Memberships, edited on a tenant's page or on a user's."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import TabularInline

from jobsvc.admin.base import RowsFormSet
from jobsvc.tenants.access import Caller, access_to
from jobsvc.tenants.members import remove_member, set_member
from jobsvc.tenants.models import Membership, Role


class MembershipInline(TabularInline):  # type: ignore[misc]
    model = Membership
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
        return field


def save_memberships(caller: Caller, formset: Any) -> None:
    joining = []
    for form in filter(lambda form: form.has_changed(), formset.forms):
        is_deleted = form in formset.deleted_forms
        stored = Membership.objects.filter(pk=form.instance.pk).first()
        if stored and (is_deleted or {"user", "tenant"} & set(form.changed_data)):
            remove_member(access_to(caller, stored.tenant.name), stored.user.username)
        if not is_deleted:
            joining.append(form.cleaned_data | {formset.fk.name: formset.instance})
    for member in joining:
        set_member(access_to(caller, member["tenant"].name), member["user"].username, Role(member["role"]))
