"""The admin in Chromium, on Django's live server."""

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from playwright.sync_api import expect

from jobsvc.nodes.models import Node
from jobsvc.tenants.models import AuditEntry, Membership
from tests.manifests import gpu_job
from tests.portal.browsing import DESK, serious_findings


@pytest.fixture
def page(browser, site, admin, tenant, settings):
    """A platform admin's. Anything that the console complains of, such as a breach of the CSP, fails."""
    context, errors = browser.new_context(viewport=DESK, base_url=f"{site}/admin/"), []
    session = admin.client.cookies[settings.SESSION_COOKIE_NAME]
    context.add_cookies([{"name": session.key, "value": session.value, "url": site}])
    page = context.new_page()
    page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    context.close()
    assert errors == []


@pytest.fixture
def held(tenant, owner):
    tenant.approval_rules.create(name="all")
    return owner.submit(gpu_job("train", 2))


def test_axe_finds_nothing_serious_on_any_kind_of_page(page, tenant, cluster, owner, held):
    # So that the dashboard has a chart, and a node a page.
    tenant.usage.create(day=timezone.now().date(), job_id=held["id"], attempt=1, gpu_hours=3)
    rows = {
        "nodes/node/": Node.objects.create(cluster=cluster, name="gpu-7", set_aside_at=timezone.now()).pk,
        "jobs/job/": held["id"],
        "tenants/tenant/": tenant.pk,
        "tenants/cluster/": cluster.pk,
        "auth/user/": owner.user.pk,
        "tenants/token/": owner.user.tokens.get().pk,
        "tenants/auditentry/": AuditEntry.objects.first().pk,
    }
    findings = {}
    for path in ("", "tenants/token/add/", *rows, *(f"{path}{pk}/change/" for path, pk in rows.items())):
        page.goto(f"./{path}")
        findings[path] = serious_findings(page)

    assert {path: found for path, found in findings.items() if found} == {}


def test_a_double_click_approves_once_and_says_only_that(page, held):
    page.goto(f"jobs/job/{held['id']}/change/")
    page.get_by_role("button", name="Approve job").click()
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))

    page.get_by_role("button", name="Approve 1 job").evaluate("button => { button.click(); button.click() }")

    expect(page.locator("body")).to_contain_text("Approved 1 job.")
    expect(page.locator("body")).not_to_contain_text("cannot approve")
    assert len(sent) == 1


def test_revoking_asks_first_with_the_name(page, owner):
    token = owner.user.tokens.get()
    page.goto(f"tenants/token/{token.pk}/change/")

    page.get_by_role("button", name="Revoke").click()

    expect(page.locator("form.panel")).to_contain_text(token.name)
    assert (serious_findings(page), owner.get("jobs").status_code) == ([], 200)
    page.get_by_role("button", name="Revoke 1 token").click()
    expect(page.locator("body")).to_contain_text("Revoked 1 token.")


def test_a_member_on_the_second_page_is_removed_after_a_question(page, tenant):
    users = User.objects.bulk_create(User(username=f"user{number:02}") for number in range(55))
    Membership.objects.bulk_create(Membership(tenant=tenant, user=user, role="viewer") for user in users)
    page.goto(f"tenants/tenant/{tenant.pk}/change/")
    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept())

    page.get_by_role("link", name="Next").click()
    expect(page.locator("#id_memberships-0-user")).to_contain_text("user50")
    page.locator("td.delete label").first.click()
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator("body")).to_contain_text("was changed successfully")
    assert "1 membership (user50)" in asked[0]
    assert tenant.memberships.count() == 54


def test_the_dashboards_tiles_stand_in_one_row(page):
    page.goto("./")

    for panel in ("#unfinished", "#finished"):
        assert len({tile.bounding_box()["y"] for tile in page.locator(f"{panel} .tiles a").all()}) == 1
