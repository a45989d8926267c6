"""The portal in Chromium, on the whole stack with real pods."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

from jobsvc.portal.examples import all_examples
from tests.manifests import BUSYBOX, pytorch_job
from tests.portal.browsing import Browsing
from tests.team import Team

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def failing_job(module_team):
    script = f"echo '{MARKUP}'; printf '10%%\\r\\033[1m100%%\\033[0m\\n'; echo 'KeyError: 7' >&2; exit 3"
    return module_team.submit(pytorch_job("broken", "sleep 600", workers=1, worker_script=script))


@pytest.fixture
def arrive(browser, stack, module_team, failing_job):
    people = []

    def arrive(role):
        people.append(Browsing.new_member(browser, module_team, role))
        people[-1].log_in()
        return people[-1]

    yield arrive
    for person in people:
        person.page.context.close()
    assert [error for person in people for error in person.errors] == []


def test_a_bad_job_is_mended_approved_watched_read_and_cloned(arrive, module_team):
    rules = {"rules": [{"name": "GPUs", "gpus_above": 0}]}
    module_team.admin.put(f"{module_team.path}/approval-rules", json=rules).raise_for_status()
    engineer, approver = arrive("submitter"), arrive("approver")
    page, command = engineer.page, f"echo '{MARKUP}'; for n in $(seq 600); do echo step $n; sleep 1; done"

    engineer.follow("Submit")
    typed = {"Name": "train", "Image": BUSYBOX, "Command": command, "GPUs": "1", "Memory": "64 megs"}
    for label, text in typed.items():
        page.get_by_role("textbox", name=label, exact=True).fill(text)
    engineer.sees("64 megs", "#field-memory-notes")
    engineer.press("Submit job")
    expect(page.locator("#field-memory")).to_be_focused()
    engineer.inspect()
    page.locator("#field-memory").fill("64Mi")
    engineer.sees("It will need approval")
    page.locator("#send").dblclick()
    engineer.sees("Awaiting approval", "#live")
    (job,) = module_team.http.get("jobs", params={"name": "train"}).json()["results"]

    approver.open("approvals")
    approver.press("Approve")
    approver.page.get_by_label("Comment").fill(MARKUP)
    approver.inspect()
    approver.confirm("Approve")
    approver.sees("Nothing to approve")

    engineer.sees("Running", ".heading .badge")
    engineer.sees(f"Approved by {approver.name}: {MARKUP}", ".timeline")
    engineer.inspect()
    engineer.follow("Logs")
    engineer.sees(MARKUP, "#log")
    lines = page.locator("#log > div")
    page.get_by_label("Follow").uncheck()
    paused_at = lines.count()
    page.get_by_label("Follow").check()
    engineer.sees(f"step {paused_at + 1}", "#log")
    first, *steps = lines.all_inner_texts()
    assert (first, steps) == (MARKUP, [f"step {n + 1}" for n in range(len(steps))])
    engineer.inspect()
    with page.expect_download() as download:
        engineer.follow("Download")
    assert download.value.path().read_text().startswith(f"{MARKUP}\nstep 1\n")

    engineer.follow("Clone")
    expect(page.locator("#field-command")).to_have_value(command)
    engineer.sees("An unfinished job is named train", "#field-name-notes")
    page.locator("#field-name").fill("train-again")
    engineer.press("Submit job")
    engineer.sees("train-again", "h1")

    engineer.open("jobs")
    page.get_by_role("searchbox").fill("train")
    page.wait_for_url("**/jobs?search=train")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.locator("#select-all").check()
    module_team.act(job, "suspend")
    engineer.sees(re.compile("Stopping|Suspended"), "tbody")
    engineer.inspect()
    engineer.press("Cancel selected")
    engineer.confirm("Cancel selected")
    engineer.sees("Cancelled 2 jobs.")


def test_the_editor_marks_lines_and_keeps_its_text_through_a_lost_login(arrive):
    engineer = arrive("submitter")
    page = engineer.page
    text = f"form: gang\nname: from-file\nimage: {BUSYBOX}\nparallelism: two\ncommand: 'true'\n"
    saved = ("\ufeff" + text.replace("\n", "\r\n")).encode()

    engineer.open("submit?form=yaml")
    page.locator("#file").set_input_files({"name": "job.yaml", "mimeType": "text/yaml", "buffer": saved})
    expect(page.locator("#text")).to_have_value(text)
    expect(page.locator("#marks .error")).to_have_count(1)
    engineer.inspect()
    engineer.press("Line 4")
    page.keyboard.insert_text("parallelism: 1")
    engineer.sees("Ready", "#outcome")

    page.context.clear_cookies(name="sessionid")
    engineer.press("Submit job")
    engineer.sees("You are logged out")
    with page.context.expect_page() as other_tab:
        engineer.follow("Log in in a new tab")
    engineer.log_in(other_tab.value)
    engineer.press("Submit job")
    engineer.sees("from-file", "h1")
    engineer.errors[:] = [error for error in engineer.errors if "401" not in error]


def test_a_check_over_the_rate_limit_is_repeated_by_itself(arrive):
    engineer = arrive("submitter")
    page = engineer.page
    engineer.open("submit?example=hello")
    engineer.sees("Ready", "#outcome")
    refusal = {"status": 429, "content_type": "text/plain", "headers": {"Retry-After": "2"}, "body": "Later."}
    page.route("**/submit", lambda route: route.fulfill(**refusal))

    page.locator("#draft textarea").first.press("Enter")
    engineer.sees("Not checked yet", "#outcome")
    page.unroute("**/submit")

    engineer.sees("Ready", "#outcome")
    expect(page.locator("#trouble")).to_be_hidden()
    engineer.errors[:] = [error for error in engineer.errors if "429" not in error]


def test_a_failure_is_explained_and_every_other_page_is_sound(arrive, module_team, failing_job):
    admin = arrive("admin")
    module_team.until(failing_job, state="failed")

    admin.follow("broken")
    admin.sees("broken-worker-0", "#why")
    admin.sees("KeyError: 7", ".excerpt")
    admin.inspect()
    admin.follow("Open its log")
    admin.sees("End of the log", "#log-status")
    assert sorted(admin.page.locator("#log > div").all_inner_texts()) == ["100%", MARKUP, "KeyError: 7"]
    admin.follow("Manifests")
    admin.sees("With defaults")
    admin.inspect()

    for path in ("", "usage", "code", "secrets", "members", "webhooks", "audit", "tokens"):
        admin.open(path)
        admin.inspect()
    admin.page.locator(".account summary").click()
    admin.page.get_by_label("Theme").select_option("dark")
    admin.press("Log out")
    admin.sees("Log in", "h1")
    expect(admin.page.locator("html")).to_have_css("color-scheme", "dark")
    admin.inspect()
    # The page may have asked for an update while it was being logged out.
    admin.errors[:] = [error for error in admin.errors if "401" not in error]


def test_the_queue_shows_a_likely_start_and_a_priority_is_changed(browser, stack):
    team = Team(stack, quota={"jobs": 1})
    job = partial(pytorch_job, script="sleep 600", run_policy={"activeDeadlineSeconds": 600})
    team.submit(job("first"))
    waiting = team.until(team.submit(job("second")), reason="quota")
    admin = Browsing.new_member(browser, team, "admin")
    admin.log_in()

    admin.follow("Queue")
    admin.sees("Waiting for quota at position 1")
    expect(admin.page.locator("table.jobs time")).to_contain_text("in ")
    admin.inspect()
    admin.follow("second")
    admin.page.get_by_label("Priority").fill("7")
    admin.page.keyboard.press("Enter")
    admin.sees("second now has priority 7")
    admin.inspect()

    assert (team.get(waiting).json()["priority"], admin.errors) == (7, [])
    team.close()


def test_the_examples_that_need_only_a_shell_succeed(stack, module_team, settings):
    settings.EXAMPLE_IMAGE = BUSYBOX
    jobs = [module_team.submit(each.text) for each in all_examples().values() if BUSYBOX in each.text]

    assert [module_team.until(job, state="succeeded")["state"] for job in jobs] == ["succeeded"] * 3
