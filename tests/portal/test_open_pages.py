"""Pages that stay open while things change, in Chromium against Django's live server. No worker runs."""

import json

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from jobsvc.jobs.actions import cancel_job, resume_job, suspend_job
from jobsvc.jobs.models import Job
from jobsvc.jobs.submitting import submit_jobs
from jobsvc.pages.expired_login import NOT_DONE
from jobsvc.tenants.tokens import authenticate
from sandbox.waiting import wait_for
from tests.logs.node import node
from tests.manifests import BUSYBOX, pytorch_job
from tests.portal.browsing import Browsing

__all__ = ["node"]


@pytest.fixture
def arrive(browser, site, tenant):
    browsing = []

    def arrive(person, path=""):
        name = person.user.username
        browsing.append(Browsing(browser, f"{site}/t/{tenant.name}/", name, name))
        browsing[-1].log_in()
        browsing[-1].open(path)
        return browsing[-1]

    yield arrive
    for each in browsing:
        each.page.context.close()
    assert [error for each in browsing for error in each.errors if " 401 " not in error] == []


def submit(person, *names):
    return submit_jobs(person.access, json.dumps([pytorch_job(name) for name in names]))


def states():
    return dict(Job.objects.values_list("name", "state"))


def test_a_token_is_made_once_and_is_revoked_at_the_second_try_after_an_expired_login(arrive, member, tenant):
    admin = arrive(member("admin"), "tokens")
    page = admin.page
    page.get_by_label("Name").fill("ci")
    admin.press("Create token")
    secret = page.locator("#secret").inner_text()
    admin.follow("Members")
    page.go_back()
    admin.sees("Service tokens", "h1")
    expect(page.locator("#secret")).to_have_count(0)
    page.reload()
    assert tenant.tokens.count() == 1

    page.context.clear_cookies(name="sessionid")
    admin.press("Revoke ci")
    admin.confirm("Revoke")
    admin.log_in(then="tokens")
    admin.sees(NOT_DONE)
    assert authenticate(secret)
    admin.press("Revoke ci")
    admin.confirm("Revoke")
    admin.sees("Revoked the token.")
    assert not authenticate(secret)


def test_a_tab_works_on_after_a_login_in_another_and_keeps_its_count(arrive, member, owner, tenant):
    tenant.approval_rules.create(name="all")
    first, second = submit(owner, "first", "second")
    approver = arrive(member("approver"), "approvals")
    page, comment = approver.page, "123456789\n" * 99 + "0123456789"
    approver.sees("2", "#held-count")
    cancel_job(owner.access, second.id)
    expect(page.locator("#live .item")).to_have_count(1)
    approver.sees("1", "#held-count")
    approver.press("Reject")
    page.get_by_label("Comment").fill(comment)
    page.keyboard.press("Escape")

    def log_in_elsewhere():
        page.context.clear_cookies(name="sessionid")
        other = page.context.new_page()
        other.goto(approver.home)
        approver.log_in(other)
        other.close()

    log_in_elsewhere()
    approver.press("Reject")
    approver.confirm("Reject")
    approver.sees("Nothing to approve")
    assert Job.objects.get(pk=first.pk).message == f"Rejected by approver: {comment}"

    log_in_elsewhere()
    page.locator(".account summary").click()
    approver.press("Log out")
    approver.sees("Log in", "h1")


def test_ticks_outlast_a_search_and_a_login_and_the_dialog_names_them(arrive, owner):
    submit(owner, "ant", "bee", "cat", "dog")
    engineer = arrive(owner, "jobs")
    page = engineer.page
    for name in ("ant", "bee", "cat"):
        page.get_by_label(f"Select {name}").check()
    page.get_by_role("searchbox").fill("cat")
    engineer.sees("3 selected, 2 not shown")
    expect(page.get_by_label("Select cat")).to_be_checked()
    engineer.inspect()

    page.context.clear_cookies(name="sessionid")
    engineer.press("Cancel selected")
    engineer.confirm("Cancel selected")
    engineer.log_in(then="jobs?search=cat")
    engineer.press("Cancel selected")
    engineer.sees("Cancel 3 jobs? ant, bee, cat", "dialog")
    engineer.inspect()
    engineer.confirm("Cancel selected")

    engineer.sees("Cancelled 3 jobs.")
    page.wait_for_load_state()
    expect(page.locator("#selection")).to_be_hidden()
    assert states() == dict.fromkeys(["ant", "bee", "cat"], "cancelled") | {"dog": "queued"}


