"""A log store that takes nothing: it is named, holds up no job, and costs no log while the pod can stay."""

import errno
from pathlib import Path

import pytest
from django.core.files.storage import FileSystemStorage, default_storage
from django.test import Client

from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.logs.snapshot import NOT_STORED
from jobsvc.jobs.metrics import JobCollector
from jobsvc.jobs.models import Log
from tests.logs.node import POD, served
from tests.manifests import pytorch_job


class Disk:
    is_full = True


@pytest.fixture
def disk(monkeypatch):
    disk, save = Disk(), FileSystemStorage._save

    def save_unless_full(storage, name, content):
        if not disk.is_full:
            return save(storage, name, content)
        Path(storage.path(name)).parent.mkdir(parents=True, exist_ok=True)
        Path(storage.path(name)).touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FileSystemStorage, "_save", save_unless_full)
    return disk


def failing_logs():
    (metric,) = (each for each in JobCollector().collect() if each.name == "jobsvc_log_store_failing_logs")
    return metric.samples[0].value


def stopped_job(bench, node, how):
    job = node.start(run_policy={"cleanPodPolicy": "All"})
    node.write("last words\n")
    if how == "cancelled":
        cancel_job(bench.owner.access, job.id)
        bench.drive()
    node.show(exit_code=1)
    bench.until(job, state=how)
    return job


@pytest.mark.parametrize("how", ["cancelled", "failed"])
def test_the_job_ends_and_its_pod_stays_until_its_log_is_stored(bench, node, disk, platform_admin, how):
    browser = Client()
    browser.force_login(platform_admin.user)

    job = stopped_job(bench, node, how)

    assert job.message.count("The log store failed") == 1
    assert (list(bench.pods()), served(job)) == ([POD], "last words\n")
    assert bench.owner.get("").json()["in_use"] == {"jobs": 0}
    assert default_storage.listdir(str(job.id))[1] == []
    assert failing_logs() == 1
    assert "No space left on device" in browser.get("/admin/").text

    disk.is_full = False
    bench.settle(lambda: job.attempts.get().phase == "removed", "the pod to go")

    assert (bench.pods(), served(job), failing_logs()) == ({}, "last words\n", 0)
    assert "log store" not in browser.get("/admin/").text


def test_the_pod_expires_all_the_same_and_its_log_names_the_store(bench, node, disk, settings):
    job = stopped_job(bench, node, "cancelled")

    bench.let_time_pass(job, 3600)
    bench.settle(lambda: job.attempts.get().phase == "removed", "the pod to go")

    assert (bench.pods(), served(job)) == ({}, f"[jobsvc] {NOT_STORED}\n")


def test_pods_go_once_the_last_unstored_log_is_given_up_with_its_pod(bench, node, disk):
    job, lost = bench.launch(pytorch_job(workers=1)), "train-worker-0"
    node.show()
    node.show(lost)
    bench.until(job, state="running")
    node.write("never stored\n", pod=lost)
    node.copy()
    # As in its back-off, which outlasts the job.
    assert Log.objects.exclude(store_error="").update(lease_until="2100-01-01T00:00:00Z") == 1
    bench.kube.delete(bench.path("pods", lost))
    bench.kube.patch(bench.path("pods", lost), {"metadata": {"finalizers": None}})
    cancel_job(bench.owner.access, job.id)
    node.show(exit_code=1)
    bench.until(job, state="cancelled")
    bench.step()
    assert list(bench.pods()) == [POD]

    Log.objects.update(lease_until=None)

    bench.settle(lambda: job.attempts.get().phase == "removed", "the pod to go")
