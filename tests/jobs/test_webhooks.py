"""Every name is resolved by a stub, and every request goes to a receiver that the test starts."""

import json
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from unittest import mock

import pytest
import standardwebhooks
import trustme
from celery.exceptions import SoftTimeLimitExceeded
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import Delivery, Webhook
from jobsvc.jobs.webhooks import targets
from jobsvc.jobs.webhooks.testing import latest_try
from tests.manifests import pytorch_job
from tests.receiver import receiving
from workers import webhooks

LOOPBACK = [ip_network("127.0.0.1/32")]


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """The address that every name has."""
    answer = [ip_address("127.0.0.1")]
    monkeypatch.setattr(targets, "resolve", lambda host: answer)
    return answer


@pytest.fixture
def receiver(settings):
    settings.WEBHOOK_NETWORKS = LOOPBACK
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def admin(member):
    return member("admin")


@pytest.fixture
def webhook(admin, receiver):
    return admin.post("webhooks", {"url": f"http://hooks.test:{receiver.port}/ci"}).json()


def send_all(webhook):
    """Sends what is pending once, whether or not its time has come."""
    Webhook.objects.update(paused_until=None)
    for delivery in Delivery.objects.exclude(next_try_at=None):
        Delivery.objects.filter(pk=delivery.pk).update(next_try_at=delivery.created_at)
    webhooks.notify_webhook(webhook["id"])


def log_of(admin, webhook):
    return admin.get(f"webhooks/{webhook['id']}/deliveries").json()["results"]


def test_a_test_message_that_failed_is_sent_again_under_its_id(admin, webhook, receiver):
    receiver.statuses = [500]
    delivery = admin.post(f"webhooks/{webhook['id']}/test").json()
    send_all(webhook)
    assert latest_try(Webhook.objects.get()).items() >= {"status": 500, "succeeded": False}.items()
    Delivery.objects.update(status="failed", next_try_at=None)

    assert admin.post(f"webhooks/deliveries/{delivery['id']}/resend").json()["status"] == "pending"
    send_all(webhook)

    verifier = standardwebhooks.Webhook(webhook["secret"])
    got = [
        (headers["webhook-id"], verifier.verify(body, headers)["type"]) for headers, body in receiver.requests
    ]
    assert got == [(delivery["id"], "webhook.test")] * 2
    assert latest_try(Webhook.objects.get())["succeeded"]


def test_the_secret_is_stored_encrypted_under_a_key_that_can_be_replaced(admin, webhook, receiver, settings):
    with connection.cursor() as cursor:
        cursor.execute("SELECT secret FROM jobs_webhook")
        assert webhook["secret"].removeprefix("whsec_") not in cursor.fetchone()[0]
    old_key, settings.SECRET_KEY = settings.SECRET_KEY, "the next key"
    admin.submit(pytorch_job())

    send_all(webhook)
    assert receiver.requests == []
    assert "does not open" in log_of(admin, webhook)[0]["tries"][0]["error"]
    with pytest.raises(CommandError, match=f"No key opens the secret of webhook {webhook['id']}"):
        call_command("reencrypt")

    settings.OLD_SECRET_KEYS = [old_key]
    call_command("reencrypt")
    settings.OLD_SECRET_KEYS = []
    send_all(webhook)

    ((headers, body),) = receiver.requests
    assert standardwebhooks.Webhook(webhook["secret"]).verify(body, headers)["type"] == "job.queued"


def test_each_change_of_state_arrives_signed(admin, webhook, receiver, outsider):
    job = admin.submit(pytorch_job())
    admin.act(job, "cancel")
    outsider.submit(pytorch_job())

    send_all(webhook)

    verifier = standardwebhooks.Webhook(webhook["secret"])
    payloads = [verifier.verify(body, headers) for headers, body in receiver.requests]
    assert [(payload["type"], payload["data"]["id"]) for payload in payloads] == [
        ("job.queued", job["id"]),
        ("job.cancelled", job["id"]),
    ]
    assert receiver.requests[0][0]["Host"] == f"hooks.test:{receiver.port}"
    assert "secret" not in admin.get("webhooks").json()["results"][0]


