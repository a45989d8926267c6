"""The `operator` backend against upstream's CRD. The test plays the controller, from its recordings."""

import json

import pytest

from jobsvc.jobs.actions import cancel_job
from jobsvc.tenants.discovery import discover_kinds
from sandbox.waiting import wait_for
from tests.bench import stamp
from tests.manifests import pytorch_job
from tests.shared_data import shared_path

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/pytorchjobs.kubeflow.org"


@pytest.fixture(scope="module")
def crd(control_plane):
    control_plane.kube.install_crd(shared_path("upstream/kubeflow/crds/pytorchjobs.kubeflow.org_v1.yaml.gz"))
    yield
    control_plane.kube.delete(CRD)
    wait_for(lambda: not control_plane.kube.find(CRD), 120, "the CRD to go")


@pytest.fixture
def path(crd, bench):
    bench.configure(backend="auto")
    discover_kinds(bench.tenant.placement.cluster)
    return f"/apis/kubeflow.org/v1/namespaces/{bench.namespace}/pytorchjobs/train"


def statuses(name):
    return json.loads(shared_path(f"upstream/kubeflow/recorded/{name}.json").read_text())["statuses"]


def test_the_object_is_created_without_what_we_apply_ourselves(bench, path):
    own = {"cleanPodPolicy": "All", "ttlSecondsAfterFinished": 5, "activeDeadlineSeconds": 600}

    job = bench.launch(pytorch_job(run_policy=own))

    bench.until(job, backend="operator", reason="waiting_for_controller")
    run_policy = bench.kube.get(path)["spec"]["runPolicy"]
    assert run_policy == {"cleanPodPolicy": "None", "suspend": False}
    assert own.items() <= job.spec.manifest["spec"]["runPolicy"].items()
    assert bench.pods() == {}


@pytest.mark.parametrize(
    ("recording", "final", "reason"),
    [
        ("pytorch-succeeds", "succeeded", "completed"),
        ("pytorch-worker-fails", "failed", "pod_failed"),
        ("pytorch-backoff-limit", "failed", "backoff_limit_exceeded"),
        ("pytorch-deadline", "failed", "deadline_exceeded"),
    ],
)
def test_recorded_statuses_come_back_as_states(bench, path, recording, final, reason):
    job = bench.launch(pytorch_job())

    for status in statuses(recording):
        bench.kube.patch(f"{path}/status", {"status": status})
        bench.step()

    bench.until(job, state=final, reason=reason)
    visited = dict.fromkeys(job.events.values_list("state", flat=True))
    assert list(visited) == ["queued", "starting", "running", "stopping", final]
    assert bench.kube.find(path)


def test_an_eviction_starts_a_new_attempt(bench, path):
    job = bench.launch(pytorch_job())
    template = bench.kube.get(path)["spec"]["pytorchReplicaSpecs"]["Master"]["template"]
    template["metadata"]["name"] = "train-master-0"
    bench.kube.create(bench.path("pods"), template)
    evicted = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
    bench.end_pod("train-master-0", 143, conditions=[evicted | {"lastTransitionTime": stamp()}])
    bench.kube.patch(f"{path}/status", {"status": statuses("pytorch-worker-fails")[-1]})

    bench.until(job, attempt=2, disruptions=1)
    assert bench.kube.get(path)["metadata"]["labels"]["jobsvc/attempt"] == "2"


def test_cancel_deletes_the_object(bench, path):
    job = bench.launch(pytorch_job())

    cancel_job(bench.owner.access, job.id)

    bench.until(job, state="cancelled")
    assert bench.kube.find(path) is None


def test_an_object_deleted_by_hand_fails_the_job(bench, path):
    job = bench.launch(pytorch_job())

    bench.kube.delete(path)

    bench.until(job, state="failed", reason="object_deleted")
