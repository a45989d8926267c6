"""Explanations against a real API server: its quotas, its Job controller and its events."""

import uuid
from datetime import timedelta

import pytest
from django.db.models import F

from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import RefusedError
from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import Attempt, Job
from sandbox.waiting import wait_for
from tests.bench import stamp
from tests.manifests import BUSYBOX, batch_job, pytorch_job
from tests.queries import queries_of
from tests.shared_data import shared_path
from workers.observe.events import USUAL_START
from workers.observe.poll import poll_cluster

MASTER = "train-master-0"


def launch_slow(bench, manifest):
    """A job that has been starting for long enough to need explaining."""
    job = bench.launch(manifest)
    age = USUAL_START + timedelta(seconds=1)
    Attempt.objects.update(created_at=F("created_at") - age)
    job.events.update(at=F("at") - age)
    return job


def tell(bench, uid, reason, message, **fields):
    about = {"kind": "Pod", "name": MASTER, "namespace": bench.namespace, "uid": uid}
    event = {"metadata": {"name": uuid.uuid4().hex}, "involvedObject": about, "type": "Warning"}
    bench.kube.create(bench.path("events"), event | {"reason": reason, "message": message} | fields)


def uid_of(bench, name=MASTER):
    return bench.pods()[name]["metadata"]["uid"]


def cluster_events(bench, job):
    events = bench.owner.get(f"jobs/{job.id}/events").json()["results"]
    return [event for event in events if event["source"] == "cluster"]


def limit_pods(bench, count):
    path = bench.path("resourcequotas", "team")
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": {"pods": str(count)}}}
    bench.kube.apply(quota | {"metadata": {"name": "team", "namespace": bench.namespace}})
    wait_for(
        lambda: bench.kube.get(path)["status"].get("hard") == {"pods": str(count)}, 60, "the quota to count"
    )


@pytest.fixture
def listed(monkeypatch):
    """The plural of each resource that is listed."""
    plurals, pages = [], ClusterClient.pages

    def noting(self, resource, *args, **options):
        plurals.append(resource.plural)
        return pages(self, resource, *args, **options)

    monkeypatch.setattr(ClusterClient, "pages", noting)
    return plurals


def test_events_are_matched_by_uid_and_stored_without_repeats(bench):
    job = launch_slow(bench, pytorch_job())
    bench.set_pod(MASTER, "Pending", {"waiting": {"reason": "ContainerCreating"}})
    tell(bench, "an-earlier-pod", "FailedMount", 'secret "other" not found')
    for count in (2, 3):
        tell(bench, uid_of(bench), "FailedMount", 'secret "keys" not found', count=count)
        bench.until(job, reason="missing_secret")

    queries = queries_of(poll_cluster, bench.cluster_id)

    (event,) = cluster_events(bench, job)
    assert (event["object"], event["count"], event["state"]) == (f"Pod/{MASTER}", 5, "starting")
    assert [sql for sql in queries if "INSERT" in sql or 'UPDATE "jobs_' in sql] == []


def test_a_healthy_jobs_events_are_fetched_only_once_it_has_stopped(bench, listed):
    job = bench.launch(pytorch_job())
    bench.run_pod(MASTER)
    bench.until(job, reason="running")
    Attempt.objects.update(created_at=F("created_at") - timedelta(hours=1))
    tell(bench, uid_of(bench), "Unhealthy", "Readiness probe failed")
    listed.clear()

    bench.step()
    assert not {"events", "nodes"} & set(listed)

    bench.end_pod(MASTER)
    bench.until(job, state="succeeded")
    bench.step()
    bench.step()
    assert [event["reason"] for event in cluster_events(bench, job)] == ["Unhealthy"]
    assert listed.count("events") == 1


def test_jobs_go_on_where_we_may_not_read_events(bench, monkeypatch):
    pages = ClusterClient.pages

    def forbidding(self, resource, *args, **options):
        if resource.plural == "events":
            raise RefusedError("events is forbidden")
        return pages(self, resource, *args, **options)

    monkeypatch.setattr(ClusterClient, "pages", forbidding)
    job = launch_slow(bench, pytorch_job())

    bench.step()

    assert bench.owner.job({"id": job.id})["reason"] == "pods_starting"


def test_an_image_pulls_retries_neither_flap_nor_reset_the_clock(bench):
    job = bench.launch(pytorch_job())

    def wait_as(reason):
        bench.set_pod(MASTER, "Pending", {"waiting": {"reason": reason, "message": f"{BUSYBOX}: not found"}})
        bench.step()

    bench.kube.create(
        bench.path("pods", MASTER) + "/binding", {"metadata": {"name": MASTER}, "target": {"name": "n"}}
    )
    for reason in ("ErrImagePull", "ImagePullBackOff", "ContainerCreating"):
        wait_as(reason)
    bench.let_time_pass(job, 301)
    bench.step()
    assert list(job.events.values_list("state", "reason"))[3:] == [("starting", "image_pull")]

    wait_as("ErrImagePull")

    job.refresh_from_db()
    assert (job.state, job.outcome, job.reason) == ("stopping", "failed", "image_pull")


def test_a_secret_that_turns_up_in_time_stops_the_clock(bench):
    job = bench.launch(pytorch_job())
    missing = {"reason": "CreateContainerConfigError", "message": 'secret "keys" not found'}
    bench.set_pod(MASTER, "Pending", {"waiting": missing})
    bench.until(job, reason="missing_secret")

    bench.run_pod(MASTER)
    bench.until(job, reason="running")

    assert job.attempts.get().stuck_since is None