def test_a_draft_is_neither_sent_nor_lost_by_accident(arrive, owner):
    engineer = arrive(owner, "submit")
    page = engineer.page
    for label, text in {"Image": BUSYBOX, "Command": "true", "Name": "train"}.items():
        page.get_by_role("textbox", name=label, exact=True).fill(text)
    page.keyboard.press("Enter")
    engineer.sees("Ready", "#outcome")
    engineer.press("Edit as YAML")
    engineer.sees("name: train", "#text")
    engineer.sees("Ready", "#outcome")
    assert states() == {}

    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="MPI", exact=True).click(no_wait_after=True)
    wait_for(lambda: page.evaluate("true") and questions, 60, "the question")
    assert questions == ["beforeunload"]
    engineer.press("Submit job")
    engineer.sees("train", "h1")


def test_going_back_after_a_submit_checks_the_job_again(arrive, owner):
    engineer = arrive(owner, "submit")
    for label, text in {"Image": BUSYBOX, "Command": "true", "Name": "train"}.items():
        engineer.page.get_by_role("textbox", name=label, exact=True).fill(text)
    engineer.press("Submit job")
    engineer.sees("train", "h1")

    engineer.page.go_back()

    engineer.sees("An unfinished job is named train", "#field-name-notes")


def test_an_open_page_follows_its_readers_role(arrive, member, owner, tenant):
    (job,) = submit(owner, "train")
    cancel_job(owner.access, job.id)
    admin = arrive(member("admin"), f"jobs/{job.id}")
    membership = tenant.memberships.filter(user__username="admin")
    expect(admin.page.locator("#delete")).to_be_visible()

    membership.update(role="viewer")
    admin.sees("Viewer", ".switcher summary")
    admin.sees("train", "h1")
    expect(admin.page.locator("#delete")).to_have_count(0)

    membership.delete()
    admin.sees("You have no tenant named 'vision'")
    admin.errors[:] = [error for error in admin.errors if " 404 " not in error]


def test_an_admin_is_asked_before_stepping_down(arrive, member, tenant):
    member("admin", "other")
    admin = arrive(member("admin"), "members")
    admin.page.get_by_label("Role of admin", exact=True).select_option("viewer")

    admin.press("Save the role of admin")
    admin.sees("Change your own role?", "dialog")
    assert tenant.memberships.get(user__username="admin").role == "admin"
    admin.confirm("Save")

    admin.sees("admin has the viewer role.")


def test_the_log_goes_on_after_a_resume_and_is_searched_whole(node, bench, arrive, owner):
    job = bench.submit(pytorch_job(run_policy={"suspend": True}))
    engineer = arrive(owner, f"jobs/{job.id}/logs")
    lines, search = engineer.page.locator("#log > div"), engineer.page.get_by_role("searchbox")
    engineer.sees("The job is suspended", "#log-status")

    resume_job(owner.access, job.id)
    bench.settle(bench.pods, "its pod")
    node.write("the needle\n", *(f"step {number}\n" for number in range(2500)))
    node.show()
    bench.until(job, state="running")
    engineer.sees("step 2499", "#log")

    engineer.page.reload()
    expect(lines).to_have_count(2000)
    search.fill("NEEDLE")
    expect(lines).to_have_text(["the needle"])
    search.fill("thread")
    engineer.sees("No line contains “thread”", "#log-status")
    Job.objects.update(state="cancelled", finished_at=timezone.now())


def test_the_pages_of_records_and_webhooks_are_sound(arrive, member, tenant):
    person = member("admin")
    webhook = tenant.webhooks.create(url="https://hooks.invalid/ci")
    (job,) = submit(person, "train")
    suspend_job(person.access, job.id)
    webhook.deliveries.update(tries=[{"at": timezone.now().isoformat(), "status": 500}])
    tenant.usage.create(day=timezone.now(), user="admin", job_id=job.id, attempt=1, gpu_hours=0.000028)
    admin = arrive(person)

    for path, text in {
        "usage": "0.000028",
        "audit?action=suspend": "job.suspend train",
        "": "Suspended 1",
        "members": "Add a member",
        "webhooks": "Failing HTTP 500",
        f"webhooks/{webhook.id}": "Send again",
    }.items():
        admin.open(path)
        admin.sees(text)
        admin.inspect()
