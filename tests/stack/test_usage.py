"""Usage beside the times that the kubelet reports."""

from datetime import datetime

import pytest

from sandbox.waiting import wait_for
from tests.manifests import pytorch_job

REQUESTS = {"nvidia.com/gpu": 2, "cpu": "100m", "memory": "64Mi"}
# The first attempt runs until it is evicted.
SCRIPT = "sleep 2; echo ready; [ $ATTEMPT = 2 ] || sleep 600"


def seconds_run(pod):
    run = pod["status"]["containerStatuses"][0]["state"]["terminated"]
    start, end = (datetime.fromisoformat(run[key]) for key in ("startedAt", "finishedAt"))
    return (end - start).total_seconds()


def test_usage_of_a_restarted_job_is_the_time_that_its_pods_ran_and_outlives_it(team, stack):
    manifest = pytorch_job(script=SCRIPT, resources=REQUESTS)
    (container,) = manifest["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"]
    attempt = {"fieldRef": {"fieldPath": "metadata.labels['jobsvc/attempt']"}}
    container["env"] = [{"name": "ATTEMPT", "valueFrom": attempt}]
    pods = f"/api/v1/namespaces/{team.namespace}/pods"
    version = stack.kube.get(pods)["metadata"]["resourceVersion"]

    job = team.submit(manifest)
    wait_for(lambda: "ready" in team.log(job), 180, "the first pod to have run for a while")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "train-master-0"}}
    stack.kube.create(f"{pods}/train-master-0/eviction", eviction)
    team.until(job, state="succeeded", attempt=2)
    team.http.delete(f"jobs/{job['id']}").raise_for_status()

    last_seen = []
    for event in stack.kube.watch(pods, version, timeoutSeconds=120):
        last_seen += [event["object"]] * (event["type"] == "DELETED")
        if len(last_seen) == 2:
            break
    first, second = map(seconds_run, last_seen)
    assert min(first, second) >= 2
    (usage,) = team.http.get("usage", params={"group_by": "user,kind"}).json()["results"]
    hours = (first + second) / 3600
    assert usage == {
        "user": "token:ci",
        "kind": "PyTorchJob",
        "gpu_hours": pytest.approx(2 * hours, abs=1e-6),
        "cpu_hours": pytest.approx(0.1 * hours, abs=1e-6),
        "memory_gib_hours": pytest.approx(hours / 16, abs=1e-6),
    }
