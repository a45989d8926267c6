"""Sending from the outbox, at least once each. A POST is signed as Standard Webhooks specifies."""

import base64
import hmac
import json
import ssl
import time
from datetime import timedelta
from functools import cache

import httpx
from celery.exceptions import SoftTimeLimitExceeded
from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.jobs.models import Delivery, Webhook
from jobsvc.jobs.webhooks.managing import SECRET_PREFIX
from jobsvc.jobs.webhooks.targets import TargetError, allowed_addresses, parse_url
from jobsvc.locks import one_of
from jobsvc.notifications.formats import as_email, for_slack
from jobsvc.specs.findings import Json

# The pauses between tries, which add up to about a day.
RETRY_SECONDS = (2, 10, 60, 300, 1800, 7200, 18000, 60000)
TIMEOUT_SECONDS = 10
TASK_SECONDS = 5
# Also ends a receiver that trickles its answer, which no read timeout would.
TIME_LIMIT_SECONDS = 45
SMTP_OK = 250
NO_ANSWER = {"error": "No answer in time."}


def webhooks_with_work() -> QuerySet[Webhook]:
    has_due = Exists(Delivery.objects.filter(webhook=OuterRef("pk"), next_try_at__lte=Now()))
    return Webhook.objects.filter(has_due).exclude(paused_until__gt=Now())


def notify_webhook(webhook_id: str) -> None:
    with one_of(1, f"notify {webhook_id}") as is_ours:
        stop_at = time.monotonic() + TASK_SECONDS
        while is_ours and time.monotonic() < stop_at:
            webhook = webhooks_with_work().filter(pk=webhook_id).first()
            due = (
                webhook and webhook.deliveries.filter(next_try_at__lte=Now()).order_by("next_try_at").first()
            )
            if not webhook or not due:
                return
            _deliver(webhook, due)


def _deliver(webhook: Webhook, delivery: Delivery) -> None:
    # Recorded as having failed before it is sent, so that a try which kills the worker counts too.
    began = time.monotonic()
    _record(delivery, NO_ANSWER)
    try:
        result: Json = {
            "status": (_mail if webhook.channel == Webhook.Channel.EMAIL else _post)(webhook, delivery)
        }
    except SoftTimeLimitExceeded:
        result = NO_ANSWER
    except TargetError as error:
        result = {"error": str(error)}
    except (httpx.HTTPError, OSError) as error:
        result = {"error": f"{type(error).__name__}: {error}"}
    _record(delivery, result)
    _pause(webhook, (time.monotonic() - began) * 5 if "error" in result else 0)


def _pause(webhook: Webhook, seconds: float) -> None:
    Webhook.objects.filter(pk=webhook.pk).update(paused_until=Now() + timedelta(seconds=seconds))


def _record(delivery: Delivery, result: Json) -> None:
    now, earlier = timezone.now(), len(delivery.tries)
    status, next_try_at = Delivery.Status.FAILED, None
    if httpx.codes.is_success(result.get("status", 0)):
        status = Delivery.Status.DELIVERED
    elif earlier < len(RETRY_SECONDS):
        status, next_try_at = Delivery.Status.PENDING, now + timedelta(seconds=RETRY_SECONDS[earlier])
    tries = [*delivery.tries, {"at": now.isoformat(), **result}]
    Delivery.objects.filter(pk=delivery.pk).update(status=status, next_try_at=next_try_at, tries=tries)


def _mail(webhook: Webhook, delivery: Delivery) -> int:
    if not settings.SENDS_EMAIL:
        raise TargetError("This service no longer sends email; tell a platform admin.")
    as_email(delivery, webhook.url).send()
    return SMTP_OK


def _post(webhook: Webhook, delivery: Delivery) -> int:
    if webhook.secret is None:
        raise TargetError("The service's key does not open this webhook's secret; tell a platform admin.")
    url = parse_url(webhook.url)
    payload = for_slack(delivery.payload) if webhook.channel == Webhook.Channel.SLACK else delivery.payload
    body, timestamp = json.dumps(payload).encode(), str(int(time.time()))
    key = base64.b64decode(webhook.secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{delivery.id}.{timestamp}.".encode() + body, "sha256")
    headers = {
        "Host": url.netloc.decode(),
        "Content-Type": "application/json",
        "User-Agent": "jobsvc",
        "webhook-id": str(delivery.id),
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    addresses = allowed_addresses(url)
    # Each try takes the next address, in case one of them is down.
    pinned = url.copy_with(host=str(addresses[len(delivery.tries) % len(addresses)]))
    # No proxy and no redirect, as either would go to an address that we have not checked.
    with httpx.Client(trust_env=False, verify=_trusted(), timeout=TIMEOUT_SECONDS) as client:
        extensions = {"sni_hostname": url.raw_host.decode()}
        with client.stream("POST", pinned, content=body, headers=headers, extensions=extensions) as response:
            return response.status_code


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()