def test_two_half_created_jobs_do_not_hold_each_other_up(bench):
    limit_pods(bench, 2)
    first = bench.launch(pytorch_job("first", workers=2))
    bench.until(first, reason="resource_quota")
    assert "needs 3 pods, but" in first.message
    limit_pods(bench, 4)
    # As if both had been launched at the same moment: each has two of its three pods.
    Job.objects.update(due_at=F("due_at") + timedelta(hours=1))
    second = bench.launch(pytorch_job("second", workers=2))

    bench.let_time_pass(first, 3600)
    bench.settle(
        lambda: set(bench.pods()) == {"first-master-0", "first-worker-0", "first-worker-1"}, "the first"
    )
    bench.let_time_pass(second, 3600)
    bench.until(second, state="starting", reason="resource_quota", attempt=1)
    assert len(bench.pods()) == 3

    cancel_job(bench.owner.access, first.id)
    bench.until(second, reason="pods_starting", attempt=2, restarts=0, disruptions=0)
    assert len(bench.pods()) == 3


def test_a_controllers_job_waits_for_room_in_the_resource_quota(bench):
    limit_pods(bench, 1)
    holder = bench.launch(pytorch_job())
    job = launch_slow(bench, batch_job())
    bench.until(job, reason="resource_quota")
    bench.let_time_pass(job, 3600)
    bench.until(job, state="starting", reason="resource_quota")

    cancel_job(bench.owner.access, holder.id)

    bench.until(job, reason="pods_starting", attempt=1)


def test_a_controllers_job_whose_pods_admission_refuses_fails_after_the_grace_period(bench):
    limits = {"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}
    bench.kube.create(bench.path("limitranges"), {"metadata": {"name": "small"}, "spec": limits})
    job = launch_slow(bench, batch_job(pod={"resources": {"memory": "2Gi"}}))
    bench.until(job, state="starting", reason="refused")

    bench.let_time_pass(job, 301)

    bench.until(job, state="failed", reason="refused")
    assert "maximum memory usage per Container is 1Gi" in job.message


def test_a_pod_groups_condition_explains_the_wait_until_it_runs(bench):
    bench.kube.install_crd(shared_path("upstream/schedulers/crds/scheduling.volcano.sh_podgroups.yaml"))
    bench.configure(gang_scheduler="volcano")
    job = launch_slow(bench, pytorch_job(workers=1))
    groups = f"/apis/scheduling.volcano.sh/v1beta1/namespaces/{bench.namespace}/podgroups"
    (group,) = bench.kube.items(groups)
    path = f"{groups}/{group['metadata']['name']}"
    short = {"type": "Unschedulable", "status": "True", "message": "1/2 tasks in gang unschedulable"}

    bench.kube.patch(path, {"status": {"phase": "Inqueue", "conditions": [short]}})
    bench.until(job, reason="gang_incomplete")
    assert "1/2 tasks in gang unschedulable" in job.message

    for name in bench.pods():
        bench.run_pod(name)
    bench.until(job, reason="running")
    bench.kube.patch(path, {"status": {"phase": "Running"}})
    bench.settle(lambda: job.attempts.get().gang_hold is None, "the hold to be forgotten")


def fail_master(bench, exception):
    log = f'Traceback (most recent call last):\n  File "a.py", line 1, in f\n{exception}\n'
    run = {"exitCode": 1, "startedAt": stamp(), "finishedAt": stamp(), "message": log}
    bench.set_pod(MASTER, "Failed", {"terminated": run})


def test_our_words_follow_a_short_form_and_the_exception_stays_as_it_was(bench):
    job = bench.launch({"form": "pytorch", "name": "train", "image": BUSYBOX, "command": "true"})
    exception = "RuntimeError: unable to allocate shared memory for backoffLimit"
    fail_master(bench, exception)

    bench.until(job, state="failed", reason="shared_memory_full")

    assert job.message.startswith(f"{exception}. Pod {MASTER} ")
    assert "; raise shared_memory," in job.message
    assert job.failure.exception == exception
    assert job.failure.hint.startswith("Raise shared_memory,")


def test_the_pod_that_never_came_is_named_and_not_the_one_that_waited(bench):
    job = bench.launch(pytorch_job(workers=1))
    fail_master(bench, "torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError")

    bench.until(job, state="failed", reason="peer_missing")

    assert job.failure.pod == "train-worker-0"


def test_the_cause_outlives_a_pod_that_its_controller_deleted(bench):
    job = bench.launch(batch_job(backoffLimit=0))
    bench.settle(bench.pods, "the pod")
    (name,) = bench.pods()
    last_words = "step 7\nCUDA out of memory\n"
    run = {"exitCode": 1, "startedAt": stamp(), "finishedAt": stamp(), "message": last_words}
    bench.set_pod(name, "Failed", {"terminated": run})
    poll_cluster(bench.cluster_id)

    bench.kube.delete(bench.path("pods", name))

    bench.until(job, state="failed", reason="cuda_out_of_memory")
    failure = bench.owner.job({"id": job.id})["failure"]
    assert (failure["pod"], failure["last_lines"]) == (name, last_words.splitlines())
    assert "failure" not in bench.owner.get("jobs").json()["results"][0]
