"""What holds for every form: its POST ends in a redirect, and survives an expired login."""

from ipaddress import ip_network

import pytest
from django.contrib.sessions.models import Session
from django.db import transaction
from django.test import Client

from jobsvc.pages.expired_login import NOT_DONE
from jobsvc.tenants.models import AuditEntry
from tests.api.route_table import ROUTES
from tests.api.test_routes import Things, address, call, people
from tests.manifests import pytorch_job
from tests.portal.visitor import Html, text_of

__all__ = ["people"]

FORMS = {
    key.removeprefix("POST "): rule
    for key, rule in ROUTES.items()
    if key.startswith("POST ") and "api/" not in key
}


def log_in(client, login_page, username):
    sent = {"login": username, "password": username, "next": login_page.context["redirect_field_value"]}
    sent["csrfmiddlewaretoken"] = client.cookies["csrftoken"].value
    return client.post("/accounts/login/", sent, follow=True)


@pytest.mark.parametrize("is_filled", [True, False], ids=["filled", "empty"])
def test_every_post_ends_in_a_redirect(people, is_filled):
    statuses = {}
    for route, rule in FORMS.items():
        # The editor is sent by a script, and a refusal is shown beside its text.
        if is_filled or not route.endswith("/submit"):
            with transaction.atomic():
                values = Things(people).values_for(route, rule, "platform_admin")
                url, body = address(route, **values), rule.body if is_filled else {}
                statuses[route] = call(people["platform_admin"], "POST", url, body).status_code
                transaction.set_rollback(True)

    assert statuses == dict.fromkeys(statuses, 302)


@pytest.mark.parametrize("has_cookies", [True, False], ids=["expired", "no cookies"])
@pytest.mark.parametrize(
    ("page", "action"),
    [
        ("/t/vision/jobs?state=queued", "/t/vision/jobs/cancel"),
        ("/tokens", "/tokens"),
        ("/admin/tenants/token/?status=valid", "/admin/tenants/token/?status=valid"),
    ],
)
def test_after_an_expired_login_the_page_says_that_nothing_was_done(
    tenant, platform_admin, page, action, has_cookies
):
    client, entries = Client(enforce_csrf_checks=not has_cookies), AuditEntry.objects.count()
    sent = {"name": "laptop", "days": 1}

    login_page = client.post(action, sent, headers={"Referer": f"http://testserver{page}"}, follow=True)
    landed = log_in(client, login_page, "root")

    assert (landed.status_code, landed.wsgi_request.get_full_path()) == (200, page)
    assert NOT_DONE in text_of(landed)
    assert AuditEntry.objects.count() == entries


@pytest.mark.parametrize("page", ["", "http://else.invalid/", "//else.invalid", "/%0Aa"])
def test_the_way_back_from_a_login_stays_within_the_service(portal, page):
    assert portal.client.get(f"/accounts/not-done/?page={page}")["Location"] == "/"


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("/tokens", {"name": "laptop", "days": 7}),
        ("tokens", {"name": "ci", "days": 7, "role": "viewer"}),
        ("webhooks", {"url": "http://127.0.0.1/hook"}),
    ],
)
def test_a_secret_is_shown_once_and_is_never_kept_in_the_clear(visit, member, settings, path, sent):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    admin = visit(member("admin"))

    redirect = admin.client.post(admin.url(path), sent)
    kept = f"{[each.get_decoded() for each in Session.objects.all()]} {redirect.cookies} {redirect.headers}"
    shown = admin.get(redirect["Location"])

    secret = shown.context["secret"]
    assert secret in text_of(shown)
    assert secret not in kept
    assert secret not in admin.get(redirect["Location"]).text


def test_a_refused_form_comes_back_as_it_was_typed(visit, member):
    shown = visit(member("admin")).post("webhooks", {"url": "ftp://hooks", "states": ["failed", "queued"]})

    ticked = {each["value"] for _, each in Html(shown).elements if "checked" in each}
    assert (Html(shown).by_id("id_url")["value"], ticked) == ("ftp://hooks", {"failed", "queued"})
    assert list(shown.context["form"].errors) == ["url"]


def test_a_comment_of_the_greatest_length_keeps_its_line_breaks(visit, member, owner, tenant):
    tenant.approval_rules.create(name="all")
    job, comment = owner.submit(pytorch_job()), "123456789\n" * 99 + "0123456789"

    visit(member("approver")).post(f"jobs/{job['id']}/reject", {"comment": comment.replace("\n", "\r\n")})

    assert owner.job(job)["message"] == f"Rejected by approver: {comment}"
