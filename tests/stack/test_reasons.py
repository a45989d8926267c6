"""Things going wrong for real, on the node, and the reason that each job is given. They run side by side."""

import pytest

from sandbox.waiting import wait_for
from tests.manifests import batch_job, gpu_job, pytorch_job
from tests.stack_fixtures import show_logs_on_failure
from tests.team import Team

# Rank 2 takes a connection from each peer and exits. The peers end only because theirs is closed.
# Without its pause, their last lines can be stamped within a millisecond of its own, and in any order.
RANKS = """
mkfifo /tmp/in; exec 3<>/tmp/in
if [ "$RANK" = 2 ]; then
  for peer in 0 1 3; do (echo hello; sleep 600) | nc -l -p 700$peer > /tmp/$peer & done
  until [ -s /tmp/0 -a -s /tmp/1 -a -s /tmp/3 ]; do sleep 0.1; done
  echo "rank 2 gives up"; sleep 0.3; exit 3
fi
echo hello >&3
until nc ranks-worker-1 700$RANK <&3 > /tmp/got 2> /dev/null; [ -s /tmp/got ]; do sleep 0.3; done
echo "rank $RANK cannot go on"; exit 1
"""
SLEEP = "echo step 1; sleep 600"


def with_container(job, **fields):
    job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"][0].update(fields)
    return job


JOBS = [
    pytorch_job("ranks", RANKS, workers=3, run_policy={"cleanPodPolicy": "All"}),
    pytorch_job("no-image", image="sandbox.local/nope:1"),
    gpu_job("nine-gpus", 9),
    with_container(pytorch_job("secret-env"), envFrom=[{"secretRef": {"name": "hf-token"}}]),
    with_container(
        pytorch_job("secret-volume", volumes=[{"name": "keys", "secret": {"secretName": "s3-keys"}}]),
        volumeMounts=[{"name": "keys", "mountPath": "/keys"}],
    ),
    batch_job(
        "greedy", "echo loading; exec tail /dev/zero", backoffLimit=0, pod={"resources": {"memory": "32Mi"}}
    ),
    with_container(pytorch_job("typo"), command=["pyhton", "train.py"]),
    pytorch_job("late", SLEEP, run_policy={"activeDeadlineSeconds": 15}),
    pytorch_job("evicted", SLEEP),
    batch_job("deleted", SLEEP),
]
OVER_QUOTA = [gpu_job("plain", 2), batch_job("controlled", pod={"resources": {"nvidia.com/gpu": 2}})]


def configure(stack, settings):
    code = f"from jobsvc.tenants.models import Cluster; Cluster.objects.update(**{settings})"
    stack.manage("shell", "-c", code)


@pytest.fixture(scope="module")
def impatient_stack(session_stack):
    configure(session_stack, {"start_grace_seconds": 5, "max_disruptions": 0})
    yield session_stack
    defaults = (
        "{name: Cluster._meta.get_field(name).default for name in ('start_grace_seconds', 'max_disruptions')}"
    )
    configure(session_stack, defaults)


class Trial:
    """Every job, submitted at once. Those over the ResourceQuota have a tenant of their own."""

    def __init__(self, stack, has_watcher):
        self.kube, self.has_watcher = stack.kube, has_watcher
        self.team, self.limited = Team(stack), Team(stack)
        self.jobs = {job["name"]: (self.team, job) for job in map(self.team.submit, JOBS)}
        namespace = f"/api/v1/namespaces/{self.limited.namespace}"
        wait_for(lambda: self.kube.find(namespace), 60, "the namespace")
        quota = {"metadata": {"name": "gpus"}, "spec": {"hard": {"requests.nvidia.com/gpu": "1"}}}
        self.kube.create(f"{namespace}/resourcequotas", quota)
        wait_for(
            lambda: self.kube.get(f"{namespace}/resourcequotas/gpus")["status"], 60, "the quota to count"
        )
        self.jobs |= {job["name"]: (self.limited, job) for job in map(self.limited.submit, OVER_QUOTA)}

    def until(self, name, **expected):
        team, job = self.jobs[name]
        return team.until(job, **expected)

    def failed(self, name):
        return self.until(name, state="failed")

    def events(self, name):
        team, job = self.jobs[name]
        return team.get(job, "events").json()["results"]


@pytest.fixture(scope="module", params=[True, False], ids=["watcher", "poll-only"])
def running_trial(impatient_stack, request):
    if not request.param:
        impatient_stack.services["watcher"].stop()
    trial = Trial(impatient_stack, has_watcher=request.param)
    yield trial
    trial.team.close()
    trial.limited.close()
    impatient_stack.restore()


