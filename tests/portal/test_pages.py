import json
from datetime import date
from ipaddress import ip_network
from uuid import uuid4

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobsvc.jobs.models import Failure, Job
from jobsvc.jobs.models.usage import Outcome
from jobsvc.jobs.submitting import submit_jobs
from jobsvc.pages.charts import daily_chart
from jobsvc.portal.views.base import PAGE_SIZE
from jobsvc.tenants.models import Membership
from jobsvc.tenants.tokens import authenticate
from tests.manifests import gpu_job, pytorch_job
from tests.portal.visitor import HTMX, Html, text_of
from tests.receiver import receiving
from tests.tenant_fixtures import make_person

MARKUP = '<blink id="x">hi</blink>'


@pytest.fixture
def admin(visit, member):
    return visit(member("admin"))


def submit_many(person, count, prefix="job"):
    return submit_jobs(person.access, json.dumps([pytorch_job(f"{prefix}-{n}") for n in range(count)]))


def names(response):
    return [entry.job.name for entry in response.context["jobs"]]


def test_the_front_page_leads_to_the_tenant_last_visited(visit, outsider, tenant):
    Membership.objects.create(tenant=tenant, user=outsider.user)
    portal = visit(outsider)
    assert portal.get("/").context["tenant"].name == "speech"

    portal.get("/t/vision/jobs")

    assert portal.get("/").context["tenant"].name == "vision"


def test_someone_in_no_tenant_is_told_what_to_do(visit):
    assert "add your username, newcomer" in text_of(visit(make_person("newcomer", "")).get("/"))


def test_the_overview_has_the_quota_in_use_and_the_queue(portal, tenant):
    tenant.placements.update(quota={"nvidia.com/gpu": "4"})
    running = portal.person.submit(gpu_job("first", 3))
    portal.person.submit(gpu_job("second", 3))
    Job.objects.filter(pk=running["id"]).update(state="running")

    shown = text_of(portal.get(""))

    assert "GPUs 3 of 4" in shown
    assert shown.index("first") < shown.index("Queue 1") < shown.index("second")


def test_the_overview_lists_failures_by_their_end(portal):
    older, newer = submit_many(portal.person, 2)
    for job in (newer, older):
        Job.objects.filter(pk=job.pk).update(state="failed", finished_at=timezone.now())

    assert [entry.job for entry in portal.get("").context["failed"]] == [older, newer]


def test_pages_of_the_list_keep_the_filters_and_hold_every_job_once(portal):
    portal.person.submit(pytorch_job("other"))
    jobs = submit_many(portal.person, PAGE_SIZE + 2)

    first = portal.get("jobs?search=job")
    second = portal.get("jobs" + Html(first).by_id("next-page")["href"])

    assert names(first) + names(second) == [job.name for job in reversed(jobs)]
    assert names(portal.get("jobs" + Html(second).by_id("previous-page")["href"])) == names(first)


@pytest.mark.parametrize("link", ["next-page", "previous-page"])
def test_a_page_whose_jobs_have_left_the_list_shows_the_nearest_ones(portal, link):
    submit_many(portal.person, 2 * PAGE_SIZE)
    path = "jobs" + Html(portal.get("jobs?state=queued")).by_id("next-page")["href"]
    if link == "previous-page":
        path = "jobs" + Html(portal.get(path)).by_id(link)["href"]
    Job.objects.filter(name__in=names(portal.get(path))).update(state="cancelled", finished_at=timezone.now())

    shown = portal.get(path)

    assert names(shown) == names(portal.get("jobs?state=queued"))
    assert (len(names(shown)), Html(shown).by_id("previous-page")) == (PAGE_SIZE, None)


def test_suspended_jobs_have_a_filter_and_a_place_in_the_overview(portal):
    portal.person.submit(pytorch_job("paused", run_policy={"suspend": True}))
    portal.person.submit(pytorch_job("waiting"))

    states = {label: value for value, label in portal.get("jobs").context["states"].items()}

    assert names(portal.get(f"jobs?state={states['Suspended']}")) == ["paused"]
    assert names(portal.get(f"jobs?state={states['Waiting']}")) == ["waiting"]
    assert [entry.job.name for entry in portal.get("").context["suspended"]] == ["paused"]


def test_the_audit_page_and_the_api_find_the_same_entries(admin):
    token = admin.person.post("tokens", {"name": "ci", "role": "submitter"}).json()
    job = admin.person.with_token(token["token"]).submit(pytorch_job())
    admin.person.act(job, "cancel")
    day = admin.person.get("audit").json()["results"][0]["at"][:10]
    wanted = {
        "token=ci": ["job.submit"],
        f"token={token['id']}": ["job.submit"],
        "user=token:ci": ["job.submit"],
        f"subject={job['id']}": ["job.cancel", "job.submit"],
        "action=Cancel": ["job.cancel"],
        "action=job": ["job.cancel", "job.submit"],
        f"action=cancel&since={day}&until={day}": ["job.cancel"],
        "since=9999-12-31": [],
        "until=2001-01-01": [],
    }

    for query, actions in wanted.items():
        assert [entry.action for entry in admin.get(f"audit?{query}").context["page"].rows] == actions, query
        assert [entry["action"] for entry in admin.person.get(f"audit?{query}").json()["results"]] == actions


