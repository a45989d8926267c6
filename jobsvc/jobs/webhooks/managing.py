"""A tenant admin's control over webhooks."""

import base64
import secrets
from collections.abc import Sequence
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from jobsvc.jobs.models import Delivery, Webhook
from jobsvc.jobs.webhooks.targets import TargetError, allowed_addresses, parse_url
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError, NotFoundError
from jobsvc.tenants.models import Role, Tenant

SECRET_PREFIX = "whsec_"
# Each one costs a row for every change of state.
MAX_WEBHOOKS = 10


def webhooks_of(access: Access) -> QuerySet[Webhook]:
    access.require(Role.ADMIN)
    return access.tenant.webhooks.filter(owner="")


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
    check_url(url)
    with transaction.atomic():
        access.hold(Role.ADMIN)
        webhook = access.tenant.webhooks.create(
            url=url, states=sorted(set(states)), secret=new_secret(), made_by=access.caller.user
        )
        audit(access.caller, access.tenant, "webhook.create", host_of(webhook), id=str(webhook.id))
    return webhook


def check_url(url: str, field: str = "url") -> None:
    try:
        allowed_addresses(parse_url(url))
    except TargetError as error:
        raise InvalidError.at(field, "invalid_target", str(error)) from None


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def host_of(webhook: Webhook) -> str:
    """What the audit record may show: the path of a chat service's URL is its password."""
    return webhook.url if webhook.channel == Webhook.Channel.EMAIL else parse_url(webhook.url).host


@transaction.atomic
def delete_webhook(access: Access, webhook_id: UUID) -> None:
    _delete(access.caller, find_webhook(access, webhook_id))


def delete_webhooks_of(caller: Caller, user: User, tenant: Tenant, **signal: object) -> None:
    """Of someone whose access has ended, to whom they would go on telling of the tenant's jobs."""
    for webhook in tenant.webhooks.filter(made_by=user):
        _delete(caller, webhook)


def _delete(caller: Caller, webhook: Webhook) -> None:
    audit(caller, webhook.tenant, "webhook.delete", host_of(webhook), id=str(webhook.id))
    webhook.delete()