def test_only_the_chosen_states_are_sent(admin, receiver):
    webhook = admin.post(
        "webhooks", {"url": f"http://hooks.test:{receiver.port}", "states": ["cancelled"]}
    ).json()
    admin.act(admin.submit(pytorch_job()), "cancel")

    send_all(webhook)

    assert [json.loads(body)["type"] for _, body in receiver.requests] == ["job.cancelled"]


def test_a_change_that_is_rolled_back_is_not_sent(admin, webhook):
    job = admin.submit(pytorch_job())

    with transaction.atomic():
        cancel_job(admin.access, job["id"])
        transaction.set_rollback(True)

    assert [delivery["payload"]["type"] for delivery in log_of(admin, webhook)] == ["job.queued"]


def test_a_failure_is_retried_under_the_same_id_and_a_redirect_is_not_followed(admin, webhook, receiver):
    receiver.statuses += [500, 307]
    admin.submit(pytorch_job())

    for _ in range(4):
        send_all(webhook)

    (delivery,) = log_of(admin, webhook)
    assert (delivery["status"], [entry["status"] for entry in delivery["tries"]]) == (
        "delivered",
        [500, 307, 204],
    )
    assert [headers["webhook-id"] for headers, _ in receiver.requests] == [delivery["id"]] * 3


@pytest.mark.parametrize(("ending", "is_paused"), [(SystemExit, False), (SoftTimeLimitExceeded, True)])
def test_a_slow_receiver_is_paused_but_not_one_whose_sender_died(admin, webhook, ending, is_paused):
    admin.submit(pytorch_job())

    with mock.patch.object(webhooks, "_post", side_effect=ending), suppress(SystemExit):
        send_all(webhook)

    assert log_of(admin, webhook)[0]["tries"][0]["error"] == "No answer in time."
    assert bool(Webhook.objects.get().paused_until) == is_paused


def test_retries_come_to_an_end(admin, webhook, receiver):
    receiver.statuses += [500] * 20
    admin.submit(pytorch_job())

    for _ in range(20):
        send_all(webhook)

    assert (log_of(admin, webhook)[0]["status"], len(receiver.requests)) == ("failed", 9)


def test_the_address_is_checked_again_for_every_delivery(admin, receiver, settings, dns):
    settings.WEBHOOK_NETWORKS, dns[0] = [ip_network("127.0.0.2/32")], ip_address("127.0.0.2")
    webhook = admin.post("webhooks", {"url": f"http://hooks.test:{receiver.port}"}).json()
    admin.submit(pytorch_job())

    dns[0] = ip_address("127.0.0.1")
    send_all(webhook)

    assert receiver.requests == []
    assert "private or loopback" in log_of(admin, webhook)[0]["tries"][0]["error"]


@pytest.mark.parametrize(("certified", "arrives"), [("hooks.test", 1), ("other.test", 0)])
def test_the_certificate_is_checked_against_the_name(admin, settings, monkeypatch, certified, arrives):
    settings.WEBHOOK_NETWORKS = LOOPBACK
    authority, client, server = (
        trustme.CA(),
        ssl.create_default_context(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
    )
    authority.configure_trust(client)
    authority.issue_cert(certified).configure_cert(server)
    monkeypatch.setattr(webhooks, "_trusted", lambda: client)

    with receiving(server) as receiver:
        webhook = admin.post("webhooks", {"url": f"https://hooks.test:{receiver.port}"}).json()
        admin.submit(pytorch_job())
        send_all(webhook)

    assert len(receiver.requests) == arrives


@pytest.mark.parametrize(
    "url",
    [
        "http://hooks.test",
        "hooks.test",
        "ftp://hooks.test",
        "http://me:pw@hooks.test",
        "http://[",
        "http://a:99999",
    ],
)
def test_a_bad_or_private_target_is_refused_at_once(admin, url):
    assert [error["field"] for error in admin.post("webhooks", {"url": url}).json()["errors"]] == ["url"]


PRIVATE = "127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 169.254.1.1 224.0.0.1"
PRIVATE_V6 = "::1 :: fd00::1 fe80::1"
WRAPPED = "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ::10.0.0.1"


@pytest.mark.parametrize("address", f"{PRIVATE} {PRIVATE_V6} {WRAPPED}".split())
def test_addresses_that_are_not_public(address):
    assert not targets.is_allowed(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f:cb07::1", "64:ff9b::93.184.215.14"])
def test_public_addresses(address):
    assert targets.is_allowed(ip_address(address))
