from django import forms
from django.http import HttpRequest, HttpResponse

from jobsvc.jobs.states import State
from jobsvc.jobs.webhooks.managing import create_webhook, delete_webhook, find_webhook, webhooks_of
from jobsvc.jobs.webhooks.testing import latest_try, resend, send_test
from jobsvc.portal.views.base import TenantPage
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.models import Role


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
        return self.show(
            webhooks=[(webhook, latest_try(webhook)) for webhook in webhooks_of(self.access)],
            form=self.form_to_show(NewWebhook),
            secret=self.carried.get("secret"),
        )

    def post(self, request: HttpRequest) -> HttpResponse:
        self.access.require(Role.ADMIN)
        form = NewWebhook(request.POST)
        if not form.is_valid():
            return self.send_back()
        try:
            return self.come_again(secret=create_webhook(self.access, **form.cleaned_data).secret)
        except (InvalidError, ConflictError) as refusal:
            return self.send_back(url=(refusal.errors or [refusal])[0].message)


class Deliveries(TenantPage):
    template, fragment, section = "portal/deliveries.html", "portal/parts/deliveries.html", "webhooks"

    def get(self, request: HttpRequest) -> HttpResponse:
        webhook = find_webhook(self.access, self.kwargs["id"])
        return self.show(webhook=webhook, page=self.page_of(webhook.deliveries.all(), "-created_at"))


class SendTest(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        delivery = send_test(self.access, self.kwargs["id"])
        return self.go("deliveries", delivery.webhook_id, saying="A test message is on its way.")


class Resend(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        delivery = resend(self.access, self.kwargs["id"])
        return self.go("deliveries", delivery.webhook_id, saying="The message is on its way again.")


class DeleteWebhook(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        delete_webhook(self.access, self.kwargs["id"])
        return self.go("webhooks", saying="Deleted the webhook.")
