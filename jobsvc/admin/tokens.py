from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.widgets import UnfoldAdminIntegerFieldWidget

from jobsvc.admin.base import ServiceAdmin, ServiceForm
from jobsvc.admin.showing import ago, badge, caller_of, utc
from jobsvc.pages.carrying import carry, take_carried
from jobsvc.tenants import tokens
from jobsvc.tenants.access import access_to
from jobsvc.tenants.models import Role, Token

SHOWN = ["name", "status", "user", "tenant", "role", "last_used", "expires"]


class TokenForm(ServiceForm):
    days = forms.IntegerField(
        label="Expires in (days)",
        initial=tokens.DEFAULT_DAYS,
        min_value=1,
        max_value=tokens.MAX_DAYS,
        widget=UnfoldAdminIntegerFieldWidget,
    )

    def clean(self) -> None:
        super().clean()
        if bool(self.cleaned_data.get("tenant")) != bool(self.cleaned_data.get("role")):
            self.add_error("role", "Choose both a tenant and a role, or neither.")


class ValidFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("valid", "Valid"), ("ended", "Expired or revoked")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Token]) -> QuerySet[Token]:
        ended = Q(revoked_at__isnull=False) | Q(expires_at__lte=Now())
        return queryset.filter({"valid": ~ended, "ended": ended}.get(self.value() or "", Q()))


@admin.register(Token)
class TokenAdmin(ServiceAdmin):
    form = TokenForm
    list_display = SHOWN
    list_filter = [ValidFilter, "tenant"]
    search_fields = ["name", "user__username"]
    search_help_text = "Name or maker"
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return tokens.all_tokens(caller_of(request))

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def get_fieldsets(self, request: HttpRequest, obj: Token | None = None) -> list[Any]:
        if obj:
            return [(None, {"fields": [*SHOWN, "id"]})]
        description = "With a tenant and a role it is a service token. With neither, it acts as you."
        return [(None, {"fields": ["name", "tenant", "role", "days"], "description": description})]

    def save_model(self, request: HttpRequest, obj: Any, form: TokenForm, change: bool) -> None:
        caller, days = caller_of(request), form.cleaned_data["days"]
        if obj.tenant:
            obj.issued = tokens.create_service_token(
                access_to(caller, obj.tenant.name), obj.name, Role(obj.role), days
            )
        else:
            obj.issued = tokens.create_personal_token(caller, obj.name, days)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        token, secret = obj.issued
        return carry(request, redirect("admin:tenants_token_change", token.pk), secret=secret)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        return super().render_change_form(request, context | take_carried(request), **kwargs)

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, chosen: QuerySet[Token]) -> HttpResponse | None:
        if "confirmed" not in request.POST:
            warning = (
                "Whatever uses one of these, or a token that one of them made, loses its access for good."
            )
            return self.confirm(request, chosen, "revoke", warning=warning)
        caller = caller_of(request)
        self.act_on_each(
            request, chosen, lambda token: tokens.revoke_token(caller, chosen, token.pk), "Revoked"
        )
        return self.back_to_row(request, chosen)

    def describe(self, row: Token) -> dict[str, object]:
        return {"Maker": row.user, "Tenant": row.tenant or "", "Last used": self.last_used(row)}

    def audit_query(self, row: Token) -> dict[str, Any]:
        return {"subject": row.name, "detail__id": row.id}

    def status(self, token: Token) -> str:
        if not token.is_valid:
            return badge("revoked" if token.revoked_at else "expired")
        return badge("valid" if token.user.is_active else "maker_is_off")

    @admin.display(ordering="last_used_at")
    def last_used(self, token: Token) -> str:
        return ago(token.last_used_at)

    @admin.display(ordering="expires_at")
    def expires(self, token: Token) -> str:
        return utc(token.expires_at) if token.expires_at else "never"
