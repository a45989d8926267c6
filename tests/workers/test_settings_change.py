"""Each attempt runs under its cluster's settings of the day, and keeps them."""

import pytest

from jobsvc.jobs.actions import resume_job, suspend_job
from jobsvc.specs.gang.keys import KUEUE_GROUP
from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.models import Cluster
from sandbox.waiting import wait_for
from tests.manifests import pytorch_job
from tests.shared_data import shared_path

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/pytorchjobs.kubeflow.org"


def queued(bench, manifest):
    """Submitted now, and launched at the next step."""
    bench.launch(pytorch_job("ahead"))
    bench.tenant.placements.update(quota={"jobs": 1})
    job = bench.submit(manifest)
    bench.until(job, state="queued", reason="quota")
    bench.tenant.placements.update(quota={})
    return job


def test_a_queued_job_gets_the_gang_scheduler_that_came_after_it(bench):
    job = queued(bench, pytorch_job(workers=1))

    bench.configure(gang_scheduler="kueue")
    bench.until(job, reason="pods_starting", attempt=1)

    pods = bench.pods()
    assert KUEUE_GROUP in pods["train-worker-0"]["metadata"]["labels"]
    assert KUEUE_GROUP not in pods["ahead-master-0"]["metadata"]["labels"]


def test_an_attempt_keeps_its_settings_and_the_next_gets_the_new_ones(bench):
    job = bench.launch(pytorch_job(workers=1, restart="ExitCode"))
    first = bench.pods()["train-worker-0"]["metadata"]["uid"]
    bench.configure(gang_scheduler="kueue")

    bench.end_pod("train-worker-0", 137)
    bench.settle(
        lambda: bench.pods().get("train-worker-0", {}).get("metadata", {}).get("uid", first) != first,
        "a new pod",
    )
    assert KUEUE_GROUP not in bench.pods()["train-worker-0"]["metadata"]["labels"]

    suspend_job(bench.owner.access, job.id)
    bench.until(job, state="suspended")
    resume_job(bench.owner.access, job.id)
    bench.until(job, reason="pods_starting", attempt=2)
    assert KUEUE_GROUP in bench.pods()["train-worker-0"]["metadata"]["labels"]


@pytest.mark.parametrize("is_noticed", [True, False], ids=["noticed by the poll", "noticed by the launch"])
def test_a_job_whose_operator_is_removed_runs_on_plain_pods(bench, is_noticed):
    bench.kube.install_crd(shared_path("upstream/kubeflow/crds/pytorchjobs.kubeflow.org_v1.yaml.gz"))
    bench.configure(backend="auto")
    discover_kinds(Cluster.objects.get())
    job = bench.submit(pytorch_job())
    assert job.backend == "operator"

    bench.kube.delete(CRD)
    wait_for(lambda: not bench.kube.find("/apis/kubeflow.org/v1/pytorchjobs"), 120, "the CRD to go")
    if is_noticed:
        wait_for(
            lambda: (
                discover_kinds(cluster := Cluster.objects.get())
                or "kubeflow.org/v1/pytorchjobs" not in cluster.served
            ),
            60,
            "discovery",
        )
    bench.drive()

    bench.until(job, backend="pods", reason="pods_starting")
    bench.end_pod("train-master-0")
    bench.until(job, state="succeeded", restarts=0, disruptions=0)
    assert job.attempt == (1 if is_noticed else 2)


def test_a_job_that_the_new_settings_cannot_run_fails_with_the_field(bench):
    job = queued(bench, pytorch_job(workers=1, annotations={"yunikorn.apache.org/queue": "root.a b"}))

    bench.configure(gang_scheduler="kueue")
    bench.until(job, state="failed", reason="refused", attempt=0)

    assert "settings have changed" in job.message
    assert "yunikorn.apache.org/queue" in job.message