@pytest.mark.parametrize(("path", "queries"), [("", 11), ("jobs", 7), ("approvals", 8), ("audit", 6)])
def test_a_list_takes_the_same_queries_however_long(admin, tenant, path, queries):
    def count():
        with CaptureQueriesContext(connection) as captured:
            assert admin.get(path).status_code == 200
        return len(captured)

    admin.get(path)
    counts = []
    for size in (1, 8):
        submit_many(admin.person, size, f"queued-{size}")
        rule = tenant.approval_rules.create(name="all")
        submit_many(admin.person, size, f"held-{size}")
        rule.delete()
        counts.append(count())

    assert counts == [queries, queries]


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("jobs?state=done", 200, "done is not one of the available choices"),
        ("jobs?search=%00", 400, "a character that it cannot take"),
        ("jobs?cursor=cD1ub25zZW5zZQ==", 404, "is broken"),
        ("audit?cursor=cD1ub25zZW5zZQ==", 404, "is broken"),
        ("usage?days=100000", 400, "days: Ensure this value is less than or equal to 366"),
        ("submit?clone=7", 400, "clone: Enter a valid UUID"),
        ("submit?example=../urls", 404, "no such example"),
        ("nowhere", 404, "no page at this address"),
    ],
)
def test_a_mangled_address_is_explained(admin, path, status, message):
    response = admin.get(path)

    assert response.status_code == status
    assert message in text_of(response)


def test_a_job_offers_only_the_actions_of_ones_role(visit, owner, teammate, member, tenant):
    tenant.approval_rules.create(name="all")
    job = owner.submit(pytorch_job())

    def offered(person):
        addresses = Html(visit(person).get(f"jobs/{job['id']}")).values("formaction")
        return {address.rpartition("/")[2] for address in addresses if job["id"] in address}

    assert offered(owner) == {"cancel"}
    assert offered(member("approver")) == {"approve", "reject"}
    assert offered(teammate) == offered(member("viewer")) == set()


def test_polling_stops_with_the_job_and_repeats_itself_until_then(portal):
    path = f"jobs/{portal.person.submit(pytorch_job())['id']}"
    first, second = (portal.get(path, headers=HTMX) for _ in range(2))
    assert (first.status_code, first.text) == (200, second.text)

    portal.post(f"{path}/cancel")

    assert portal.get(path, headers=HTMX).status_code == 286
    assert "You cannot cancel a job that is cancelled." in text_of(portal.post(f"{path}/cancel"))


def test_cancelling_several_does_what_it_may_and_says_what_it_may_not(portal, teammate):
    jobs = [*submit_many(teammate, 1, "theirs"), *submit_many(portal.person, 2)]

    shown = text_of(portal.post("jobs/cancel", {"job": [job.id for job in jobs]}))

    assert "Cancelled 2 jobs. Could not cancel theirs-0. Only teammate or" in shown
    assert [Job.objects.get(pk=job.pk).state for job in jobs] == ["queued", "cancelled", "cancelled"]


@pytest.mark.parametrize(
    ("referer", "is_followed"),
    [("http://testserver/t/vision/jobs?state=queued", True), ("http://else.invalid/", False)],
)
def test_an_action_goes_back_only_within_the_portal(portal, referer, is_followed):
    response = portal.client.post(portal.url("jobs/cancel"), headers={"Referer": referer})

    assert response["Location"] == (referer if is_followed else "/t/vision/jobs")


def test_markup_is_shown_as_text(admin, owner, tenant):
    tenant.approval_rules.create(name=MARKUP)
    job, _ = (owner.submit(pytorch_job(name, f"echo '{MARKUP}'")) for name in ("a", "b"))
    path = f"jobs/{job['id']}"
    admin.post(f"{path}/reject", {"comment": MARKUP})
    admin.post("tokens", {"name": MARKUP, "role": "viewer", "days": 1})
    tenant.webhooks.create(url=MARKUP)
    tenant.usage.create(day=timezone.now(), user=MARKUP, job_id=job["id"], attempt=1, gpu_hours=1)
    # The pipeline refuses such names and labels, so they are put in behind it.
    Job.objects.filter(pk=job["id"]).update(state="failed", name=MARKUP, labels={"items": MARKUP})
    Failure.objects.create(
        job_id=job["id"], attempt=1, pod=MARKUP, hint=MARKUP, exception=MARKUP, last_lines=[MARKUP]
    )
    paths = ["", "jobs", "approvals", "audit", "tokens", "webhooks", "usage", f"submit?clone={job['id']}"]

    for page in [*paths, path, f"{path}/manifests", f"{path}/logs"]:
        html = Html(admin.get(page))
        assert MARKUP in html.text, page
        assert "blink" not in dict(html.elements), page


