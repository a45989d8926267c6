"""Real pods, measured by their kubelet and a real Prometheus. The GPUs' figures come from a stand-in."""

import json

import pytest

from sandbox.waiting import wait_for
from tests.manifests import pytorch_job
from tests.portal.browsing import Browsing
from tests.stack.test_command import Shell
from tests.team import PATIENCE, Team

CORES, MIB = 0.25, 2**20
# The limit holds the loop to its share of a core, and dd keeps its buffer while nothing reads from it.
BURN = "dd if=/dev/zero bs=200M count=1 | sleep 900 & while :; do :; done"


def test_top_agrees_with_a_known_load_and_idle_gpus_are_stopped(make_stack, browser, tmp_path):
    team = Team(make_stack(prometheus=True))
    jobsvc = Shell(tmp_path, url=team.stack.url, token=team.token, tenant=team.name)
    team.admin.patch(f"{team.path}/policy", json={"max_idle_gpu_seconds": 20}).raise_for_status()
    burner = team.submit(
        pytorch_job("burn", BURN, resources={"cpu": CORES, "memory": "1Gi", "nvidia.com/gpu": 1})
    )
    sleeper = team.submit(pytorch_job("sleep", "sleep 900", resources={"nvidia.com/gpu": 2}))

    assert team.until(sleeper, state="failed")["reason"] == "idle_gpus"
    assert ("running", "idle_gpus") in [event[:2] for event in team.history(sleeper)]
    # Enough that the first, which covers the start of the container, weighs little.
    wait_for(lambda: team.get(burner, "utilisation").json()["history"][9:], PATIENCE, "ten readings")

    (pod,) = json.loads(jobsvc("top burn -o json"))["pods"]
    assert pod["cpu_cores"]["mean"] == pytest.approx(CORES, rel=0.2)
    assert pod["memory_bytes"]["now"] == pytest.approx(200 * MIB, rel=0.2)
    assert "MiB of 1 GiB" in jobsvc("top burn")
    assert [line.split()[0] for line in jobsvc("top").splitlines()] == ["JOB", "burn"]
    assert "used 0 of its 2 GPUs" in jobsvc("top sleep")
    hours = {row["outcome"]: row for row in json.loads(jobsvc("usage --group-by outcome -o json"))["results"]}
    assert hours["idle"]["gpu_hours"] >= 2 * 20 / 3600

    person = Browsing.new_member(browser, team, "viewer")
    person.log_in()
    for path, text in ((f"jobs/{burner['id']}/resources", "GPU use, in percent"), ("usage", "Idle")):
        person.open(path)
        person.sees(text)
        person.inspect()
    assert person.errors == []
