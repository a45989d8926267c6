"""Many requests and workers at once, and a cluster that hangs. The nodes are simulated; all else is real."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from jobsvc.jobs.states import MOVES
from sandbox.nodes.simulated import SimulatedNodes
from sandbox.stack import Stack
from sandbox.state import scratch_folder
from sandbox.waiting import wait_for
from tests.manifests import gpu_job, pytorch_job
from tests.team import Team

pytestmark = pytest.mark.stack

GPU = "nvidia.com/gpu"


@pytest.fixture(scope="module")
def simulated():
    with scratch_folder() as folder, Stack(folder, node="simulated", simulated_nodes=8) as stack:
        yield stack


def running_for(seconds, manifest):
    for role in manifest["spec"]["pytorchReplicaSpecs"].values():
        role["template"]["metadata"] = {"annotations": {"sandbox.local/run-seconds": str(seconds)}}
    return manifest


def count(team, state):
    return len(team.http.get("jobs", params={"state": state, "limit": 1000}).json()["results"])


def most_gpus_held(kube, namespace, version, pods):
    """Replays every change to the namespace's pods, in the cluster's own order."""
    held, ended, most = {}, set(), 0
    for event in kube.watch(f"/api/v1/namespaces/{namespace}/pods", version):
        pod = event["object"]
        held[pod["metadata"]["uid"]] = int(pod["spec"]["containers"][0]["resources"]["limits"][GPU])
        if pod["status"]["phase"] == "Succeeded":
            ended.add(pod["metadata"]["uid"])
        most = max(most, sum(gpus for uid, gpus in held.items() if uid not in ended))
        if len(ended) == pods:
            break
    return most


def test_200_submissions_at_once_never_exceed_the_quota_and_all_finish(simulated):
    team = Team(simulated, quota={GPU: "24"})
    version = simulated.kube.get("/api/v1/pods", limit=1)["metadata"]["resourceVersion"]
    manifests = [running_for(0.5, gpu_job(f"job-{number}", 1 + number % 3)) for number in range(200)]

    with ThreadPoolExecutor(17) as pool:
        most = pool.submit(most_gpus_held, simulated.kube, team.namespace, version, 200)
        list(pool.map(team.submit, manifests))
        try:
            wait_for(
                lambda: not team.http.get("").json()["in_use"]["jobs"] and count(team, "succeeded") == 200,
                600,
            )
        except TimeoutError:
            simulated.control_plane.api_server.kill()  # Ends the watch, or the pool would never close.
            raise

    assert 3 < most.result() <= 24


def test_racing_approve_reject_and_cancel_leave_one_consistent_history(simulated):
    team = Team(simulated)
    team.admin.put(f"{team.path}/approval-rules", json={"rules": [{"name": "all"}]}).raise_for_status()
    # The team's token is the platform admin's making, who therefore may not approve.
    script = (
        "from django.contrib.auth.models import User; from jobsvc.tenants import access, tokens;"
        "user = User.objects.create_superuser('approver');"
        "print(tokens.create_personal_token(access.Caller(user, 'command'), 'test')[1])"
    )
    approver = simulated.client(simulated.manage("shell", "-v", "0", "-c", script).split()[-1])
    actions = ["approve", "reject", "cancel"]

    with ThreadPoolExecutor(3) as pool:
        for number in range(21):
            job = team.submit(running_for("inf", pytorch_job(f"job-{number}")))
            order = actions[number % 3 :] + actions[: number % 3]
            responses = pool.map(
                approver.post, [f"{team.path}/jobs/{job['id']}/{action}" for action in order]
            )
            codes = dict(zip(order, (response.status_code for response in responses), strict=True))

            assert tuple(codes[action] for action in actions) in {
                (200, 409, 200),
                (409, 200, 409),
                (409, 409, 200),
            }
            team.until(job, state="rejected" if codes["reject"] == 200 else "cancelled")
            states = [state for state, _, _ in team.history(job)]
            assert all(after == before or after in MOVES[before] for before, after in pairwise(states))
            assert ("queued" in states) == (codes["approve"] == 200)


def test_a_cluster_that_hangs_holds_up_only_its_own_jobs(simulated, make_control_plane, request):
    second = make_control_plane()
    nodes = SimulatedNodes(second)
    request.addfinalizer(nodes.stop)
    nodes.start()
    create = f"Cluster.objects.create(name='second', kubeconfig='{second.service_kubeconfig}')"
    simulated.manage("shell", "-c", create)
    near, far = Team(simulated), Team(simulated, cluster="second")
    lasting = far.until(far.submit(running_for("inf", pytorch_job("lasting"))), state="running")

    os.kill(second.api_server.pid, signal.SIGSTOP)
    try:
        # More jobs than there are worker processes.
        held_up = [far.submit(running_for(1, pytorch_job(f"job-{number}"))) for number in range(10)]
        for job in [near.submit(running_for(0, pytorch_job(f"job-{number}"))) for number in range(10)]:
            near.until(job, state="succeeded")
        far.until(lasting, state="running", reason="cluster_unreachable")
        assert count(far, "starting") == 10
    finally:
        os.kill(second.api_server.pid, signal.SIGCONT)

    assert [far.until(job, state="succeeded")["attempt"] for job in held_up] == [1] * 10
    far.until(lasting, state="running", reason="running", attempt=1)
