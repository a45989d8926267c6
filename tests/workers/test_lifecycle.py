"""Attempts, stopping and clean-up on the `pods` backend."""

import pytest

from jobsvc.jobs import actions
from jobsvc.jobs.models import Job
from tests.manifests import elastic_job, pytorch_job
from workers.reconcile.stop import WIDE_JOB_PODS

MASTER, WORKER = "train-master-0", "train-worker-0"


def halted(bench, name):
    return bench.pods()[name]["spec"].get("activeDeadlineSeconds") == 1


@pytest.mark.parametrize(
    ("policy", "left"), [("None", {MASTER, WORKER}), ("Running", {MASTER}), ("All", set())]
)
def test_a_job_is_stopping_until_no_pod_runs_and_then_its_policy_applies(bench, policy, left):
    job = bench.launch(pytorch_job(workers=1, run_policy={"cleanPodPolicy": policy}))
    bench.run_pod(WORKER)
    bench.end_pod(MASTER)
    bench.settle(lambda: halted(bench, WORKER), "the worker to be stopped")
    bench.until(job, state="stopping")

    bench.end_pod(WORKER, 143, reason="DeadlineExceeded")
    bench.until(job, state="succeeded")

    assert set(bench.pods()) == left
    pods = bench.owner.get(f"jobs/{job.id}/pods").json()["results"]
    assert {pod["name"]: pod["stopped"] for pod in pods} == {MASTER: False, WORKER: True}


@pytest.mark.parametrize(("run_policy", "kept_for"), [({"ttlSecondsAfterFinished": 500}, 500), ({}, 3600)])
def test_leftovers_go_after_the_ttl_and_the_job_stays(bench, run_policy, kept_for):
    job = bench.launch(pytorch_job(run_policy=run_policy))
    bench.end_pod(MASTER)
    bench.until(job, state="succeeded")

    bench.let_time_pass(job, kept_for - 200)
    bench.step()
    assert set(bench.pods()) == {MASTER}
    bench.let_time_pass(job, 200)
    bench.settle(lambda: job.attempts.get().phase == "removed", "the leftovers to go")

    assert (bench.pods(), Job.objects.get().state) == ({}, "succeeded")


def test_a_deleted_jobs_row_goes_after_its_leftovers(bench):
    job = bench.launch(pytorch_job())
    bench.end_pod(MASTER)
    bench.until(job, state="succeeded")

    actions.delete_job(bench.owner.access, job.id)
    bench.settle(lambda: not Job.objects.exists(), "the row to go")

    assert bench.pods() == {}


def test_a_lost_pod_starts_new_attempts_until_the_limit_and_keeps_the_deadline(bench):
    bench.configure(max_disruptions=1)
    job = bench.launch(pytorch_job(workers=1, run_policy={"activeDeadlineSeconds": 3600, "backoffLimit": 0}))
    bench.until(job, attempt=1)
    deadline = job.deadline_at

    bench.kube.delete(bench.path("pods", WORKER))
    bench.until(job, attempt=2)
    assert {pod["metadata"]["labels"]["jobsvc/attempt"] for pod in bench.pods().values()} == {"2"}
    assert job.deadline_at == deadline

    bench.kube.delete(bench.path("pods", WORKER))
    bench.until(job, state="failed", reason="pod_lost", attempt=2)


def test_an_elastic_job_replaces_a_lost_pod_within_the_attempt(bench):
    job = bench.launch(elastic_job("train"))
    before = bench.pods()

    bench.kube.delete(bench.path("pods", "train-worker-1"))
    bench.until(job, state="starting", attempt=1)

    after = bench.pods()
    assert [after[name]["metadata"]["uid"] == pod["metadata"]["uid"] for name, pod in before.items()] == [
        True,
        False,
    ]


def test_the_deadline_counts_pending_time(bench):
    job = bench.launch(pytorch_job(run_policy={"activeDeadlineSeconds": 300}))

    bench.let_time_pass(job, 300)

    bench.until(job, state="failed", reason="deadline_exceeded")
    assert bench.pods() == {}


def test_a_job_that_finished_during_an_outage_is_not_failed_by_its_deadline(bench):
    job = bench.launch(pytorch_job(run_policy={"activeDeadlineSeconds": 300}))
    bench.end_pod(MASTER)
    bench.let_time_pass(job, 300)

    bench.drive()

    bench.until(job, state="succeeded")


def test_suspend_removes_the_objects_and_resume_starts_afresh(bench):
    job = bench.launch(pytorch_job(run_policy={"activeDeadlineSeconds": 300}))
    actions.suspend_job(bench.owner.access, job.id)
    bench.until(job, state="suspended")
    assert (bench.pods(), bench.kube.items(bench.path("services"))) == ({}, [])
    bench.let_time_pass(job, 600)

    actions.resume_job(bench.owner.access, job.id)

    bench.until(job, reason="pods_starting", attempt=2, restarts=0, disruptions=0)
    assert set(bench.pods()) == {MASTER}


def test_a_pod_on_a_silent_node_does_not_hold_the_job_for_ever(bench):
    job = bench.launch(pytorch_job())
    binding = {"metadata": {"name": MASTER}, "target": {"kind": "Node", "name": "dead"}}
    bench.kube.create(bench.path("pods", MASTER) + "/binding", binding)
    bench.run_pod(MASTER)
    bench.until(job, state="running")
    actions.cancel_job(bench.owner.access, job.id)
    bench.settle(lambda: halted(bench, MASTER), "the pod to be told to stop")

    bench.let_time_pass(job, 600)

    bench.until(job, state="cancelled")
    assert bench.pods() == {}


@pytest.mark.parametrize(("workers", "keeps_selector"), [(2, True), (WIDE_JOB_PODS, False)])
def test_a_wide_job_spares_the_cluster_its_endpoints_while_it_is_cancelled(bench, workers, keeps_selector):
    job = bench.launch(pytorch_job(workers=workers))
    bench.run_pod(MASTER)
    bench.settle(lambda: len(bench.pods()) == workers + 1, "all its pods")

    actions.cancel_job(bench.owner.access, job.id)
    bench.settle(lambda: halted(bench, MASTER), "the pod to be told to stop")

    assert ("selector" in bench.kube.get(bench.path("services", "train"))["spec"]) == keeps_selector
    bench.end_pod(MASTER, 137)
    bench.until(job, state="cancelled")


def test_a_job_that_ends_before_it_is_seen_to_run_has_a_start(bench):
    job = bench.launch(pytorch_job())
    bench.end_pod("train-master-0")

    bench.until(job, state="succeeded")

    assert job.created_at < job.started_at < job.finished_at
