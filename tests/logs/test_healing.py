"""Failures that are a node's, on a real API server, with the test standing in for scheduler and kubelet."""

import pytest

from jobsvc.jobs.logs.lines import NANOSECONDS
from jobsvc.jobs.models import Job
from jobsvc.nodes import suspects
from jobsvc.nodes.models import NodeFault
from jobsvc.specs.avoidance import REQUIRED
from tests.bench import stamp
from tests.logs.node import POD
from tests.manifests import batch_job, pytorch_job
from workers.reconcile import avoid

ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered\n"
TRACEBACK = ["Traceback (most recent call last):\n", '  File "train.py", line 3, in <module>\n']
RETRY = {"annotations": {"jobsvc/restart-all": "true"}, "run_policy": {"backoffLimit": 1}}


@pytest.fixture
def nodes(bench):
    made = []

    def make(*names):
        for name in names:
            room = {"cpu": "8", "memory": "8Gi", "pods": "10"}
            status = {
                "capacity": room,
                "allocatable": room,
                # Or the node controller may count its silence from an earlier test's node of this name.
                "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": stamp()}],
            }
            bench.kube.create("/api/v1/nodes", {"metadata": {"name": name}, "status": status})
            bench.kube.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": None}})
            made.append(name)
        avoid._nodes_of.cache_clear()

    yield make
    for name in made:
        bench.kube.request("DELETE", f"/api/v1/nodes/{name}")


def bind(bench, node_name, pod=POD):
    binding = {"metadata": {"name": pod}, "target": {"kind": "Node", "name": node_name}}
    bench.kube.create(bench.path("pods", pod) + "/binding", binding)


def let_go(bench):
    """As a kubelet does with a deleted pod that has stopped."""
    for name, pod in bench.pods().items():
        if "deletionTimestamp" in pod["metadata"] and pod["metadata"].get("deletionGracePeriodSeconds"):
            bench.kube.request("DELETE", bench.path("pods", name), json={"gracePeriodSeconds": 0})


def next_attempt(bench, job, number):
    def has_pod():
        let_go(bench)
        Job.objects.exclude(launch_after=None).update(launch_after=None, due_at="2000-01-01T00:00:00Z")
        labels = [pod["metadata"]["labels"] for pod in bench.pods().values()]
        return any(each["jobsvc/attempt"] == str(number) for each in labels)

    bench.settle(has_pod, f"attempt {number}")
    job.refresh_from_db()


def crash(node, node_name, *lines):
    bind(node.bench, node_name)
    node.rotate()
    node.write(*lines)
    node.show(exit_code=1)


def barred(spec):
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms", [])
    return [rule["values"][0] for term in terms for rule in term["matchFields"]]


@pytest.mark.parametrize("options", [{}, RETRY], ids=["no retry", "a retry"])
def test_a_faulty_gpu_gives_a_new_attempt_elsewhere_and_uses_no_retry(node, bench, nodes, options):
    nodes("bad", "good")
    job = bench.launch(pytorch_job(**options))
    crash(node, "bad", *TRACEBACK, ECC)

    next_attempt(bench, job, 2)

    assert barred(bench.pods()[POD]["spec"]) == ["bad"]
    assert (job.retries_spent, job.disruptions) == (0, 1)
    assert job.attempts.values_list("outcome", "reason")[0] == ("disrupted", "gpu_fault")
    assert "on node bad" in job.events.get(reason="gpu_fault").message
    assert list(NodeFault.objects.values_list("node__name", "source", "detail")) == [
        ("bad", "log", ECC.strip())
    ]


def test_a_container_that_would_be_restarted_on_its_faulty_node_is_moved(node, bench, nodes):
    nodes("bad", "good")
    job = bench.launch(pytorch_job(restart="OnFailure"))
    bind(bench, "bad")
    node.show()
    bench.until(job, state="running")
    node.clock -= 60 * NANOSECONDS  # Lines from after the run's end would be taken for the next run's.
    node.write(*TRACEBACK, ECC)
    node.begin_next_run()
    now = bench.pods()[POD]["status"]["containerStatuses"][0]["state"]["running"]["startedAt"]
    ended = {"exitCode": 1, "containerID": "test://first", "finishedAt": now}
    node.show(run="second", restartCount=1, lastState={"terminated": ended})

    bench.until(job, reason="gpu_fault", state="starting", disruptions=1, retries_spent=0)
    assert job.attempts.get().faulty_nodes == ["bad"]


