from django import forms
from django.http import HttpRequest, HttpResponse

from jobsvc.jobs.states import State
from jobsvc.jobs.webhooks.managing import create_webhook, delete_webhook, find_webhook, webhooks_of
from jobsvc.portal.views.base import TenantPage
from jobsvc.tenants.errors import ConflictError, InvalidError


class NewWebhook(forms.Form):
    url = forms.CharField(label="URL", max_length=2000)
    states = forms.MultipleChoiceField(
        label="When a job becomes",
        choices=[(state, state.label.lower()) for state in State],
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none chosen, every change of state is sent.",
    )


class Webhooks(TenantPage):
    template, section = "portal/webhooks.html", "webhooks"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._show_webhooks(NewWebhook())

    def post(self, request: HttpRequest) -> HttpResponse:
        form = NewWebhook(request.POST)
        try:
            if form.is_valid():
                return self._show_webhooks(
                    NewWebhook(), create_webhook(self.access, **form.cleaned_data).secret
                )
        except (InvalidError, ConflictError) as refusal:
            form.add_error("url", (refusal.errors or [refusal])[0].message)
        return self._show_webhooks(form)

    def _show_webhooks(self, form: NewWebhook, secret: str = "") -> HttpResponse:
        return self.show(
            400 if form.errors else 200, webhooks=webhooks_of(self.access), form=form, secret=secret
        )


class Deliveries(TenantPage):
    template, section = "portal/deliveries.html", "webhooks"

    def get(self, request: HttpRequest) -> HttpResponse:
        webhook = find_webhook(self.access, self.kwargs["id"])
        return self.show(webhook=webhook, page=self.page_of(webhook.deliveries.all(), "-created_at"))


class DeleteWebhook(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        delete_webhook(self.access, self.kwargs["id"])
        return self.go("webhooks", saying="Deleted the webhook.")
