"""A TrainJob on an API server with upstream's CRDs. The test plays the controller."""

import pytest
import yaml
from django.utils import timezone

from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.errors import InvalidError
from sandbox.waiting import wait_for
from tests.manifests import pytorch_job
from tests.shared_data import shared_path
from tests.specs.kinds.builders import TRAINER_API, runtime, train_job

CRDS = (
    "jobsets.jobset.x-k8s.io",
    "clustertrainingruntimes.trainer.kubeflow.org",
    "trainingruntimes.trainer.kubeflow.org",
    "podgroups.scheduling.run.ai",
)
RUNTIMES = f"/apis/{TRAINER_API}/clustertrainingruntimes"


@pytest.fixture(scope="module")
def crds(control_plane):
    kube = control_plane.kube
    for name in CRDS:
        kube.install_crd(next(shared_path("upstream/kinds/crds").glob(f"{name}_*")))
    yield
    paths = [f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}" for name in CRDS]
    for path in paths:
        kube.delete(path)
    wait_for(lambda: not any(map(kube.find, paths)), 120, "the CRDs to go")


@pytest.fixture
def path(crds, bench):
    bench.configure(backend="auto")
    discover_kinds(bench.tenant.placement.cluster)
    return f"/apis/jobset.x-k8s.io/v1alpha2/namespaces/{bench.namespace}/jobsets/train"


def image_in(jobset):
    return jobset["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["containers"][0][
        "image"
    ]


def test_the_clusters_runtime_is_run_as_it_was_at_submission(bench, path):
    stored = yaml.safe_load(shared_path("upstream/kinds/runtimes/xgboost_distributed.yaml").read_text())
    bench.kube.create(RUNTIMES, stored)
    job = bench.submit(train_job("xgboost-distributed"))
    bench.kube.delete(f"{RUNTIMES}/xgboost-distributed")

    bench.until(job, kind="TrainJob", backend="operator", reason="waiting_for_controller")

    assert image_in(bench.kube.get(path)) == image_in(stored["spec"]["template"])
    condition = {"type": "Completed", "status": "True", "reason": "AllJobsCompleted", "message": ""}
    condition["lastTransitionTime"] = "2026-01-01T00:00:00Z"
    bench.kube.patch(f"{path}/status", {"status": {"conditions": [condition]}})
    bench.until(job, state="succeeded")


def test_a_namespaces_runtime_is_found(bench, path):
    bench.launch(pytorch_job("makes-the-namespace"))
    own = runtime(name="mine", kind="TrainingRuntime")
    bench.kube.create(f"/apis/{TRAINER_API}/namespaces/{bench.namespace}/trainingruntimes", own)

    bench.launch(train_job("mine", kind="TrainingRuntime"))

    assert image_in(bench.kube.get(path)) == image_in(own["spec"]["template"])


def test_our_runtime_stands_in_only_when_the_cluster_says_that_it_has_none(bench, path):
    bench.launch(train_job())
    assert image_in(bench.kube.get(path)).startswith("pytorch/")

    bench.configure(unreachable_since=timezone.now())
    with pytest.raises(InvalidError, match="cannot be read from cluster"):
        bench.submit(train_job(name="later"))
    assert bench.submit([train_job(name="later"), runtime()]).kind == "TrainJob"


def test_kais_word_on_a_gang_reaches_the_job(bench, path):
    bench.configure(gang_scheduler="kai", backend="pods", default_queue="nowhere")
    job = bench.launch(train_job())
    groups = f"/apis/scheduling.run.ai/v2alpha2/namespaces/{bench.namespace}/podgroups"
    (group,) = bench.kube.items(groups)

    refusal = {
        "type": "UnschedulableOnNodePool",
        "nodePool": "default",
        "reasons": [{"reason": "QueueDoesNotExist"}],
    }
    bench.kube.patch(
        f"{groups}/{group['metadata']['name']}/status", {"status": {"schedulingConditions": [refusal]}}
    )

    bench.until(job, reason="refused")
    assert "KAI's queue nowhere does not exist" in job.message
