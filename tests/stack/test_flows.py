"""Pipelines, schedules and notifications on real pods, in the command, the client and the portal."""

import json

import pytest
import yaml

from jobsvc.client import Client
from sandbox.waiting import wait_for
from tests.flows.helpers import CRON_JOB, step
from tests.manifests import BUSYBOX, batch_job
from tests.portal.browsing import Browsing
from tests.receiver import receiving
from tests.stack.test_command import Shell
from tests.team import PATIENCE


@pytest.fixture
def jobsvc(team, tmp_path):
    return Shell(tmp_path, url=team.stack.url, token=team.token, tenant=team.name)


def test_one_command_repairs_a_file_of_three_steps_while_a_cron_job_comes_due(stack, team, jobsvc):
    stack.restart("web", "notifier", env={"JOBSVC_WEBHOOK_NETWORKS": "127.0.0.1/32"})
    evaluate = batch_job("evaluate", "echo evaluated")
    evaluate["metadata"]["annotations"] = {"jobsvc/depends-on": "train"}
    train = step("train", "prepare", command='[ "$LR" = 0.1 ] || { echo "LR is too high"; exit 1; }')
    (jobsvc.folder / "steps.yaml").write_text(yaml.safe_dump_all([step("prepare"), train, evaluate]))
    (jobsvc.folder / "cron.yaml").write_text(CRON_JOB.replace("30 2 * * *", "* * * * *"))
    assert "Schedule report is active" in jobsvc("submit -f cron.yaml")

    with receiving() as slack, Client(stack.url, team.token, team.name) as client:
        client.notifications.add("slack", f"http://127.0.0.1:{slack.port}/", ["failed"])
        assert "has reached" in jobsvc("notify test slack")
        assert "needed train to succeed, but it failed" in jobsvc("submit -f steps.yaml --wait", 3)

        jobsvc("resubmit train --downstream --env LR=0.1 --wait")

        assert client.logs("evaluate") == "evaluated\n"
        assert [job.state for job in client.jobs(name="prepare")] == ["succeeded"]
        assert "prepare" in jobsvc("get train").partition("Pipeline:")[2]
        wait_for(lambda: len(slack.requests) == 3, PATIENCE, "a message for each failure")
        cause = json.loads(slack.requests[1][1])["text"]
        assert "LR is too high" in cause
        assert cause.endswith(client.page_url(list(client.jobs(name="train"))[1]))

        wait_for(lambda: client.schedules.get("report").last_run, PATIENCE, "the first due time")
        assert client.schedules.pause("report").next_run_at is None
        assert client.wait("report-1", timeout=PATIENCE).succeeded
        assert client.logs("report-1") == "reported\n"

    form = f"submit pytorch --name nightly --image {BUSYBOX} --schedule"
    jobsvc(f"{form} soon true", 1)
    assert "--schedule: must give the minute" in jobsvc.said
    jobsvc(f"{form} @yearly false")
    jobsvc(f"{form} @yearly --update-schedule --depends-on report-1:ended true")
    assert "nightly-1 succeeded" in jobsvc("schedule run nightly --wait")
    assert "nightly-1 succeeded" in jobsvc("schedule get nightly")


def test_schedules_pipelines_and_notifications_in_the_browser(browser, team):
    person = Browsing.new_member(browser, team, "submitter")
    page = person.page
    person.log_in()
    person.follow("Schedules")
    person.follow("New schedule")
    page.get_by_label("Job", exact=True).fill(yaml.safe_dump_all([step("a"), step("b", "a")]))
    page.get_by_label("Name").fill("nightly")
    page.get_by_label("Cron").fill("yearly")
    person.press("Save schedule")
    person.sees("it needs five fields")
    person.inspect()

    page.get_by_label("Cron").fill("@yearly")
    person.press("Save schedule")
    person.press("Run now")
    person.sees("nightly-1-b Succeeded", within="#history")
    person.inspect()
    person.follow("nightly-1-a")
    person.inspect()
    person.press("Run again from here")
    page.locator("#confirm-yes").click()
    person.sees("Submitted nightly-1-a and 1 later job.")

    for path in ("schedules", "notifications"):
        person.open(path)
        person.inspect()
    page.context.close()
    assert person.errors == []
