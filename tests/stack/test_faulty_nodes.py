"""Many jobs on simulated nodes of which some are faulty, under the real scheduler."""

from collections import Counter

import pytest

from jobsvc.client.admin import AdminClient
from sandbox.nodes.simulated_pods import FAULTY, RUN_SECONDS
from sandbox.waiting import wait_for
from tests.team import FINAL, Team

NODES, JOBS, PODS = 20, 100, 4
BAD = {"simulated-3", "simulated-17"}


@pytest.mark.stack
def test_with_one_node_in_ten_faulty_every_job_succeeds_and_the_suspects_are_those_nodes(make_stack):
    stack = make_stack(node="simulated", simulated_nodes=NODES)
    for name in BAD:
        stack.kube.patch(f"/api/v1/nodes/{name}", {"metadata": {"labels": {FAULTY: "true"}}})
    team, admin = Team(stack), AdminClient(stack.url, stack.admin_token)
    form = {"form": "pytorch", "image": "any", "command": "train", "workers": PODS, "retry": 0}
    form["annotations"] = {RUN_SECONDS: "10"}
    team.http.post("jobs/bulk", json=[form | {"name": f"job-{n}"} for n in range(JOBS)]).raise_for_status()

    def finished():
        jobs = team.http.get("jobs", params={"limit": JOBS}).json()["results"]
        return all(job["state"] in FINAL for job in jobs) and jobs

    def nodes_of(job, attempt):
        return {pod["node"] for pod in team.get(job, "pods", attempt=attempt).json()["results"]}

    jobs = wait_for(finished, 360, "the jobs to finish")

    assert Counter(job["state"] for job in jobs) == {"succeeded": JOBS}
    assert sum(job["attempt"] > 1 for job in jobs) >= JOBS // 10
    for job in jobs:
        met = [node for attempt in range(job["attempt"]) for node in nodes_of(job, attempt + 1) & BAD]
        assert len(met) == len(set(met)), team.history(job)
    assert {node.name: node.status for node in admin.nodes.list()} == dict.fromkeys(BAD, "suspect")

    for name in BAD:
        admin.nodes.set_aside("default", name)
    wide = team.until(team.submit(form | {"name": "wide", "workers": 2 * NODES}), state="succeeded")
    assert wide["attempt"] == 1
    assert not nodes_of(wide, 1) & BAD
