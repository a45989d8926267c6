"""Sweeps on real pods, through the command, the browser and the examples."""

import csv
import json
import re
import subprocess
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

from sandbox import REPOSITORY
from sandbox.chaos.witnesses import ClusterWitness
from sandbox.waiting import wait_for
from tests.manifests import BUSYBOX, UNTIL_STOPPED
from tests.portal.browsing import Browsing
from tests.stack.test_command import Shell
from tests.team import PATIENCE

# Two trials print the lowest values of all, and then one diverges and one crashes. The winner's last value
# comes as it exits, with no newline.
TRAIN = """
for step in 1 2 3; do echo "step=$step loss=$((40 - step * 10 + JOBSVC_TRIAL))"; done; sleep 2
case $LR/$BATCH in
  1/16) echo step=4 loss=0.001; echo step=5 loss=1e30; echo step=6 loss=nan;;
  0.1/64) echo step=4 loss=0.002; exit 1;;
  0.01/32) printf '{"step": 4, "loss": 0.25}';;
  *) echo "step: 4 loss: 1.$JOBSVC_TRIAL";;
esac
"""
SUBMIT = f"submit pytorch --image {BUSYBOX} --cpu 10m --memory 32Mi"


@pytest.fixture
def jobsvc(team, tmp_path):
    return Shell(tmp_path, url=team.stack.url, token=team.token, tenant=team.name)


def test_twelve_trials_three_at_a_time_with_one_that_diverges_and_one_that_crashes(jobsvc, team, browser):
    (jobsvc.folder / "train.sh").write_text(TRAIN)
    grid = "--sweep LR=1,0.1,0.01,0.001 --sweep BATCH=16,32,64 --max-parallel 3 --minimize loss"
    person = Browsing.new_member(browser, team, "admin")
    person.log_in()
    with closing(ClusterWitness(team.stack.kube, [team.namespace])) as witness:
        receipt = jobsvc(f"{SUBMIT} --name lr --config-file train.sh:/code/ {grid} -- sh /code/train.sh")
        person.open(receipt.split()[-1])
        person.inspect()
        report = jobsvc("sweep wait lr", status=3)

    assert witness.seen.trials_at_once == {"lr": 3}
    assert len(witness.seen.objects) == 12
    assert re.search(r"Best: +lr-7, with loss=0.25 at LR=0.01, BATCH=32\n", report), report
    assert re.search(r"lr-0 +succeeded +1 +16 +nan", report), report
    assert re.search(r"lr-5 +failed +0.1 +64 +0.002", report), report
    assert "loss by step:" in report
    sweep = json.loads(jobsvc("sweep get lr -o json"))
    assert sweep["counts"] == {"succeeded": 11, "failed": 1}
    assert team.get({"id": sweep["best"]["job"]}).json()["name"] == "lr-7"
    table = list(csv.DictReader(jobsvc("sweep get lr --sort -LR -o csv").splitlines()))
    assert [row["LR"] for row in table[::3]] == ["1", "0.1", "0.01", "0.001"]
    assert re.search(r"Metrics: +loss=0.25", jobsvc("get lr-7"))
    assert jobsvc("list --sweep lr --sort loss --limit 2 -o name").split() == ["lr-5", "lr-7"]

    page = person.page
    person.sees("11 succeeded, 1 failed", "#why")
    person.sees("0.25 lr-7 at LR=0.01, BATCH=32", "#best")
    expect(page.locator("#curves .plot path")).to_have_count(12)
    person.inspect()
    page.locator("#trials").get_by_role("link", name="loss").click()
    expect(page.locator("#trials tbody tr").first).to_contain_text("lr-5")
    page.locator("#best-job").click()
    expect(page.locator("#metrics .plot path")).to_have_count(1)
    person.inspect()

    page.locator("#sweep-it").click()
    page.get_by_label("Name").fill("again")
    page.get_by_label("Points", exact=True).fill("LR=1,2,3")
    page.get_by_label("Trials at a time").fill("1")
    person.inspect()
    person.press("Submit sweep")
    person.press("Cancel sweep")
    person.confirm("Cancel sweep")
    person.sees("Cancelled", ".heading .badge")
    person.open("sweeps")
    person.inspect()
    page.context.close()
    assert person.errors == []


def test_steering_a_sweep_and_many_jobs_from_the_command_line(jobsvc):
    points = jobsvc.folder / "points.csv"
    submit = f"{SUBMIT} --name seeds -l run=1 --points points.csv --max-parallel 1"
    points.write_text("SEED;LR\n1;0,1\n")
    jobsvc(f"{submit} -- sleep 600", status=1)
    assert '--points: line 2 has "0,1" for LR' in jobsvc.said
    points.write_text("SEED;LR\n1;0.1\n2;0.1\n3;0.1\n")
    jobsvc(f"{submit} --shared-memory lots -- sleep 600", status=1)
    assert "--shared-memory: " in jobsvc.said

    jobsvc(f"{submit} '{UNTIL_STOPPED}'")
    jobsvc("sweep cancel seeds --trial 1")
    jobsvc("sweep set seeds --max-parallel 2")
    wait_for(lambda: len(jobsvc("list --active -o name").split()) == 2, PATIENCE, "two trials")
    jobsvc("suspend -l run=1 --wait")
    assert jobsvc("resume -l run=1") == "seeds-0 resumed\nseeds-2 resumed\n"
    jobsvc("sweep cancel seeds")
    assert "3 cancelled" in jobsvc("sweep wait seeds", status=4)


def test_optuna_drives_jobs(jobsvc, team):
    command = [sys.executable, REPOSITORY / "examples/optuna_search.py", "4"]

    search = subprocess.run(command, env=jobsvc.env, text=True, capture_output=True, timeout=PATIENCE)

    jobs = team.http.get("jobs", params={"sort": "loss"}).json()["results"]
    assert [job["state"] for job in jobs] == ["succeeded"] * 4, search
    assert search.stdout.startswith(f"The best is {jobs[0]['name']}: "), search
