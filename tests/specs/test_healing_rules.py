"""The pure rules of stalls, of faults and of avoiding nodes."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from jobsvc.specs.avoidance import REQUIRED, Avoidance, Node, _may_use, choose_avoidance
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.stall_timeout import STALL_TIMEOUT
from jobsvc.specs.status.hardware import logged_faults, lost_nodes
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.root_cause import Death, examine
from jobsvc.specs.status.silence import Writing, first_quiet_pod, silence_of
from jobsvc.specs.status.stall_retries import phase_after_stall
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import Target
from jobsvc.specs.yaml_text import dump_yaml
from tests.manifests import batch_job, pytorch_job

START = datetime(2026, 1, 1, tzinfo=UTC)
GPU = "nvidia.com/gpu"
ECC = "CUDA error: uncorrectable ECC error encountered"
FABRIC = "NCCL WARN NET/IB : Got completion with error 12"


def check(document):
    return check_job(read_submissions(dump_yaml([document]))[0], Target(namespace="team"))


def plan_of(document):
    checked = check(document)
    assert checked.plan, checked.errors
    return checked.plan


def form(kind="pytorch", **fields):
    return {"form": kind, "name": "train", "image": "busybox", "command": "true"} | fields


@pytest.mark.parametrize(("given", "seconds"), [(90, 90), ("90", 90), ("20m", 1200), ("1h30m", 5400)])
def test_a_stall_timeout_is_seconds_or_a_duration(given, seconds):
    annotated = pytorch_job(annotations={STALL_TIMEOUT.key: str(given)})

    for document in (form(stall_timeout=given), annotated):
        assert STALL_TIMEOUT.read(plan_of(document).metadata) == seconds


@pytest.mark.parametrize("given", [0, -1, "soon", "1.5", "400d", "9" * 5000])
def test_a_bad_stall_timeout_is_refused_where_it_was_typed(given):
    annotated = pytorch_job(annotations={STALL_TIMEOUT.key: str(given)})

    assert {str(each.path) for each in check(form(stall_timeout=given)).errors} == {"stall_timeout"}
    assert [STALL_TIMEOUT.key in str(each.path) for each in check(annotated).errors] == [True]


def volcano_job(restart="Never", **spec):
    template = batch_job(pod={"restartPolicy": restart})["spec"]["template"]
    tasks = [{"name": "main", "replicas": 1, "template": template}]
    metadata = {"name": "train"}
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {"tasks": tasks} | spec,
    }


def job_set(retries=0, **spec):
    jobs = [{"name": "main", "template": {"spec": batch_job(backoffLimit=retries)["spec"]}}]
    head = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": {"name": "train"}}
    return head | {"spec": {"replicatedJobs": jobs} | spec}


AFTER_A_STALL = {
    "a JobSet with no retry": (job_set(), 0, "failed"),
    "a JobSet whose Job has one": (job_set(1), 0, "retrying"),
    "a JobSet with restarts": (job_set(2, failurePolicy={"maxRestarts": 1}), 0, "restarting"),
    "a form with no retry": (form(), 0, "failed"),
    "a form with a retry": (form(retry=1), 0, "retrying"),
    "a form that has used it": (form(retry=1), 1, "failed"),
    "mpi with a retry": (form("mpi", retry=1), 0, "retrying"),
    "mpi with none": (form("mpi"), 0, "failed"),
    "pods that a crash would not restart": (pytorch_job(restart="Never"), 0, "failed"),
    "pods that it would": (pytorch_job(restart="OnFailure"), 0, "retrying"),
    "a batch Job with a retry": (batch_job(backoffLimit=1), 0, "retrying"),
    "a batch Job with none": (batch_job(backoffLimit=0), 0, "failed"),
    "Volcano with no policy": (volcano_job(), 0, "failed"),
    "Volcano with restarts": (volcano_job("OnFailure"), 0, "retrying"),
    "Volcano's own policy": (
        volcano_job(policies=[{"event": "PodFailed", "action": "RestartJob"}]),
        0,
        "restarting",
    ),
}


@pytest.mark.parametrize(("document", "spent", "phase"), AFTER_A_STALL.values(), ids=AFTER_A_STALL)
def test_a_stall_is_retried_where_a_crash_would_be(document, spent, phase):
    assert phase_after_stall(plan_of(document), [], spent) == phase


def log(name="a", *, wrote=0, copied=10_000, seconds=50, pause=1, running=True):
    at, copied_at = START + timedelta(seconds=wrote), copied and START + timedelta(seconds=copied)
    return Writing(name, running, START, copied_at, at, at, seconds, timedelta(seconds=pause))


SILENCES = {
    "every pod is silent": ([log(), log("b")], True),
    "one still writes": ([log(), log("b", wrote=9_990)], False),
    "one cannot be copied": ([log(), log("b", copied=5)], False),
    "one has never been copied": ([log(), log("b", copied=None)], False),
    "it only ever greeted us": ([log(seconds=2)], False),
    "it has paused for nearly as long before": ([log(pause=4_000)], False),
    "a chatty start beside a slow lead": ([log(wrote=5), log("b", wrote=7_000, seconds=2)], False),
    "a pod that has ended": ([log(running=False, copied=5), log("b")], True),
}


@pytest.mark.parametrize(("logs", "is_stall"), SILENCES.values(), ids=SILENCES)
def test_which_silence_is_a_stall(logs, is_stall):
    assert silence_of(logs).is_unusual(timedelta(minutes=15)) == is_stall


def test_a_pod_is_named_only_if_it_clearly_stopped_first():
    assert first_quiet_pod([log("a", wrote=9), log("b", wrote=8), log("c", wrote=9)]) == "b"
    assert first_quiet_pod([log("a", wrote=9), log("b", wrote=8.95)]) is None
    assert first_quiet_pod([log("a", wrote=9), log("b", seconds=1)]) is None


def pod(name, node, role="worker", **fields):
    run = Run("id", "2026-01-01T00:00:00Z", "2026-01-01T00:00:09Z", 1)
    return Pod(name, name, role, "Failed", node=node, containers=(Container("main", run=run),), **fields)


def faults(document, logs, *others):
    plan = plan_of(document)
    deaths = {Death(each, each.containers[0], each.containers[0].run): lines for each, lines in logs.items()}
    suspects = [examine(plan, death, [(None, text) for text in lines]) for death, lines in deaths.items()]
    return [(each.node, each.certain) for each in logged_faults(plan, [*logs, *others], suspects)]


def test_which_nodes_the_logs_blame():
    a, b, c, job = pod("a", "n1"), pod("b", "n2"), pod("c", "n3"), pytorch_job(workers=3)
    reset = ["Connection reset by peer"]

    assert faults(job, {a: reset, b: [ECC], c: [ECC]}) == [("n2", True), ("n3", True)]
    assert faults(job, {a: reset, b: [FABRIC]}) == [("n2", True)]
    assert faults(job, {a: [FABRIC], b: [FABRIC], c: [FABRIC]}) == [("n1", False), ("n2", False)]
    assert faults(job, {a: [FABRIC], b: ["CUDA out of memory"]}) == []


def test_a_launchers_log_blames_the_workers_node_and_not_its_own():
    launcher, job = pod("train-launcher", "n0", "launcher"), form("mpi", workers=2)
    workers = [pod("train-worker-1", "n1"), pod("train-worker-10", "n2")]
    told = "mpirun noticed that process rank 1 with PID 0 on node train-worker-10 exited on signal 6"

    assert faults(job, {launcher: [ECC, told]}, *workers) == [("n2", True)]
    assert faults(job, {launcher: [f"train-worker-1:7:9 [0] {ECC}"]}, *workers) == [("n1", True)]
    assert faults(job, {launcher: [ECC]}, *workers) == [("n1", False), ("n2", False)]


def test_a_server_with_no_gpu_is_not_blamed_for_a_gpus_fault():
    own, server = pod("a", "n0", "launcher", gpus=1), pod("b", "n1")

    assert faults(form("mpi"), {own: [ECC]}, server) == [("n0", True)]


@pytest.mark.parametrize(
    ("fields", "is_lost"),
    [
        ({"reason": "NodeLost"}, True),
        ({"reason": "UnexpectedAdmissionError"}, True),
        ({"disruption": "DeletionByTaintManager"}, True),
        ({"reason": "OutOfcpu"}, False),
        ({"reason": "Evicted"}, False),
        ({"disruption": "PreemptionByScheduler"}, False),
        ({}, False),
    ],
)
def test_which_losses_are_the_nodes(fields, is_lost):
    assert bool(list(lost_nodes([pod("a", "n1", **fields)]))) == is_lost


def node(name, gpus=8, *, taint=None, healthy=None, **labels):
    room = {"cpu": "64", "memory": "64Gi", GPU: str(gpus)}
    spec = {"taints": [{"key": taint, "effect": "NoSchedule"}] if taint else []}
    status = {"capacity": room, "allocatable": room | {GPU: str(gpus if healthy is None else healthy)}}
    return Node.read({"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status})


DOWN = "node.kubernetes.io/unreachable"
CAN_AVOID = {
    "another node": ({}, [node("bad"), node("b")], True),
    "the only node": ({}, [node("bad")], False),
    "the only node, while it is down": ({}, [node("bad", taint=DOWN)], False),
    "the only node, with a GPU marked unhealthy": ({}, [node("bad", healthy=7)], False),
    "the other has no GPU": ({}, [node("bad"), node("b", 0)], False),
    "the other is down": ({}, [node("bad"), node("b", taint=DOWN)], False),
    "the other is reserved": ({}, [node("bad"), node("b", taint="theirs")], False),
    "the other has the GPUs' own taint": ({}, [node("bad"), node("b", taint=GPU)], True),
    "the other is not selected": (
        {"node_selector": {"pool": "x"}},
        [node("bad", pool="x"), node("b")],
        False,
    ),
    "the job needs every node": ({"workers": 2}, [node("bad"), node("b")], False),
    "it needs all but one": ({"workers": 2}, [node("bad"), node("b"), node("c")], True),
    "its pods take turns anyway": ({"workers": 9}, [node("bad"), node("b")], True),
    "the nodes cannot be listed": ({}, [], True),
}


@pytest.mark.parametrize(("fields", "nodes", "is_barred"), CAN_AVOID.values(), ids=CAN_AVOID)
def test_a_node_is_barred_unless_the_job_needs_it(fields, nodes, is_barred):
    chosen = choose_avoidance(plan_of(form(gpus=8, **fields)), nodes, ["bad"], [], patient=True)

    assert chosen == (Avoidance(barred=["bad"]) if is_barred else Avoidance(last_resort=["bad"]))


def test_a_node_that_is_set_aside_is_the_last_to_be_given_up():
    plan, nodes = plan_of(form(gpus=8)), [node("own"), node("aside")]

    assert choose_avoidance(plan, nodes, ["own"], ["aside"], patient=True) == Avoidance(["aside"], ["own"])
    assert choose_avoidance(plan, [*nodes, node("c")], ["own"], ["aside"], patient=False).barred == ["aside"]


@pytest.mark.parametrize("seed", range(20))
def test_barring_takes_away_those_nodes_and_no_other_from_what_a_pod_asked_for(seed):
    pick = random.Random(seed)
    nodes = [node(f"n{number}", zone=pick.choice("abc")) for number in range(8)]
    rules = [{"key": "zone", "operator": pick.choice(["In", "NotIn"]), "values": [zone]} for zone in "abc"]
    terms = [{"matchExpressions": [rule]} for rule in pick.sample(rules, pick.randrange(3))]
    spec = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}} if terms else {}
    before = {each.name for each in nodes if _may_use(spec, {}, each)}
    barred = [each.name for each in pick.sample(nodes, 3)]

    Avoidance(barred).write(spec)

    assert {each.name for each in nodes if _may_use(spec, {}, each)} == before - set(barred)
