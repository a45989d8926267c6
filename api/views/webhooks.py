from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.webhooks import (
    DeliverySerializer,
    IssuedWebhookSerializer,
    NewWebhookSerializer,
    WebhookSerializer,
)
from api.views.base import PageQuery, TenantView, results_of
from jobsvc.jobs.webhooks.managing import create_webhook, delete_webhook, deliveries_of, webhooks_of
from jobsvc.jobs.webhooks.testing import resend, send_test


@extend_schema(tags=["webhooks"])
class Webhooks(TenantView):
    @extend_schema(operation_id="list_webhooks", responses=results_of(WebhookSerializer))
    def get(self, request: Request, tenant: str) -> Response:
        """For the tenant's admins."""
        return self.listing(WebhookSerializer, webhooks_of(self.access))

    @extend_schema(
        operation_id="create_webhook", request=NewWebhookSerializer, responses={201: IssuedWebhookSerializer}
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Has a signed POST sent to the URL whenever a job changes state. The secret is shown only now."""
        webhook = create_webhook(self.access, **self.body(NewWebhookSerializer))
        return Response(IssuedWebhookSerializer(webhook).data, 201, headers={"Cache-Control": "no-store"})


@extend_schema(tags=["webhooks"])
class OneWebhook(TenantView):
    @extend_schema(operation_id="delete_webhook", responses={204: None})
    def delete(self, request: Request, tenant: str, id: UUID) -> Response:
        """Deletes the webhook with its deliveries, sent or not."""
        delete_webhook(self.access, id)
        return Response(status=204)


@extend_schema(tags=["webhooks"])
class Deliveries(TenantView):
    @extend_schema(
        operation_id="list_deliveries", parameters=[PageQuery], responses=results_of(DeliverySerializer)
    )
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The delivery log, newest first."""
        return self.listing(DeliverySerializer, *self.page(deliveries_of(self.access, id), "-created_at"))


@extend_schema(tags=["webhooks"])
class SendTest(TenantView):
    @extend_schema(operation_id="test_webhook", request=None, responses={202: DeliverySerializer})
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Queues a message of the type `webhook.test`. The delivery log shows how it fares."""
        return Response(DeliverySerializer(send_test(self.access, id)).data, 202)


@extend_schema(tags=["webhooks"])
class Resend(TenantView):
    @extend_schema(operation_id="resend_delivery", request=None, responses={202: DeliverySerializer})
    def post(self, request: Request, tenant: str, id: UUID) -> Response:
        """Has a delivery tried again now, under the same `webhook-id`."""
        return Response(DeliverySerializer(resend(self.access, id)).data, 202)
