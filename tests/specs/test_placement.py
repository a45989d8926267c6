"""Why a pod has no node: its size, its rules, its gang or its queue."""

import json

import pytest

from jobsvc.specs.status.gangs import read_gang_hold
from jobsvc.specs.status.nodes import NodeGroup, group_nodes
from jobsvc.specs.status.view import GangHold
from jobsvc.specs.target import Target
from tests.shared_data import shared_path
from tests.specs.attempts import nodes, notice, obstacle, plan_of, running, unplaced
from tests.specs.builders import POD

NO_GPU = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu. preemption: 3 Insufficient memory."
TAINTED = "0/3 nodes are available: 1 Insufficient nvidia.com/gpu, 2 node(s) had untolerated taint(s)."
RESERVED = [nodes(gpus=0), nodes(2, taints=["team=speech:NoSchedule"])]


@pytest.mark.parametrize(
    ("said", "known", "expected"),
    [
        pytest.param(NO_GPU, [nodes()], "No node has 2 nvidia.com/gpu free for", id="busy"),
        pytest.param(NO_GPU, [], "No node has 2 nvidia.com/gpu free for", id="nodes unknown"),
        pytest.param(
            NO_GPU, [nodes(gpus=1)], "no node has more than 1 nvidia.com/gpu, so it can never", id="small"
        ),
        pytest.param(NO_GPU, [nodes(gpus=0)], "2 nvidia.com/gpu, but no node has any", id="no GPUs at all"),
        pytest.param(
            NO_GPU, [nodes(gpus=0), nodes(cpu="3900m")], "no single node has all", id="not together"
        ),
        pytest.param(
            TAINTED, RESERVED, "reserved by the taint team=speech:NoSchedule", id="GPU nodes tainted"
        ),
        pytest.param(
            TAINTED,
            [nodes(taints=["node.kubernetes.io/not-ready:NoSchedule"])],
            "out of service",
            id="nodes down",
        ),
        pytest.param(
            "0/1 nodes are available: 1 node(s) had untolerated taint {gpu: yes}.",
            [],
            "taint gpu;",
            id="taint",
        ),
        pytest.param(
            "0/1 nodes are available: 1 Too many pods.", [], "all the pods they can", id="pod limit"
        ),
        pytest.param("no nodes available to schedule pods", [], "has no nodes", id="empty cluster"),
        pytest.param(
            "1 node(s) didn't have free ports.", [], "(1 node(s) didn't have free ports)", id="other"
        ),
    ],
)
def test_no_node_fits(said, known, expected):
    found = obstacle(unplaced(said), nodes=known)

    assert (found.reason, found.hopeless) == ("unschedulable", False)
    assert expected in found.message


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"key": "team", "value": "speech"}, True),
        ({"operator": "Exists"}, True),
        ({"key": "team", "value": "vision"}, False),
        ({"key": "team", "operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_a_tolerated_taint_is_not_blamed(toleration, tolerated):
    plan = plan_of({f"{POD}.tolerations": [toleration]})

    assert ("taint" not in obstacle(unplaced(TAINTED), plan=plan, nodes=RESERVED).message) == tolerated


def test_a_selector_that_no_node_matches_is_quoted():
    said = "0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector."

    found = obstacle(unplaced(said), plan=plan_of({f"{POD}.nodeSelector": {"gpu": "h100"}}), nodes=[nodes()])

    assert "No node matches the nodeSelector (gpu=h100) of pod worker-0;" in found.message


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (["NotTriggerScaleUp", "TriggeredScaleUp"], "is adding a node"),
        (["Nominated"], "is adding a node"),
        (["TriggeredScaleUp", "FailedScaleUp"], "the autoscaler is not adding one"),
    ],
)
def test_an_autoscalers_last_word_counts(said, expected):
    notices = [notice(reason, "", seconds) for seconds, reason in enumerate(said)]

    assert expected in obstacle(unplaced(NO_GPU), nodes=[nodes(gpus=0)], notices=notices).message


def test_nodes_that_are_alike_are_counted_together():
    taints = [{"key": "gpu", "effect": "NoSchedule"}, {"key": "spot", "effect": "PreferNoSchedule"}]
    node = {"spec": {"taints": taints}, "status": {"allocatable": {"cpu": "4"}}}

    assert group_nodes([node, {}, node]) == [
        NodeGroup(1, {}, []),
        NodeGroup(2, {"cpu": "4"}, ["gpu:NoSchedule"]),
    ]


def recorded_group(name):
    objects = json.loads(shared_path(f"upstream/schedulers/recorded/{name}.json").read_text())["objects"]
    return next(obj for obj in objects if obj["kind"] == "PodGroup")