@pytest.fixture
def trial(running_trial, session_stack, request):
    show_logs_on_failure(request, session_stack)
    assert session_stack.services["watcher"].running == running_trial.has_watcher
    return running_trial


def test_an_eviction(trial):
    trial.until("evicted", state="running")
    path = f"/api/v1/namespaces/{trial.team.namespace}/pods/evicted-master-0/eviction"

    trial.kube.create(
        path, {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evicted-master-0"}}
    )

    job = trial.failed("evicted")
    assert job["reason"] in (["evicted"] if trial.has_watcher else ["evicted", "pod_lost"])
    assert job["failure"]["pod"] == "evicted-master-0"


def test_an_object_deleted_by_hand(trial):
    trial.until("deleted", state="running")

    trial.kube.delete(f"/apis/batch/v1/namespaces/{trial.team.namespace}/jobs/deleted")

    job = trial.failed("deleted")
    assert (job["reason"], job["failure"]["container"]) == ("object_deleted", "main")


def test_an_image_that_does_not_exist(trial):
    job = trial.failed("no-image")

    assert job["reason"] == "image_pull"
    assert "sandbox.local/nope:1" in job["message"]
    reasons = [event["reason"] for event in trial.events("no-image") if event["source"] == "service"]
    assert reasons[-3:] == ["image_pull"] * 3, "once while waiting, and for stopping and failed"


@pytest.mark.parametrize(("name", "secret"), [("secret-env", "hf-token"), ("secret-volume", "s3-keys")])
def test_a_missing_secret(trial, name, secret):
    job = trial.failed(name)

    assert job["reason"] == "missing_secret"
    assert f"needs the Secret {secret}," in job["message"]


def test_the_timeline_has_the_clusters_events_once_each(trial):
    trial.failed("secret-volume")

    def repeated():
        mounts = [event for event in trial.events("secret-volume") if "s3-keys" in event["message"]]
        return [event for event in mounts if event["source"] == "cluster" and event["count"] > 1]

    (event,) = wait_for(repeated, 60, "the kubelet's tries to be counted")
    assert (event["reason"], event["object"]) == ("FailedMount", "Pod/secret-volume-master-0")


@pytest.mark.parametrize("name", ["plain", "controlled"])
def test_a_resource_quota_that_the_job_can_never_fit(trial, name):
    job = trial.failed(name)

    assert job["reason"] == "resource_quota"
    assert "needs 2 nvidia.com/gpu, but the namespace's ResourceQuota gpus allows 1" in job["message"]


def test_an_out_of_memory_kill(trial):
    job = trial.failed("greedy")

    assert job["reason"] == "out_of_memory"
    assert "32Mi" in job["message"]
    assert (job["failure"]["signal"], job["failure"]["last_lines"]) == ("SIGKILL", ["loading"])


def test_a_command_that_is_not_in_the_image(trial):
    job = trial.failed("typo")

    assert job["reason"] == "command_not_found"
    assert "pyhton" in job["message"]


def test_rank_2_exits_3_and_takes_its_peers_down(trial):
    job = trial.failed("ranks")

    pods = trial.team.get(job, "pods").json()["results"]
    assert [pod["containers"][-1]["exit_code"] for pod in pods] == [1, 1, 3, 1]
    assert trial.team.cluster_pods(job) == {}
    assert job["reason"] == "pod_failed"
    assert job["message"].startswith("Pod ranks-worker-1 ")
    assert job["failure"] == {
        "attempt": 1,
        "pod": "ranks-worker-1",
        "container": "pytorch",
        "node": pods[2]["node"],
        "exit_code": 3,
        "signal": "",
        "exception": "",
        "last_lines": ["rank 2 gives up"],
        "hint": "Read the end of its log for the cause.",
        "order_uncertain": False,
    }


def test_a_deadline(trial):
    job = trial.failed("late")

    assert "DeadlineExceeded" not in trial.team.get(job, "events").text

    assert job["reason"] == "deadline_exceeded"
    assert "activeDeadlineSeconds" in job["message"]


def test_more_gpus_than_the_node_has_waits_beyond_the_grace_period(trial):
    trial.failed("late")

    message = (
        "Pod nine-gpus-master-0 asks for 9 nvidia.com/gpu, but no node has more than 8 nvidia.com/gpu, "
        "so it can never start unless a larger node is added; ask for less per pod."
    )
    trial.until("nine-gpus", state="starting", reason="unschedulable", message=message)
