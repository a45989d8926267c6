"""A cluster that is slow for one job, or gone for all of them."""

from contextlib import contextmanager
from unittest import mock

import pytest

from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import UnreachableError
from jobsvc.jobs.actions import cancel_job
from jobsvc.tenants.models import AuditEntry, Cluster
from tests.manifests import gpu_job, pytorch_job
from workers.observe.poll import poll_cluster, poll_if_due


@contextmanager
def cut_off(bench):
    with mock.patch("jobsvc.cluster.connection.Connection.open", side_effect=UnreachableError("no route")):
        poll_cluster(bench.cluster_id)
        yield


def test_one_jobs_timeout_does_not_make_the_cluster_unreachable(bench, monkeypatch):
    create = ClusterClient.create

    def hanging(client, resource, obj):
        if obj["metadata"]["name"] == "slow":
            raise UnreachableError("timed out")
        return create(client, resource, obj)

    monkeypatch.setattr(ClusterClient, "create", hanging)
    bench.launch(pytorch_job("slow"))
    assert Cluster.objects.get().unreachable_since is None

    bench.launch(pytorch_job("other"))
    assert set(bench.pods()) == {"other-master-0"}


def test_a_poll_that_is_asked_for_waits_out_the_clusters_pause(bench):
    bench.configure(next_poll_at="2999-01-01T00:00Z")
    poll_if_due(bench.cluster_id)
    assert Cluster.objects.get().polled_at is None

    bench.configure(next_poll_at="2000-01-01T00:00Z")
    poll_if_due(bench.cluster_id)
    assert Cluster.objects.get().polled_at


@pytest.mark.parametrize(
    ("is_cancelled", "end"), [(False, ("failed", "abandoned")), (True, ("cancelled", "cancelled"))]
)
def test_an_abandoned_job_ends_at_once_and_its_pods_go_when_the_cluster_is_back(
    bench, platform_admin, is_cancelled, end
):
    job = bench.launch(gpu_job("train", 2))
    bench.run_pod("train-master-0")
    bench.until(job, state="running")

    with cut_off(bench):
        if is_cancelled:
            cancel_job(bench.owner.access, job.id)
        shown = platform_admin.act({"id": job.id}, "abandon").json()

    assert (shown["state"], shown["reason"]) == end
    assert "Abandoned by root" in shown["message"]
    assert bench.owner.get("").json()["in_use"] == {"jobs": 0}
    assert AuditEntry.objects.filter(action="job.abandon", subject="train").exists()

    bench.settle(lambda: "activeDeadlineSeconds" in bench.pods()["train-master-0"]["spec"], "it to be halted")
    bench.end_pod("train-master-0", 143)
    bench.settle(lambda: job.attempts.get().phase == "removed", "the leftovers to go")
    assert (bench.pods(), bench.kube.items(bench.path("services"))) == ({}, [])
    assert bench.owner.job(shown)["state"] == end[0]


def test_a_job_that_takes_an_abandoned_ones_name_waits_for_its_pods_to_go(bench, platform_admin):
    old = bench.launch(pytorch_job())
    with cut_off(bench):
        platform_admin.act({"id": old.id}, "abandon")
        new = bench.submit(pytorch_job())

    bench.until(new, reason="pods_starting", attempt=1)

    assert bench.pods()["train-master-0"]["metadata"]["labels"]["jobsvc/job"] == str(new.id)


def test_a_job_whose_cluster_answers_cannot_be_abandoned(bench, platform_admin):
    job = bench.launch(pytorch_job())

    refusal = platform_admin.act({"id": job.id}, "abandon")

    assert (refusal.status_code, refusal.json()["code"]) == (409, "cluster_reachable")