@pytest.mark.parametrize("path", ["/t/vision/", "/accounts/login/", "/nowhere"])
def test_pages_forbid_inline_code_and_other_origins(tenant, path):
    policy = Client().get(path)["Content-Security-Policy"]

    assert policy.startswith("default-src 'self';")
    assert "unsafe" not in policy


def test_a_post_from_elsewhere_is_refused(visit, owner):
    job = owner.submit(pytorch_job())

    response = visit(owner, enforce_csrf_checks=True).post(f"jobs/{job['id']}/cancel")

    assert (response.status_code, owner.job(job)["state"]) == (403, "queued")
    assert "The page has expired" in text_of(response)


def test_a_token_is_shown_once_and_works_until_revoked(portal):
    made = portal.post("/tokens", {"name": "laptop", "days": 7})
    secret = made.context["secret"]
    assert secret in text_of(made)
    assert "no-store" in made["Cache-Control"]
    assert secret not in portal.get("/tokens").text

    portal.post(f"/tokens/{authenticate(secret).token.id}/revoke")

    assert authenticate(secret) is None


def test_members_are_added_and_removed(admin, outsider, tenant):
    assert "There is no user 'nobody'" in text_of(
        admin.post("members", {"username": "nobody", "role": "viewer"})
    )

    admin.post("members", {"username": "outsider", "role": "approver"})
    assert tenant.memberships.get(user=outsider.user).role == "approver"

    assert "You are the only admin" in text_of(admin.post("members/remove", {"username": "admin"}))
    tenant.memberships.update(role="admin")
    assert admin.post("members/remove", {"username": "admin"}).status_code == 200
    assert [member.user for member in tenant.memberships.all()] == [outsider.user]


@pytest.mark.parametrize(
    ("path", "sent", "message"),
    [
        ("members", {"username": "owner", "role": "viewer"}, "owner is already a member"),
        ("members", {"username": "Outsider", "role": "viewer"}, "did you mean 'outsider'?"),
        ("members/role", {"username": "outsider", "role": "admin", "was": "viewer"}, "is not a member"),
        ("members/role", {"username": "owner", "role": "admin", "was": "admin"}, "nothing was changed"),
        ("members/role", {"username": "admin", "role": "viewer", "was": "admin"}, "the only admin"),
        ("members/remove", {"username": "admin"}, "the only admin"),
        ("members/remove", {"username": "outsider"}, "is not a member"),
    ],
)
def test_no_role_changes_by_accident(admin, owner, outsider, tenant, path, sent, message):
    response = admin.post(path, sent)

    assert (response.status_code, response.wsgi_request.path) == (200, "/t/vision/members")
    assert message in text_of(response)
    assert dict(tenant.memberships.values_list("user__username", "role")) == {
        "admin": "admin",
        "owner": "submitter",
    }


def test_removing_a_member_names_what_goes_with_them(admin, tenant):
    admin.post("tokens", {"name": "ci", "role": "viewer", "days": 1})
    tenant.webhooks.create(url="https://hooks.invalid/", made_by=admin.person.user)

    assert Html(admin.get("members")).values("data-names") == [
        "This ends 2 things that they made: the service token ci, the webhook https://hooks.invalid/."
    ]
    assert "by admin" in text_of(admin.get("webhooks"))


def test_a_webhook_is_added_and_its_deliveries_are_listed(admin, tenant, settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.0/8")]
    with receiving() as receiver:
        made = admin.post("webhooks", {"url": f"http://127.0.0.1:{receiver.port}/", "states": ["queued"]})
    webhook = tenant.webhooks.get()
    admin.person.submit(pytorch_job("train"))

    assert webhook.secret in text_of(made)
    assert webhook.secret not in admin.get("webhooks").text
    assert "job.queued" in text_of(admin.get(f"webhooks/{webhook.id}"))


def test_usage_has_totals_and_the_apis_csv(portal, tenant):
    for user, hours in (("a", 1.5), ("b", 4)):
        tenant.usage.create(day=timezone.now(), user=user, job_id=uuid4(), attempt=1, gpu_hours=hours)

    assert "GPU hours5.5" in text_of(portal.get("usage"))
    assert portal.get("usage").context["by_day"] == [(tenant.usage.first().day, [5.5, 0, 0])]
    assert portal.get("usage.csv").text == portal.person.get("usage?format=csv").text


@pytest.mark.parametrize(
    ("most", "top"),
    [(0, "1"), (0.000028, "0.004"), (3e6, "4000000"), (0.003, "0.004"), (7, "8"), (100, "100"), (101, "200")],
)
def test_a_chart_stacks_a_days_outcomes_under_a_round_top(most, top):
    halves = {(date(2026, 3, 1), outcome): most / 2 for outcome in ("idle", "completed")}

    chart = daily_chart(halves, Outcome, date(2026, 2, 27), date(2026, 3, 2))

    assert chart.grid[-1] == (top, 0)
    half = 50 * most / float(top)
    stacked = [("completed", pytest.approx(100 - half)), ("idle", pytest.approx(100 - 2 * half))]
    assert [(bar.part, bar.y) for bar in chart.bars] == (stacked if most else [])
