from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.common import Input
from api.serializers.webhooks import DeliverySerializer
from api.views.base import PageQuery, TenantView, results_of
from jobsvc.jobs.models import Webhook
from jobsvc.notifications import managing
from jobsvc.notifications.notices import Topic


class NewNotificationSerializer(Input):
    channel = serializers.ChoiceField(Webhook.Channel.choices)
    target = serializers.CharField(
        default="", max_length=2000, help_text="A URL or an email address, by default your account's."
    )
    events = serializers.ListField(
        child=serializers.ChoiceField([topic.value for topic in Topic]),
        default=list,
        help_text="By default, all but `started`.",
    )


class NotificationSerializer(serializers.ModelSerializer[Webhook]):
    target = serializers.CharField(source="url")

    class Meta:
        model = Webhook
        fields = ["id", "channel", "target", "events", "created_at"]


class IssuedNotificationSerializer(NotificationSerializer):
    class Meta(NotificationSerializer.Meta):
        fields = [*NotificationSerializer.Meta.fields, "secret"]


@extend_schema(tags=["notifications"])
class Notifications(TenantView):
    @extend_schema(operation_id="list_notifications", responses=results_of(NotificationSerializer))
    def get(self, request: Request, tenant: str) -> Response:
        """Where the caller is told of things in this tenant."""
        return self.listing(NotificationSerializer, managing.notifications_of(self.access))

    @extend_schema(
        operation_id="create_notification",
        request=NewNotificationSerializer,
        responses={201: IssuedNotificationSerializer},
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Has the caller told of their own jobs, sweeps and schedules, and of what awaits their approval."""
        site, body = request.build_absolute_uri("/"), self.body(NewNotificationSerializer)
        shown = IssuedNotificationSerializer(managing.create_notification(self.access, site, **body)).data
        return Response(shown, 201, headers={"Cache-Control": "no-store"})


@extend_schema(tags=["notifications"])
class OneNotification(TenantView):
    @extend_schema(operation_id="delete_notification", responses={204: None})
    def delete(self, request: Request, tenant: str, id: UUID) -> Response:
        """Deletes it with its messages, sent or not."""
        managing.delete_notification(self.access, id)
        return Response(status=204)


@extend_schema(tags=["notifications"])
class Deliveries(TenantView):
    @extend_schema(
        operation_id="list_notification_deliveries",
        parameters=[PageQuery],
        responses=results_of(DeliverySerializer),
    )
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """Its messages and how they fared, newest first."""
        deliveries = managing.find_notification(self.access, id).deliveries.all()
        return self.listing(DeliverySerializer, *self.page(deliveries, "-created_at"))


@extend_schema(tags=["notifications"])
class SendTest(TenantView):
    @extend_schema(operation_id="test_notification", request=None, responses={202: DeliverySerializer})
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Queues a test message."""
        return Response(DeliverySerializer(managing.send_test(self.access, id)).data, 202)
