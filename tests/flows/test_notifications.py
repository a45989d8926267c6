"""Every message goes to a receiver on loopback that the test starts."""

import json
import socket
from email import message_from_bytes, policy
from ipaddress import ip_network

import pytest
import standardwebhooks
from aiosmtpd.controller import Controller
from django.db import transaction

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Delivery, Failure, Webhook
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.tenants.tokens import create_service_token
from tests.flows.helpers import end, errors_of, latest, step
from tests.portal.visitor import Visitor, text_of
from tests.receiver import receiving
from tests.sweeps.playing import Playing
from workers import webhooks

HOSTILE = "<!channel> @here <https://example.invalid|click> &\r\nBcc: other@example.invalid"


@pytest.fixture
def receiver(settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    with receiving() as receiver:
        receiver.url = f"http://127.0.0.1:{receiver.port}/hook"
        yield receiver


class Mailbox:
    def __init__(self):
        self.envelopes, self.answers = [], []

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return self.answers.pop(0) if self.answers else "250 OK"


@pytest.fixture
def mailbox(settings):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Mailbox(), "127.0.0.1", port, server_hostname="localhost", ready_timeout=30)
    server.start()
    settings.SENDS_EMAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port
    yield server.handler
    server.stop()


def subscribe(person, channel, target, *events):
    response = person.post("notifications", {"channel": channel, "target": target, "events": events})
    assert response.status_code == 201, response.content
    return response.json()


def send():
    for webhook in webhooks.webhooks_with_work():
        webhooks.notify_webhook(str(webhook.id))


def told(person):
    payloads = Delivery.objects.filter(webhook__made_by=person.user).order_by("created_at")
    return [(each.payload["type"], each.payload["data"]["name"]) for each in payloads]


def crash(person, name="train"):
    person.submit(step(name))
    facts = {"attempt": 1, "pod": f"{name}-master-0", "exit_code": 1, "hint": "Read its log."}
    Failure.objects.create(job=latest(name), exception="KeyError: 'lr'", last_lines=[HOSTILE], **facts)
    end(name, "failed", f"It failed: {HOSTILE}")


def test_a_person_hears_of_their_own_jobs_only_and_a_failure_has_its_cause_and_a_link(
    owner, teammate, receiver
):
    secret = subscribe(owner, "webhook", receiver.url)["secret"]
    crash(teammate, "theirs")
    crash(owner)

    send()

    ((headers, body),) = receiver.requests
    payload = standardwebhooks.Webhook(secret).verify(body, headers)
    assert (payload["type"], payload["title"]) == ("job.failed", "Job train failed in vision")
    assert payload["data"]["failure"]["exception"] in payload["text"]
    assert "train" in text_of(Visitor(owner).get(payload["url"].removeprefix("http://testserver")))


def test_a_jobs_words_mention_nobody_in_slack(owner, receiver):
    subscribe(owner, "slack", receiver.url)
    crash(owner)

    send()

    text = json.loads(receiver.requests[0][1])["text"]
    assert "&lt;!channel&gt;" in text
    assert [each for each in ("<", ">", "@here") if each in text] == []
    assert text.endswith(f"/t/vision/jobs/{latest('train').id}")


def test_email_reaches_one_address_with_no_header_of_the_jobs_and_is_tried_again(owner, mailbox):
    subscribe(owner, "email", "owner@example.invalid")
    crash(owner)
    mailbox.answers.append("451 Try later")

    send()
    assert "Try later" in Delivery.objects.get().tries[0]["error"]
    Delivery.objects.update(next_try_at="2000-01-01T00:00Z")
    Webhook.objects.update(paused_until=None)
    send()

    first, second = (message_from_bytes(each.content, policy=policy.default) for each in mailbox.envelopes)
    assert (Delivery.objects.get().status, first["Message-ID"]) == ("delivered", second["Message-ID"])
    assert (mailbox.envelopes[1].rcpt_tos, second["Bcc"]) == (["owner@example.invalid"], None)
    assert second["Subject"] == "[jobsvc] Job train failed in vision"
    assert "KeyError: 'lr'" in second.get_content()


