from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from jobsvc.portal.views.base import TenantPage, cleaned
from jobsvc.secrets.managing import delete_secret, may_change, secrets_of, set_secret
from jobsvc.specs.logins import registry_login
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.models import Role


def _shared() -> forms.BooleanField:
    return forms.BooleanField(
        label="Share it", required=False, help_text="Every member's jobs can then read it."
    )


class NewSecret(forms.Form):
    name = forms.CharField(help_text="Such as wandb. If you have one of this name, the key is added to it.")
    key = forms.CharField(help_text="The variable or the file that a job gets, such as WANDB_API_KEY.")
    value = forms.CharField(strip=False, widget=forms.Textarea({"rows": 3, "spellcheck": "false"}))
    shared = _shared()

    def values(self) -> dict[str, str]:
        # A browser sends each line's end as CRLF, and one that was pasted along would spoil a key.
        value = self.cleaned_data["value"].replace("\r\n", "\n")
        return {self.cleaned_data["key"]: value if "\n" in value.rstrip("\n") else value.rstrip("\n")}


class NewLogin(forms.Form):
    prefix = "login"

    name = forms.CharField(help_text="What a job lists under image_pull_secrets.")
    server = forms.CharField(label="Registry", help_text="Its host, such as registry.example.com.")
    username = forms.CharField()
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))
    shared = _shared()

    def values(self) -> dict[str, str]:
        return registry_login(*(self.cleaned_data[name] for name in ("server", "username", "password")))


class Which(forms.Form):
    shared = forms.BooleanField(required=False)


class Secrets(TenantPage):
    template, section = "portal/secrets.html", "secrets"

    def enter(self) -> None:
        super().enter()
        self.access.require(Role.SUBMITTER)

    def get(self, request: HttpRequest) -> HttpResponse:
        page, typed = self.page_of(secrets_of(self.access), "name", "id"), self.carried.get("typed", {})
        return self.show(
            page=page,
            secrets=[(secret, may_change(self.access, secret)) for secret in page.rows],
            form=NewSecret(initial=typed.get("NewSecret")),
            login_form=NewLogin(initial=typed.get("NewLogin")),
            refusal=self.carried.get("refusal"),
        )

    def post(self, request: HttpRequest) -> HttpResponse:
        form = NewLogin(request.POST) if "login-name" in request.POST else NewSecret(request.POST)
        try:
            given = cleaned(form)
            secret = set_secret(
                self.access,
                given["name"],
                form.values(),
                shared=given["shared"] or None,
                keep_other_keys=True,
            )
        except (InvalidError, ConflictError) as refusal:
            # Not `send_back`, which would store the value and show it again.
            return self.come_again(typed={type(form).__name__: _harmless(form)}, refusal=refusal.message)
        return self.go("secrets", saying=f"The secret {secret.name} holds {', '.join(secret.keys)}.")


def _harmless(form: forms.Form) -> dict[str, Any]:
    return {name: value for name, value in form.cleaned_data.items() if name not in ("value", "password")}


class DeleteSecret(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        delete_secret(self.access, self.kwargs["name"], **cleaned(Which(request.GET)))
        return self.go("secrets", saying=f"Deleted the secret {self.kwargs['name']}.")
