from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse

from jobsvc.jobs.webhooks.testing import latest_try
from jobsvc.notifications import managing
from jobsvc.notifications.managing import DEFAULT_TOPICS, Channel
from jobsvc.notifications.notices import Topic
from jobsvc.portal.views.base import TenantPage
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.models import Role

TOPICS = {
    Topic.STARTED: "starts",
    Topic.SUCCEEDED: "succeeds",
    Topic.FAILED: "fails",
    Topic.CANCELLED: "is cancelled by another",
    Topic.WARNING: "stalls or leaves GPUs idle",
    Topic.APPROVAL: "awaits my approval",
}


def channels() -> list[tuple[str, str]]:
    return [(each.value, each.label) for each in Channel if settings.SENDS_EMAIL or each != Channel.EMAIL][
        ::-1
    ]


class NewNotification(forms.Form):
    channel = forms.ChoiceField(label="By", choices=channels)
    target = forms.CharField(label="Address or URL", max_length=2000)
    events = forms.MultipleChoiceField(
        label="When something", choices=TOPICS, initial=DEFAULT_TOPICS, widget=forms.CheckboxSelectMultiple
    )


class Notifications(TenantPage):
    template, section = "portal/notifications.html", "notifications"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(
            notifications=[(each, latest_try(each)) for each in managing.notifications_of(self.access)],
            form=self.form_to_show(NewNotification),
            secret=self.carried.get("secret"),
        )

    def post(self, request: HttpRequest) -> HttpResponse:
        self.access.require(Role.SUBMITTER)
        form = NewNotification(request.POST)
        if not form.is_valid():
            return self.send_back()
        try:
            made = managing.create_notification(
                self.access, request.build_absolute_uri("/"), **form.cleaned_data
            )
        except (InvalidError, ConflictError) as refusal:
            return self.send_back(target=(refusal.errors or [refusal])[0].message)
        if made.channel == Channel.WEBHOOK:
            return self.come_again(secret=made.secret)
        return self.go("notifications", saying="Saved. Send a test to see that it works.")


class SendTest(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        managing.send_test(self.access, self.kwargs["id"])
        return self.go("notifications", saying="A test message is on its way.")


class Delete(TenantPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        managing.delete_notification(self.access, self.kwargs["id"])
        return self.go("notifications", saying="Deleted the notification.")
