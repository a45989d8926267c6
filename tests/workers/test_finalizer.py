"""Our finalizer stays on a pod until its end is stored, and no longer."""

from unittest import mock

import pytest
from django.core.management import CommandError, call_command

from jobsvc.cluster.connection import Connection
from jobsvc.cluster.errors import InvalidError
from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import Job, JobSpec
from jobsvc.specs.identity import FINALIZER
from jobsvc.specs.target import POD
from jobsvc.tenants.models import Cluster
from tests.manifests import elastic_job, pytorch_job
from workers.observe.store import record_seen
from workers.reconcile import deletion

MASTER, WORKER = "train-master-0", "train-worker-0"
OTHER = "example.com/other"


def finalizers(bench):
    return {name: pod["metadata"].get("finalizers", []) for name, pod in bench.pods().items()}


def end_as_a_kubelet_does(bench, name, exit_code):
    observed = {"observedGeneration": bench.pods()[name]["metadata"]["generation"]}
    bench.end_pod(name, exit_code, conditions=[{"type": "ContainersReady", "status": "False"} | observed])


def test_it_comes_off_only_once_the_end_is_stored_and_leaves_others_alone(bench):
    bench.launch(pytorch_job(workers=1))
    bench.kube.patch(bench.path("pods", WORKER), {"metadata": {"finalizers": [FINALIZER, OTHER]}})
    bench.end_pod(WORKER)
    Job.objects.update(due_at="2000-01-01T00:00Z")

    bench.drive()
    assert finalizers(bench) == {MASTER: [FINALIZER], WORKER: [FINALIZER, OTHER]}

    bench.step()
    assert finalizers(bench) == {MASTER: [FINALIZER], WORKER: [OTHER]}


@pytest.mark.parametrize(("exit_code", "state"), [(0, "succeeded"), (1, "failed")])
def test_a_service_that_is_seen_to_go_before_its_pods_does_not_hide_their_result(bench, exit_code, state):
    job = bench.launch(pytorch_job())
    service = bench.kube.get(bench.path("services", "train"))
    end_as_a_kubelet_does(bench, MASTER, exit_code)
    bench.kube.delete(bench.path("pods", MASTER))
    bench.kube.delete(bench.path("services", "train"))

    attempt = job.attempts.get()
    record_seen(attempt.cluster, attempt.owner_resource, [service], [service["metadata"]["uid"]])
    bench.drive()

    bench.until(job, state=state, attempt=1)
    assert bench.pods() == {}


def test_it_comes_off_a_job_whose_plan_is_unreadable(bench):
    job = bench.launch(pytorch_job())
    JobSpec.objects.update(manifest={})
    bench.end_pod(MASTER)

    bench.step()

    job.refresh_from_db()
    assert (job.errors_in_a_row, finalizers(bench)) == (1, {MASTER: []})


def test_it_does_not_hold_up_a_namespaces_deletion(bench):
    bench.configure(max_disruptions=0)
    bench.launch(pytorch_job(workers=1))

    bench.kube.delete(f"/api/v1/namespaces/{bench.namespace}")

    bench.settle(lambda: not bench.pods(), "the pods to go")


def test_it_comes_off_an_orphan_that_someone_deletes(bench):
    bench.launch(pytorch_job(workers=1))
    Job.objects.all().delete()
    bench.kube.delete(bench.path("pods", WORKER))

    bench.step()

    assert finalizers(bench) == {MASTER: [FINALIZER]}


def test_cancelling_takes_two_requests_for_a_pod_and_does_not_need_the_watcher(bench):
    job = bench.launch(pytorch_job(workers=19))
    cancel_job(bench.owner.access, job.id)

    with mock.patch.object(Connection, "call", autospec=True, side_effect=Connection.call) as sent:
        bench.drive()

    methods = [call.args[1] for call in sent.call_args_list if "/pods/" in call.args[2]]
    assert sorted(methods) == ["DELETE"] * 20 + ["PATCH"] * 20
    assert (bench.pods(), job.attempts.get().remaining_pods()) == ({}, [])


def test_a_replacement_does_not_wait_for_ever_for_the_name_of_a_pod_on_a_dead_node(bench, monkeypatch):
    job = bench.launch(elastic_job("train"))
    path = bench.path("pods", WORKER)
    bench.kube.create(f"{path}/binding", {"metadata": {"name": WORKER}, "target": {"name": "dead"}})
    bench.run_pod(WORKER)
    lost = bench.pods()[WORKER]["metadata"]["uid"]
    bench.kube.delete(path)
    bench.step()
    job.refresh_from_db()
    assert bench.pods()[WORKER]["metadata"]["uid"] == lost
    assert job.due_at

    monkeypatch.setattr(deletion, "SILENT_NODE_SECONDS", -1)
    bench.let_time_pass(job, 121)
    bench.step()

    assert bench.pods()[WORKER]["metadata"]["uid"] != lost
    assert job.attempts.count() == 1


def test_a_patch_spares_a_successor_and_reports_any_other_refusal(bench):
    client = bench.launch(pytorch_job()).attempts.get().client
    uid = bench.pods()[MASTER]["metadata"]["uid"]

    assert (
        client.patch(POD, bench.namespace, MASTER, "earlier", {"spec": {"activeDeadlineSeconds": 1}}) is None
    )
    assert "activeDeadlineSeconds" not in bench.pods()[MASTER]["spec"]
    with pytest.raises(InvalidError):
        client.patch(POD, bench.namespace, MASTER, uid, {"spec": {"activeDeadlineSeconds": -1}})


def test_the_command_takes_them_all_off_though_another_cluster_is_down(bench, capsys):
    bench.launch(pytorch_job(workers=1))
    Cluster.objects.create(name="away", kubeconfig="/no/such/kubeconfig")

    with pytest.raises(CommandError, match="Cluster away"):
        call_command("release_pods")

    assert finalizers(bench) == {MASTER: [], WORKER: []}
    assert "cluster default: 2" in capsys.readouterr().out