def test_volcanos_recorded_gang_that_does_not_fit():
    hold = read_gang_hold(recorded_group("volcano-gang-does-not-fit"))

    busy = obstacle(unplaced(NO_GPU), gang_hold=hold, nodes=[nodes()])
    small = obstacle(unplaced(NO_GPU), gang_hold=hold, nodes=[nodes(2, gpus=2)])

    assert {(each.reason, each.hopeless) for each in (busy, small)} == {("gang_incomplete", False)}
    assert (
        "3 pods must start together, and Volcano has not found room for them all (1/3 tasks" in busy.message
    )
    assert "need 6 nvidia.com/gpu, but the whole cluster has 4 nvidia.com/gpu" in small.message
    assert obstacle(running(), gang_hold=hold) is None


def group(api_version, kind="PodGroup", **status):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "spec": {"queue": "q", "queueName": "q"},
        "status": status,
    }


def workload(*conditions, **status):
    listed = [dict(zip(("type", "status", "message"), each, strict=False)) for each in conditions]
    return group("kueue.x-k8s.io/v1beta2", "Workload", conditions=listed, **status)


@pytest.mark.parametrize(
    ("obj", "hold"),
    [
        (group("scheduling.volcano.sh/v1beta1"), GangHold("Volcano", True, "q")),
        (group("scheduling.volcano.sh/v1beta1", phase="Running"), None),
        (group("scheduling.x-k8s.io/v1alpha1", phase="Scheduling"), GangHold("the coscheduler", False)),
        (group("scheduling.x-k8s.io/v1alpha1", phase="Running"), None),
        (
            workload(("QuotaReserved", "False", "2 more needed")),
            GangHold("Kueue", True, "q", "2 more needed"),
        ),
        (
            workload(
                ("QuotaReserved", "True"), admissionChecks=[{"state": "Pending", "message": "provisioning"}]
            ),
            GangHold("Kueue", True, "q", "provisioning"),
        ),
        (
            workload(("Admitted", "True"), ("Evicted", "True", "Preempted")),
            GangHold("Kueue", True, "q", "Preempted"),
        ),
        (workload(("QuotaReserved", "True"), ("Admitted", "True")), None),
    ],
)
def test_what_a_group_says(obj, hold):
    assert read_gang_hold(obj) == hold


def test_a_full_volcano_queue_is_explained_before_there_are_pods():
    full = notice("Unschedulable", "queue resource quota insufficient", kind="PodGroup", uid="group")

    found = obstacle(gang_hold=GangHold("Volcano", True, "research"), notices=[full])

    assert "Volcano's queue research (queue resource quota insufficient)" in found.message


@pytest.mark.parametrize(
    ("waiter", "notices", "reason", "expected"),
    [
        (
            unplaced("", "SchedulingGated", gates=("kueue.x-k8s.io/admission",)),
            [],
            "waiting_for_admission",
            "Kueue's queue",
        ),
        (
            unplaced("", "SchedulingGated", gates=("example.com/data",)),
            [],
            "scheduling_gated",
            "example.com/data",
        ),
        (unplaced("over quota", "SchedulingSkipped"), [], "gang_incomplete", "YuniKorn's queue (over quota)"),
        (
            unplaced("", ""),
            [notice("GangScheduling", "", warning=False)],
            "gang_incomplete",
            "YuniKorn has not",
        ),
    ],
)
def test_holds_that_show_on_the_pod(waiter, notices, reason, expected):
    found = obstacle(waiter, notices=notices)

    assert found.reason == reason
    assert expected in found.message


def test_a_cordoned_node_is_named_as_such():
    said = (
        "0/1 nodes are available: 1 node(s) were unschedulable. no new claims to deallocate, preemption: 0/1"
    )

    assert "are cordoned" in obstacle(unplaced(said)).message


def test_the_coschedulers_gap_is_put_in_words_before_its_group_is_read():
    said = "0/1 nodes are available: resource gap: map[nvidia.com/gpu:{{4 0} {<nil>} DecimalSI}]"
    plan = plan_of(target=Target(prefer_pods=True, gang_scheduler="coscheduling"))

    found = obstacle(unplaced(said), plan=plan)

    assert found.reason == "gang_incomplete"
    assert "too little nvidia.com/gpu is free" in found.message


def test_volcanos_event_says_what_its_queue_lacks():
    event = notice(
        "Unschedulable", "resource in cluster is overused: overused nvidia.com/gpu", kind="PodGroup"
    )

    found = obstacle(unplaced("pod group is not ready"), notices=[event], gang_hold=GangHold("Volcano", True))

    assert "overused nvidia.com/gpu" in found.message
