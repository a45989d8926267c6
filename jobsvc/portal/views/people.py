"""Members and tokens."""

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from jobsvc.jobs.webhooks.managing import webhooks_of
from jobsvc.portal.views.base import Page, TenantPage, cleaned
from jobsvc.tenants import tokens
from jobsvc.tenants.errors import ConflictError, NotFoundError
from jobsvc.tenants.members import add_member, change_role, members_of, remove_member
from jobsvc.tenants.models import Role, Token

ROLE_HELP = {
    Role.VIEWER: "Sees jobs, logs and usage.",
    Role.SUBMITTER: "Also submits jobs, and controls their own.",
    Role.APPROVER: "Also approves or rejects the jobs of others.",
    Role.ADMIN: "Also controls every job, and manages members, tokens and webhooks.",
}


class WhichMember(forms.Form):
    username = forms.CharField(max_length=150)


class NewMember(WhichMember):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.SUBMITTER)


class NewRole(NewMember):
    # The role that the page showed.
    was = forms.CharField(required=False)


class NewToken(forms.Form):
    name = forms.CharField(max_length=100, help_text="Where it will be used, such as laptop or ci.")
    days = forms.IntegerField(
        label="Valid for (days)", initial=tokens.DEFAULT_DAYS, min_value=1, max_value=tokens.MAX_DAYS
    )


class NewServiceToken(NewToken):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.SUBMITTER)


class Members(TenantPage):
    template, section = "portal/members.html", "members"

    def get(self, request: HttpRequest) -> HttpResponse:
        made: dict[int | None, list[str]] = {}
        for token in tokens.service_tokens(self.access).filter(revoked_at=None):
            if token.is_valid:
                made.setdefault(token.user_id, []).append(f"the service token {token.name}")
        # Those of a platform admin stay, as their access does.
        for webhook in webhooks_of(self.access).filter(made_by__is_superuser=False):
            made.setdefault(webhook.made_by_id, []).append(f"the webhook {webhook.url}")
        members = [(member, made.get(member.user_id, [])) for member in members_of(self.access)]
        return self.show(members=members, form=self.form_to_show(NewMember), roles=ROLE_HELP)

    def post(self, request: HttpRequest) -> HttpResponse:
        self.access.require(Role.ADMIN)
        form = NewMember(request.POST)
        if not form.is_valid():
            return self.send_back()
        try:
            member = add_member(self.access, form.cleaned_data["username"], Role(form.cleaned_data["role"]))
        except (NotFoundError, ConflictError) as refusal:
            return self.send_back(username=refusal.message)
        return self.go("members", saying=f"Added {member.user.username} as {member.role}.")


class MemberAction(TenantPage):
    def usual_origin(self) -> str:
        return reverse("portal:members", args=[self.access.tenant.name])

    def post(self, request: HttpRequest) -> HttpResponse:
        self.access.require(Role.ADMIN)
        try:
            return self.act(cleaned(WhichMember(request.POST))["username"])
        except NotFoundError as refusal:
            # Someone else has removed them since the page was made.
            messages.error(request, f"{refusal.message} Nothing was changed.")
            return self.go("members")

    def act(self, username: str) -> HttpResponse:
        raise NotImplementedError


class ChangeRole(MemberAction):
    def act(self, username: str) -> HttpResponse:
        sent = cleaned(NewRole(self.request.POST))
        if sent["role"] == sent["was"]:
            messages.info(self.request, f"You chose no other role for {username}, so nothing was changed.")
            return self.go("members")
        member = change_role(self.access, username, Role(sent["role"]))
        # Who changes their own role may no longer be allowed on this page.
        route = "overview" if member.user == self.caller.user else "members"
        return self.go(route, saying=f"{username} has the {member.role} role.")


class RemoveMember(MemberAction):
    def act(self, username: str) -> HttpResponse:
        remove_member(self.access, username)
        messages.success(self.request, f"Removed {username} from {self.access.tenant.name}.")
        return redirect("portal:front") if username == self.caller.user.username else self.go("members")


class PersonalTokens(Page):
    template, section = "portal/tokens.html", "tokens"
    form_class = NewToken

    def managed(self) -> QuerySet[Token]:
        return tokens.personal_tokens(self.caller)

    def create(self, name: str, days: int, role: str = "") -> tuple[Token, str]:
        return tokens.create_personal_token(self.caller, name, days)

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(
            page=self.page_of(self.managed(), "-created_at"),
            form=self.form_to_show(self.form_class),
            secret=self.carried.get("secret"),
            address=request.build_absolute_uri("/").rstrip("/"),
        )

    def post(self, request: HttpRequest) -> HttpResponse:
        form = self.form_class(request.POST)
        if not form.is_valid():
            return self.send_back()
        return self.come_again(secret=self.create(**form.cleaned_data)[1])


class ServiceTokens(TenantPage, PersonalTokens):
    section, form_class = "service_tokens", NewServiceToken

    def managed(self) -> QuerySet[Token]:
        return tokens.service_tokens(self.access)

    def create(self, name: str, days: int, role: str = "") -> tuple[Token, str]:
        return tokens.create_service_token(self.access, name, Role(role), days)


class RevokePersonalToken(Page):
    def post(self, request: HttpRequest) -> HttpResponse:
        tokens.revoke_token(self.caller, tokens.personal_tokens(self.caller), self.kwargs["id"])
        messages.success(request, "Revoked the token.")
        return redirect("portal:tokens")


class RevokeServiceToken(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        tokens.revoke_token(self.caller, tokens.service_tokens(self.access), self.kwargs["id"])
        return self.go("service_tokens", saying="Revoked the token.")
