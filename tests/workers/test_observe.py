"""What the poll records, and what it must not conclude."""

import pytest
from django.core.management import call_command

from jobsvc.cluster import client
from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import error_for
from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import ClusterObject, Job
from jobsvc.specs.target import POD
from jobsvc.tenants.models import Cluster
from tests.manifests import batch_job, pytorch_job
from tests.queries import queries_of
from workers.observe.poll import poll_cluster
from workers.observe.store import record_seen


def test_an_older_observation_is_discarded(bench):
    job = bench.launch(pytorch_job())
    stale = bench.pods()["train-master-0"]
    bench.run_pod("train-master-0")
    bench.until(job, state="running")

    record_seen(bench.tenant.placement.cluster, POD, [stale])

    assert [pod.phase for pod in job.attempts.get().pods()] == ["Running"]


def test_an_object_that_cannot_be_read_hides_no_other(bench):
    job = bench.launch(pytorch_job(workers=1))
    bench.run_pod("train-worker-0")
    pods = bench.pods()
    pods["train-master-0"]["status"] = "nonsense"

    record_seen(bench.tenant.placement.cluster, POD, pods.values())

    assert sorted(pod.phase for pod in job.attempts.get().pods()) == ["Pending", "Running"]


def test_a_pod_created_after_the_list_began_is_not_taken_for_lost(bench, monkeypatch):
    pages = client.ClusterClient.pages

    def overtaken(self, resource, *place, **options):
        listed = list(pages(self, resource, *place, **options))
        if resource == POD:
            bench.launch(pytorch_job())
        return listed

    monkeypatch.setattr(client.ClusterClient, "pages", overtaken)
    poll_cluster(bench.cluster_id)

    assert list(ClusterObject.objects.values_list("gone_at", flat=True)) == [None, None]


def test_a_finished_pod_keeps_its_result_when_it_is_deleted(bench):
    job = bench.launch(pytorch_job(workers=1))
    bench.run_pod("train-master-0")
    bench.end_pod("train-worker-0")
    bench.until(job, state="running")

    bench.kube.delete(bench.path("pods", "train-worker-0"))
    bench.step()
    bench.end_pod("train-master-0")

    bench.until(job, state="succeeded", attempt=1)


def test_a_poll_that_finds_no_change_pages_through_and_writes_no_job(bench, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    for name in "abc":
        bench.launch(pytorch_job(name, workers=2))
    bench.step()

    queries = queries_of(poll_cluster, bench.cluster_id)

    writes = {sql.split(" SET ")[0] for sql in queries if not sql.startswith("SELECT")}
    assert writes == {'UPDATE "tenants_cluster"'}
    assert ClusterObject.objects.filter(gone_at=None).count() == 12


def test_a_pod_that_appears_after_its_attempt_is_over_is_swept_up(bench):
    job = bench.launch(pytorch_job())
    pod = bench.pods()["train-master-0"]
    cancel_job(bench.owner.access, job.id)
    bench.until(job, state="cancelled")

    metadata = {"name": "late", "labels": pod["metadata"]["labels"]}
    bench.kube.create(bench.path("pods"), pod | {"metadata": metadata, "status": {}})
    bench.step()

    assert bench.pods() == {}


def test_objects_of_an_unknown_job_are_reported_and_removed_only_on_command(bench, capsys):
    bench.launch(pytorch_job())
    Job.objects.all().delete()

    bench.step()
    call_command("orphans")
    assert Cluster.objects.get().unknown_objects == 2
    assert f"Pod {bench.namespace}/train-master-0" in capsys.readouterr().out
    assert set(bench.pods()) == {"train-master-0"}

    call_command("orphans", "--delete")
    bench.settle(lambda: not bench.pods(), "the orphans to go")


@pytest.mark.parametrize("status", [403, 500])
def test_a_kind_that_cannot_be_listed_holds_up_no_other_and_loses_no_object(bench, monkeypatch, status):
    unlisted, other = bench.launch(batch_job()), bench.launch(pytorch_job())
    pages = ClusterClient.pages

    def refusing(client, resource, *scope, **selectors):
        if resource.key == "batch/v1/jobs":
            raise error_for(status, "not today")
        return pages(client, resource, *scope, **selectors)

    monkeypatch.setattr(ClusterClient, "pages", refusing)
    bench.end_pod("train-master-0")

    bench.until(other, state="succeeded")
    bench.until(unlisted, state="starting", attempt=1)
    cluster = Cluster.objects.get()
    assert (cluster.polled_at, cluster.last_error) == (None, "batch/v1/jobs cannot be listed: not today")
