"""Finding out whether a webhook works, and sending again what it missed."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from jobsvc.jobs.models import Delivery, Webhook
from jobsvc.jobs.wake import wake
from jobsvc.jobs.webhooks.managing import find_webhook, webhooks_of
from jobsvc.jobs.webhooks.targets import parse_url
from jobsvc.specs.findings import Json
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import NotFoundError

# No index orders deliveries by their last try, so the latest is sought among the newest.
DELIVERIES_SEARCHED = 50


def latest_try(webhook: Webhook) -> Json | None:
    """Its `at`, its HTTP `status` or its `error`, and whether it `succeeded`."""
    tried = webhook.deliveries.exclude(tries=[]).order_by("-created_at").values_list("tries", flat=True)
    latest = max(
        (tries[-1] for tries in tried[:DELIVERIES_SEARCHED]), key=lambda each: each["at"], default=None
    )
    return latest and latest | {"succeeded": 200 <= latest.get("status", 0) < 300}


@transaction.atomic
def send_test(access: Access, webhook_id: UUID) -> Delivery:
    webhook = find_webhook(access, webhook_id)
    data = {"tenant": access.tenant.name, "webhook": str(webhook.id)}
    payload = {"type": "webhook.test", "timestamp": timezone.now().isoformat(), "data": data}
    return _announce(access, "webhook.test", webhook.deliveries.create(payload=payload))


@transaction.atomic
def resend(access: Access, delivery_id: UUID) -> Delivery:
    """It keeps its id, so a receiver that has had it can tell."""
    deliveries = Delivery.objects.filter(pk=delivery_id, webhook__in=webhooks_of(access))
    if not deliveries.update(status=Delivery.Status.PENDING, next_try_at=timezone.now()):
        raise NotFoundError("delivery_not_found", f"This tenant has no delivery {delivery_id}.")
    return _announce(access, "webhook.resend", deliveries.get())


def _announce(access: Access, action: str, delivery: Delivery) -> Delivery:
    webhook = delivery.webhook
    host = parse_url(webhook.url).host
    audit(access.caller, access.tenant, action, host, id=str(webhook.id), delivery=str(delivery.id))
    wake("notify", str(webhook.id))
    return delivery
