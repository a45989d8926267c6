from functools import partial
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from unfold import widgets

from jobsvc.admin.base import ServiceAdmin, ServiceForm
from jobsvc.admin.members import MembershipInline, save_memberships
from jobsvc.admin.showing import ago, caller_of
from jobsvc.jobs import offboarding
from jobsvc.tenants.errors import ServiceError
from jobsvc.tenants.users import change_user, create_user, link_oidc, oidc_subject_of, set_password


def switch(label: str, help_text: str) -> forms.BooleanField:
    widget = widgets.UnfoldBooleanSwitchWidget
    return forms.BooleanField(label=label, help_text=help_text, required=False, widget=widget)


class UserForm(ServiceForm):
    is_active = switch(
        "Active", "Switching a user off ends their sessions and stops every token that they made."
    )
    is_superuser = switch("Platform admin", "May use these pages, and is an admin of every tenant.")
    # Not `password`, which Django would copy to the row as it is.
    new_password = forms.CharField(
        required=False,
        strip=False,
        max_length=1000,
        widget=widgets.UnfoldAdminPasswordWidget({"autocomplete": "new-password"}),
        help_text="At least 12 characters. Blank: no change, or for a new user, no password.",
    )
    remove_password = switch("Remove the password", "They can then log in only by single sign-on.")
    oidc_subject = forms.CharField(
        label="Single sign-on subject",
        required=False,
        widget=widgets.UnfoldAdminTextInputWidget,
        help_text="Their sub claim at the provider. The login page shows it to anyone who is not linked yet.",
    )
    field_names = {"password": "new_password"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["is_active"] = self.instance.is_active
        if self.instance.pk:
            self.initial["oidc_subject"] = oidc_subject_of(self.instance)

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("new_password") and self.cleaned_data.get("remove_password"):
            self.add_error("remove_password", "Either set a new password or remove it.")


class TenantInline(MembershipInline):
    verbose_name, verbose_name_plural = "tenant", "tenants"
    fields = ["tenant", "role"]
    autocomplete_fields = ["tenant"]


@admin.register(User)
class UserAdmin(ServiceAdmin):
    form = UserForm
    inlines = [TenantInline]
    actions = ["offboard"]
    ordering = ["username"]
    list_display = ["username", "email", "tenants", "logs_in_by", "platform_admin", "is_active", "last_seen"]
    list_filter = ["is_active", "is_superuser", "memberships__tenant"]
    search_fields = ["username", "email"]
    search_help_text = "Username or email"

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        links = SocialAccount.objects.filter(user=OuterRef("pk"), provider=settings.OIDC_ISSUER)
        users = User.objects.annotate(is_linked=Exists(links)).order_by("username")
        return users.prefetch_related("memberships__tenant")

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return ["username", "logs_in_by", "last_seen"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> list[Any]:
        login = ["logs_in_by", "last_seen", "new_password"] if obj else ["new_password"]
        if settings.OIDC_ISSUER:
            login.append("oidc_subject")
        if obj and obj.has_usable_password() and obj != request.user:
            login.append("remove_password")
        return [
            (None, {"fields": ["username", "email", "is_active", "is_superuser"]}),
            ("Login", {"fields": login}),
        ]

    def save_model(self, request: HttpRequest, obj: User, form: UserForm, change: bool) -> None:
        caller, given = caller_of(request), form.cleaned_data
        password = given["new_password"] or None
        if not change:
            obj.pk = create_user(caller, username=obj.username, email=obj.email, password=password).pk
            obj.refresh_from_db()
            obj._state.adding = False
        elif password or given["remove_password"]:
            set_password(caller, obj, password)
            if obj == request.user:
                update_session_auth_hash(request, obj)
        change_user(caller, obj, form.changes(["is_active", "is_superuser", *(["email"] if change else [])]))
        if settings.OIDC_ISSUER and "oidc_subject" in form.changed_data:
            link_oidc(caller, obj, given["oidc_subject"])

    def save_formset(self, request: HttpRequest, form: UserForm, formset: Any, change: bool) -> None:
        save_memberships(caller_of(request), formset)

    @admin.action(description="Offboard")
    def offboard(self, request: HttpRequest, users: QuerySet[User]) -> HttpResponse | None:
        caller = caller_of(request)
        if "confirmed" in request.POST:
            self.act_on_each(request, users, partial(offboarding.offboard, caller), "Offboarded")
            return None
        for user in users:
            try:
                effects = offboarding.offboard(caller, User.objects.get(pk=user.pk), dry_run=True)
                vars(user)["effects"] = "; ".join(each.description for each in effects)
            except ServiceError as refusal:
                vars(user)["effects"] = refusal.message
        return self.confirm(request, users, "offboard")

    def describe(self, row: Any) -> dict[str, object]:
        return {"This will": row.effects}

    def tenants(self, user: User) -> str:
        return ", ".join(sorted(f"{member.tenant} ({member.role})" for member in user.memberships.all()))

    def logs_in_by(self, user: Any) -> str:
        ways = {"password": user.has_usable_password(), "single sign-on": user.is_linked}
        return ", ".join(way for way, works in ways.items() if works) or "nothing yet"

    @admin.display(ordering="is_superuser")
    def platform_admin(self, user: User) -> str:
        return "yes" if user.is_superuser else ""

    @admin.display(description="last login", ordering="last_login")
    def last_seen(self, user: User) -> str:
        return ago(user.last_login)
