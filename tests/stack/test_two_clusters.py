"""One tenant on two real control planes, each with a simulated node of 8 GPUs."""

import pytest

from sandbox.nodes.simulated import SimulatedNodes
from sandbox.waiting import wait_for
from tests.manifests import gpu_job
from tests.team import PATIENCE, Team

GPU = "nvidia.com/gpu"


def job_of(name, gpus, clusters="", seconds="inf", **pod):
    job = gpu_job(name, gpus, annotations={"jobsvc/clusters": clusters} if clusters else None, **pod)
    template = job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]
    template["metadata"] = {"annotations": {"sandbox.local/run-seconds": seconds}}
    return job


@pytest.fixture
def east(make_control_plane):
    control_plane = make_control_plane()
    nodes = SimulatedNodes(control_plane)
    nodes.start()
    yield control_plane
    nodes.stop()


def test_jobs_spill_over_keep_off_a_paused_cluster_and_never_run_twice(make_stack, east):
    stack = make_stack(node="simulated")
    team = Team(stack)
    admin, home = team.admin, "/api/v1/clusters/default"
    admin.post(
        "/api/v1/clusters", json={"name": "east", "kubeconfig": str(east.service_kubeconfig)}
    ).raise_for_status()
    admin.put(f"{team.path}/clusters/east", json={}).raise_for_status()
    admin.patch(home, json={"spill_seconds": 1}).raise_for_status()

    def free():
        return [each["free"].get(GPU) for each in team.http.get("capacity").json()["results"]]

    def pods_in(control_plane):
        return {pod["metadata"]["name"] for pod in control_plane.kube.pods(team.namespace)}

    wait_for(lambda: free() == ["8", "8"], PATIENCE, "both clusters' nodes to be counted")
    first = team.until(team.submit(job_of("first", 6)), state="running", cluster="default")
    team.until(team.submit(job_of("second", 6, seconds="1")), state="succeeded", cluster="east")

    east.kube.patch("/api/v1/nodes/simulated-1", {"metadata": {"labels": {"site": "east"}}})
    picky = team.submit(job_of("picky", 1, seconds="1", nodeSelector={"site": "east"}))
    team.until(picky, state="succeeded", cluster="east", attempt=2)
    assert "picky-master-0" not in pods_in(stack.control_plane)

    admin.post(f"{home}/pause", json={"message": "New drivers."}).raise_for_status()
    tied = team.until(team.submit(job_of("tied", 1, "default", "1")), reason="cluster_paused")
    team.until(team.submit(job_of("free", 1, seconds="1")), state="succeeded", cluster="east")
    assert pods_in(stack.control_plane) == {"first-master-0"}

    stack.control_plane.api_server.kill()
    team.until(first, reason="cluster_unreachable")
    admin.post(f"{home}/drain").raise_for_status()
    team.until(team.submit(job_of("meanwhile", 1, seconds="1")), state="succeeded", cluster="east")
    assert (team.get(first).json()["state"], "first-master-0" in pods_in(east)) == ("stopping", False)

    stack.control_plane.api_server.start()
    team.until(first, state="running", cluster="east", attempt=2)
    assert pods_in(stack.control_plane) == set()
    admin.post(f"{home}/resume").raise_for_status()
    team.until(tied, state="succeeded", cluster="default")
