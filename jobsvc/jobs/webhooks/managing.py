"""A tenant admin's control over webhooks."""

import base64
import secrets
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from jobsvc.jobs.models import Delivery, Webhook
from jobsvc.jobs.webhooks.targets import TargetError, allowed_addresses, parse_url
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError, NotFoundError
from jobsvc.tenants.models import Role

SECRET_PREFIX = "whsec_"
# Each one costs a row for every change of state.
MAX_WEBHOOKS = 10


def webhooks_of(access: Access) -> QuerySet[Webhook]:
    access.require(Role.ADMIN)
    return access.tenant.webhooks.all()


def find_webhook(access: Access, webhook_id: UUID) -> Webhook:
    webhook = webhooks_of(access).filter(pk=webhook_id).first()
    if webhook is None:
        raise NotFoundError("webhook_not_found", f"This tenant has no webhook {webhook_id}.")
    return webhook


def deliveries_of(access: Access, webhook_id: UUID) -> QuerySet[Delivery]:
    return find_webhook(access, webhook_id).deliveries.all()


def create_webhook(access: Access, url: str, states: Sequence[str] = ()) -> Webhook:
    """Show its `secret` to the caller now, and never again."""
    if webhooks_of(access).count() >= MAX_WEBHOOKS:
        raise ConflictError(
            "too_many_webhooks", f"A tenant can have {MAX_WEBHOOKS} webhooks; delete one first."
        )
    try:
        target = parse_url(url)
        allowed_addresses(target)
    except TargetError as error:
        raise InvalidError.at("url", "invalid_target", str(error)) from None
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    with transaction.atomic():
        webhook = access.tenant.webhooks.create(url=url, states=sorted(set(states)), secret=secret)
        # The host alone: the path of a chat service's URL is its password.
        audit(access.caller, access.tenant, "webhook.create", target.host, id=str(webhook.id))
    return webhook


@transaction.atomic
def delete_webhook(access: Access, webhook_id: UUID) -> None:
    webhook = find_webhook(access, webhook_id)
    audit(access.caller, access.tenant, "webhook.delete", parse_url(webhook.url).host, id=str(webhook.id))
    webhook.delete()
