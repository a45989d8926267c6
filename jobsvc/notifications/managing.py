"""A person's choice of where to be told, and of what. Each choice is a webhook that has an owner."""

from collections.abc import Collection
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.jobs.models import Delivery, Webhook
from jobsvc.jobs.wake import wake
from jobsvc.jobs.webhooks.managing import check_url, host_of, new_secret
from jobsvc.notifications.notices import Topic
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError, NotFoundError
from jobsvc.tenants.models import Role

Channel = Webhook.Channel
# For one person in one tenant.
MAX_NOTIFICATIONS = 5
DEFAULT_TOPICS = [topic for topic in Topic if topic is not Topic.STARTED]


def notifications_of(access: Access) -> QuerySet[Webhook]:
    """The caller's own. Nobody else sees them, as a chat service's URL is its password."""
    access.require(Role.SUBMITTER)
    caller = access.caller
    theirs = access.tenant.webhooks.exclude(owner="")
    return theirs.filter(made_by=caller.user, owner_token=caller.service_token)


def find_notification(access: Access, notification_id: UUID) -> Webhook:
    if not (found := notifications_of(access).filter(pk=notification_id).first()):
        raise NotFoundError("notification_not_found", f"You have no notification {notification_id} here.")
    return found


def create_notification(
    access: Access, site: str, channel: str, target: str = "", events: Collection[str] = ()
) -> Webhook:
    """`site` is where the caller reaches us. A target that they have already gets these events."""
    existing, caller = notifications_of(access), access.caller
    if channel == Channel.EMAIL:
        target = target or ("" if caller.service_token else caller.user.email)
        _check_address(target)
    else:
        check_url(target, "target")
    with transaction.atomic():
        access.hold(Role.SUBMITTER)
        notification = existing.filter(channel=channel, url=target).first()
        if not notification and existing.count() >= MAX_NOTIFICATIONS:
            message = f"You can have {MAX_NOTIFICATIONS} notifications in a tenant; delete one first."
            raise ConflictError("too_many_notifications", message)
        notification = notification or Webhook(
            tenant=access.tenant,
            channel=channel,
            url=target,
            secret=new_secret(),
            made_by=caller.user,
            owner=caller.name,
            owner_token=caller.service_token,
        )
        notification.events = [topic.value for topic in Topic if topic in (events or DEFAULT_TOPICS)]
        notification.site = site.rstrip("/")
        notification.save()
        _audit(access, "create", notification)
    return notification


def _check_address(address: str) -> None:
    if not settings.SENDS_EMAIL:
        message = "This service sends no email; a platform admin can set JOBSVC_EMAIL_URL."
        raise InvalidError.at("channel", "email_not_set_up", message)
    try:
        validate_email(address)
        if not (address.isascii() and address.isprintable()):
            raise ValidationError("")
    except ValidationError:
        raise InvalidError.at("target", "invalid_target", "Give one email address, in ASCII.") from None
    if (domains := settings.EMAIL_DOMAINS) and address.rpartition("@")[2].lower() not in domains:
        raise InvalidError.at("target", "invalid_target", f"Use an address at {' or '.join(domains)}.")


@transaction.atomic
def delete_notification(access: Access, notification_id: UUID) -> None:
    notification = find_notification(access, notification_id)
    _audit(access, "delete", notification)
    notification.delete()


@transaction.atomic
def send_test(access: Access, notification_id: UUID) -> Delivery:
    notification, tenant = find_notification(access, notification_id), access.tenant.name
    payload = {
        "type": "notification.test",
        "timestamp": timezone.now().isoformat(),
        "title": f"A test for {notification.owner} in {tenant}",
        "text": "Your notifications arrive here.",
        "url": f"{notification.site}/t/{tenant}/notifications",
        "data": {"tenant": tenant},
    }
    _audit(access, "test", notification)
    wake("notify", str(notification.id))
    return notification.deliveries.create(payload=payload)


def _audit(access: Access, action: str, notification: Webhook) -> None:
    detail = {"id": str(notification.id), "channel": notification.channel}
    audit(access.caller, access.tenant, f"notification.{action}", host_of(notification), **detail)