@pytest.mark.parametrize(
    "lines",
    [
        [ECC, *TRACEBACK, "KeyError: 'label'\n"],
        [*TRACEBACK, "RuntimeError: CUDA error: an illegal memory access was encountered\n"],
        ["Watchdog caught collective operation timeout\n"],
    ],
    ids=["printed before its own error", "its own kernel", "a hung rank"],
)
def test_a_users_own_bug_gets_no_free_attempt_and_blames_no_node(node, bench, lines):
    job = bench.launch(pytorch_job())
    crash(node, "good", *lines)

    bench.until(job, state="failed", attempt=1, disruptions=0)
    assert not NodeFault.objects.exists()


def test_an_error_that_follows_its_job_ends_it_and_counts_against_no_node(node, bench, nodes, platform_admin):
    nodes("a", "b", "c", "d")
    bench.configure(max_disruptions=2)
    job = bench.launch(pytorch_job())
    for number, name in enumerate("abc", 1):
        next_attempt(bench, job, number)
        crash(node, name, ECC)

    bench.until(job, state="failed", reason="gpu_fault", attempt=3)
    assert [each.jobs for each in suspects.known_nodes(platform_admin.access.caller)] == [0, 0, 0]
    bench.launch(pytorch_job("other"))
    assert "affinity" not in bench.pods()["other-master-0"]["spec"]


def test_a_lost_node_is_avoided_and_counted(bench, nodes):
    nodes("lost", "good")
    job = bench.launch(pytorch_job())
    bind(bench, "lost")
    bench.end_pod(POD, 137, reason="NodeLost")

    next_attempt(bench, job, 2)

    assert barred(bench.pods()[POD]["spec"]) == ["lost"]
    assert list(NodeFault.objects.values_list("reason", "source")) == [("node_fault", "cluster")]


def test_avoiding_gives_way_at_once_on_the_only_node(node, bench, nodes):
    nodes("only")
    job = bench.launch(pytorch_job())
    crash(node, "only", ECC)

    next_attempt(bench, job, 2)

    assert barred(bench.pods()[POD]["spec"]) == []
    assert job.events.filter(message__contains="no room without node only").exists()


def test_avoiding_gives_way_in_time_where_the_other_nodes_never_take_the_pod(node, bench, nodes, settings):
    nodes("bad", "good")
    job = bench.launch(pytorch_job())
    crash(node, "bad", ECC)
    next_attempt(bench, job, 2)
    said = "0/2 nodes are available: 1 node(s) had volume node affinity conflict."
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": said}
    bench.kube.patch(bench.path("pods", POD) + "/status", {"status": {"conditions": [condition]}})
    bench.until(job, reason="unschedulable")
    assert job.message.endswith("It avoids node bad, which may be faulty.")

    settings.AVOID_SECONDS = 0
    bench.let_time_pass(job, 3600)
    next_attempt(bench, job, 3)

    assert barred(bench.pods()[POD]["spec"]) == []
    assert (job.retries_spent, job.disruptions) == (0, 1)


def test_a_node_that_is_set_aside_is_avoided_on_both_backends_until_cleared(bench, nodes, platform_admin):
    nodes("bad", "good")
    caller, cluster = platform_admin.access.caller, bench.tenant.placement.cluster.name
    suspects.set_aside(caller, cluster, "bad")
    bench.launch(pytorch_job())
    bench.launch(batch_job())
    suspects.clear(caller, cluster, "bad")
    bench.launch(pytorch_job("later"))

    owner = bench.kube.get(f"/apis/batch/v1/namespaces/{bench.namespace}/jobs/batch")
    assert barred(owner["spec"]["template"]["spec"]) == barred(bench.pods()[POD]["spec"]) == ["bad"]
    assert "affinity" not in bench.pods()["later-master-0"]["spec"]
