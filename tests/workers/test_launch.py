"""Launching survives crashes, races and whatever is in the way."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
import urllib3
from django.utils import timezone

from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import ClusterObject, Job, JobSpec
from jobsvc.jobs.states import State
from jobsvc.tenants.models import Cluster
from tests.manifests import pytorch_job
from tests.specs.test_whole_files import service
from workers.observe.poll import poll_cluster
from workers.reconcile import launch
from workers.reconcile.lease import Lease, LeaseLostError, due_jobs
from workers.reconcile.loop import reconcile


class Crash(BaseException):
    """Like SIGKILL, nothing catches it."""


def crash_before_recording(bench, monkeypatch, kind):
    record_created = launch.record_created

    def dying(attempt, resource, objects):
        if resource.kind == kind:
            raise Crash
        return record_created(attempt, resource, objects)

    with monkeypatch.context() as patch:
        patch.setattr(launch, "record_created", dying)
        with pytest.raises(Crash):
            bench.drive()


def uids(bench):
    return {name: pod["metadata"]["uid"] for name, pod in bench.pods().items()}


def test_pods_are_owned_by_a_service_and_carry_our_labels(bench):
    job = bench.launch(pytorch_job(workers=2))

    service = bench.kube.get(bench.path("services", "train"))
    assert set(bench.pods()) == {"train-master-0", "train-worker-0", "train-worker-1"}
    for pod in bench.pods().values():
        (owner,) = pod["metadata"]["ownerReferences"]
        assert (owner["uid"], owner["blockOwnerDeletion"]) == (service["metadata"]["uid"], True)
        assert {"jobsvc/job": str(job.id), "jobsvc/attempt": "1"}.items() <= pod["metadata"]["labels"].items()
        assert pod["metadata"]["finalizers"] == ["jobsvc/record-end"]


@pytest.mark.parametrize(("requests_per_second", "workers_made"), [(1000, 7), (15, 2)])
def test_a_refused_pod_ends_the_launch_after_its_batch_whose_other_pods_are_recorded(
    bench, requests_per_second, workers_made
):
    bench.configure(requests_per_second=requests_per_second, concurrency=5)
    spec = {"containers": [{"name": "other", "image": "other"}]}
    foreign = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "train-worker-1"}, "spec": spec}
    bench.kube.create(bench.path("pods"), foreign)

    job = bench.launch(pytorch_job(workers=12))

    recorded = {pod.name for pod in job.attempts.get().pods()}
    assert recorded == set(bench.pods()) - {"train-worker-1"}
    assert len(recorded) == 1 + workers_made
    assert Job.objects.get().reason == "name_conflict"


@pytest.mark.parametrize("kind", ["Service", "Pod"])
def test_after_a_crash_between_creating_and_recording_the_objects_are_adopted(bench, monkeypatch, kind):
    job = bench.submit(pytorch_job(workers=1))
    crash_before_recording(bench, monkeypatch, kind)
    before = uids(bench)

    bench.drive()
    assert uids(bench) == before, "the dead worker's lease still holds"
    bench.let_time_pass(job, 120)
    bench.drive()

    assert len(uids(bench)) == 2
    assert before.items() <= uids(bench).items()
    assert (job.attempts.count(), ClusterObject.objects.count()) == (1, 3)


@pytest.mark.parametrize("kind", ["Service", "Pod"])
def test_a_cancel_after_such_a_crash_leaves_nothing(bench, monkeypatch, kind):
    job = bench.submit(pytorch_job(workers=1))
    crash_before_recording(bench, monkeypatch, kind)
    cancel_job(bench.owner.access, job.id)
    bench.let_time_pass(job, 120)

    bench.drive()
    bench.until(job, state="cancelled")

    assert (bench.pods(), bench.kube.items(bench.path("services"))) == ({}, [])


def test_a_worker_that_lost_its_claim_writes_nothing(bench):
    job = bench.submit(pytorch_job())
    slow = Lease.claim(bench.tenant.placement)
    assert Lease.claim(bench.tenant.placement) is None
    bench.let_time_pass(job, 120)
    successor = Lease.claim(bench.tenant.placement)

    with pytest.raises(LeaseLostError):
        slow.report(State.RUNNING, "running", "Stale news.")
    reconcile(slow)

    assert not job.attempts.exists()
    assert Job.objects.get().lease == successor.job.lease


def test_a_cancel_during_a_lease_wins(bench):
    job = bench.submit(pytorch_job())
    lease = Lease.claim(bench.tenant.placement)
    cancel_job(bench.owner.access, job.id)

    reconcile(lease)
    bench.until(job, state="cancelled")

    assert (job.attempt, bench.pods()) == (0, {})


def test_someone_elses_object_of_the_same_name_is_left_alone(bench):
    foreign = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "train"},
        "spec": {"clusterIP": "None"},
    }
    uid = bench.kube.create(bench.path("services"), foreign)["metadata"]["uid"]
    job = bench.launch(pytorch_job())
    bench.until(job, state="starting", reason="name_conflict")

    bench.let_time_pass(job, 600)
    bench.until(job, state="failed", reason="name_conflict")

    assert bench.kube.get(bench.path("services", "train"))["metadata"]["uid"] == uid


def test_jobs_that_bring_a_service_of_one_name_take_turns(bench):
    def launch_with_service(name):
        return bench.launch([pytorch_job(name), service(selector={"training.kubeflow.org/job-name": name})])

    def holder():
        return bench.kube.get(bench.path("services", "net"))["metadata"]["labels"]["jobsvc/job"]

    old, new = launch_with_service("old"), launch_with_service("new")
    bench.until(new, state="starting", reason="clearing_leftovers")
    assert holder() == str(old.id)

    bench.end_pod("old-master-0")
    bench.until(old, state="succeeded")

    bench.until(new, reason="pods_starting")
    assert holder() == str(new.id)


def test_a_reused_name_clears_the_old_jobs_leftovers_first(bench):
    old = bench.launch(pytorch_job())
    bench.end_pod("train-master-0")
    bench.until(old, state="succeeded")

    new = bench.launch(pytorch_job())
    bench.until(new, reason="pods_starting")

    assert bench.pods()["train-master-0"]["metadata"]["labels"]["jobsvc/job"] == str(new.id)
    assert [pod.phase for pod in old.attempts.get().pods()] == ["Succeeded"]


def test_a_job_that_always_raises_does_not_stall_the_others(bench):
    broken = bench.submit(pytorch_job("broken"))
    broken.spec.manifest = {}
    broken.spec.save()
    bench.launch(pytorch_job("fine"))

    assert set(bench.pods()) == {"fine-master-0"}
    bench.until(broken, state="starting", reason="internal_error")


def test_a_job_that_always_raises_can_be_cancelled_at_once(bench):
    job = bench.launch(pytorch_job())
    JobSpec.objects.update(manifest={})
    Job.objects.update(due_at=job.created_at, errors_in_a_row=10)
    bench.until(job, reason="internal_error")

    cancel_job(bench.owner.access, job.id)

    assert due_jobs().exists()
    bench.until(job, state="cancelled")
    assert (bench.pods(), bench.kube.items(bench.path("services"))) == ({}, [])


def test_a_cluster_that_is_down_is_not_a_failed_job(bench, control_plane):
    control_plane.api_server.kill()
    try:
        job = bench.launch(pytorch_job())
        poll_cluster(bench.cluster_id)
        shown = bench.owner.job({"id": job.id})
    finally:
        control_plane.start()

    assert (shown["state"], shown["reason"]) == ("starting", "cluster_unreachable")
    bench.until(job, reason="pods_starting", attempt=1)
    assert Cluster.objects.get().unreachable_since is None


@contextmanager
def throttled_for_ten_minutes(monkeypatch):
    requests = []

    def throttle(_, method, url, **__):
        requests.append(url)
        return urllib3.HTTPResponse(b'{"message": "Too many requests"}', {"Retry-After": "600"}, 429)

    with monkeypatch.context() as patch:
        patch.setattr(urllib3.PoolManager, "urlopen", throttle)
        yield requests


def test_a_poll_that_meets_a_429_waits_as_long_as_it_was_asked_to(bench, monkeypatch):
    began = timezone.now()

    with throttled_for_ten_minutes(monkeypatch):
        bench.step()

    assert Cluster.objects.get().next_poll_at >= began + timedelta(seconds=600)


def test_a_launch_that_meets_a_429_waits_as_long_as_it_was_asked_to(bench, monkeypatch):
    job, began = bench.submit(pytorch_job()), timezone.now()

    with throttled_for_ten_minutes(monkeypatch) as requests:
        bench.drive()
        bench.drive()

    job.refresh_from_db()
    assert (job.reason, len(requests)) == ("admitted", 1)
    assert job.due_at >= began + timedelta(seconds=600)
    bench.let_time_pass(job, 601)
    bench.until(job, reason="pods_starting", attempt=1)


def test_a_namespace_that_is_someone_elses_is_not_entered(bench):
    bench.kube.create_namespace("jobsvc-squatted")
    bench.tenant.placements.update(namespace="jobsvc-squatted", observed_generation=0)

    job = bench.launch(pytorch_job())

    bench.until(job, reason="refused")
    assert "someone else's" in job.message
    assert bench.kube.pods("jobsvc-squatted") == []