def test_a_target_that_cannot_be_used_is_refused(owner, settings, receiver):
    def refusal(channel, target):
        return errors_of(owner.post("notifications", {"channel": channel, "target": target}))

    assert refusal("email", "a@example.invalid") == [("channel", "email_not_set_up")]
    settings.SENDS_EMAIL, settings.EMAIL_DOMAINS, settings.WEBHOOK_NETWORKS = True, ["example.invalid"], []
    for address in (
        "a@example.invalid\nBcc: b@example.invalid",
        "a@example.invalid,b@example.invalid",
        "a@other.invalid",
    ):
        assert refusal("email", address) == [("target", "invalid_target")]
    assert refusal("slack", receiver.url) == [("target", "invalid_target")]


def test_a_start_and_each_warning_are_told_once_however_they_flap(owner, receiver):
    subscribe(owner, "webhook", receiver.url, "started", "warning")
    owner.submit(step("train"))
    admit_jobs(owner.access.tenant.id)

    for reason in ["running", "stalled", "running", "idle_gpus", "stalled", "running", "idle_gpus"]:
        with transaction.atomic():
            change_state([latest("train")], State.RUNNING, reason, "So it stands.")

    assert [event for event, _ in told(owner)] == ["job.running", "job.stalled", "job.idle_gpus"]


def test_approvers_hear_of_what_awaits_them_while_they_are_approvers(owner, member, receiver):
    approver, admin = member("approver"), member("admin")
    owner.access.tenant.approval_rules.create(name="all")
    for person in (owner, approver):
        subscribe(person, "slack", receiver.url)

    approver.act(owner.submit(step("big")), "reject")
    approver.submit(step("own"))
    admin.request("PUT", "members/approver", {"role": "submitter"})
    owner.submit(step("later"))

    assert (told(approver), told(owner)) == ([("job.awaiting_approval", "big")], [("job.rejected", "big")])


def test_only_a_cancellation_by_somebody_else_is_told(owner, member, receiver):
    subscribe(owner, "slack", receiver.url)

    owner.act(owner.submit(step("mine")), "cancel")
    member("admin").act(owner.submit(step("stopped")), "cancel")

    assert told(owner) == [("job.cancelled", "stopped")]


def test_a_schedule_tells_once_that_its_runs_are_refused(owner, platform_admin, receiver):
    subscribe(owner, "slack", receiver.url)
    schedule = owner.post("schedules", {"name": "nightly", "cron": "@daily", "job": step("x", gpus=4)}).json()
    platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": {"nvidia.com/gpu": 1}})

    for _ in range(3):
        assert owner.post(f"schedules/{schedule['id']}/run").json()["code"] == "run_refused"

    assert told(owner) == [("schedule.refused", "nightly")]


def test_notifications_are_private_and_end_with_their_owners_access(owner, member, receiver, mailbox):
    admin = member("admin")
    mine = subscribe(owner, "email", "owner@example.invalid")
    token, secret = create_service_token(admin.access, "ci", "submitter")
    subscribe(admin.with_token(secret), "slack", receiver.url)
    job = admin.with_token(secret).submit(step("nightly"))

    assert admin.get("webhooks").json()["results"] == admin.get("notifications").json()["results"] == []
    assert admin.get(f"notifications/{mine['id']}/deliveries").status_code == 404
    admin.request("DELETE", "members/owner")
    admin.request("DELETE", f"tokens/{token.id}")
    admin.act(job, "cancel")
    assert not Webhook.objects.filter(pk=mine["id"]).exists()
    assert not Delivery.objects.exists()


def test_the_portal_adds_one_and_shows_that_it_works(owner, receiver):
    visitor = Visitor(owner)
    visitor.post("notifications", {"channel": "slack", "target": receiver.url, "events": ["failed"]})

    visitor.post(f"notifications/{Webhook.objects.get().id}/test")
    send()

    assert "Working" in text_of(visitor.get("notifications"))
    assert "A test for owner" in json.loads(receiver.requests[0][1])["text"]


def test_a_sweep_sends_one_message_with_its_best_trial(owner, receiver):
    subscribe(owner, "slack", receiver.url)
    sweep = Playing(owner, parameters={"LR": [1, 2, 3]})

    sweep.end(0, 0.5)
    sweep.end(1, state=State.FAILED)
    sweep.end(2, 0.7)

    assert told(owner) == [("sweep.failed", "lr")]
    assert "The best is lr-0" in Delivery.objects.get().payload["text"]
