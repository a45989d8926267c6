"""What a job's fields come to: its roles, its gang and its pods."""

import pytest

from jobsvc.specs.plan import Action, Prerequisite, Quorum, Reaction, Trigger
from jobsvc.specs.status.controller import judge_operator
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.verdict import Phase, Verdict
from tests.specs import builders
from tests.specs.builders import check, found, pods_of, render
from tests.specs.volcano.jobs import (
    COMPLETE,
    MASTER,
    MASTER_LAST,
    MPI,
    OPERATOR,
    PODS,
    PYTORCH,
    WORKER,
    job,
    policy,
    task,
    volcano_job,
)


def plan_of(manifest):
    return render(manifest, PODS).plan


def values(pod):
    return {each["name"]: each["value"] for each in pod["spec"]["containers"][0]["env"] if "value" in each}


def companions(edits):
    return {obj["kind"]: obj for obj in render(job(edits), PODS).companions}


def test_a_tasks_policies_go_before_the_jobs_and_an_unmatched_failure_is_ignored():
    edits = {
        f"{WORKER}.policies": [{"exitCode": 3, "action": "AbortJob"}, COMPLETE],
        "spec.policies": [policy("PodFailed", "TerminateJob"), policy("PodEvicted", "RestartJob")],
    }
    (worker,) = (role for role in plan_of(job(edits)).roles if role.name == "worker")
    assert worker.reactions == (
        Reaction(Trigger.POD_FAILED, Action.SUSPEND, (3,)),
        Reaction(Trigger.ROLE_SUCCEEDED, Action.SUCCEED),
        Reaction(Trigger.POD_FAILED, Action.FAIL),
        Reaction(Trigger.POD_LOST, Action.RESTART_JOB),
        Reaction(Trigger.POD_FAILED, Action.IGNORE),
    )


@pytest.mark.parametrize(
    ("edits", "minimums", "gang"),
    [
        pytest.param({}, {"master": 1, "worker": 2}, 3, id="all"),
        pytest.param({f"{WORKER}.minAvailable": 1}, {"master": 1, "worker": 1}, 2, id="one worker will do"),
        pytest.param({"spec.minAvailable": 2}, {}, 2, id="any two"),
    ],
)
def test_task_minimums_count_only_when_the_jobs_covers_them(edits, minimums, gang):
    plan = plan_of(job(edits))
    assert plan.required_successes == (*(Quorum(pods, role) for role, pods in minimums.items()), Quorum(gang))
    group = companions(edits)["PodGroup"]["spec"]
    assert (group["minMember"], group.get("minTaskMember", {})) == (gang, minimums)


@pytest.mark.parametrize(
    ("iteration", "b_replicas", "expected"),
    [
        ("all", 1, Prerequisite((Quorum(2, "a"), Quorum(1, "b")))),
        ("any", 1, Prerequisite((Quorum(2, "a"), Quorum(1, "b")), any_one=True)),
        ("all", 0, Prerequisite((Quorum(2, "a"),))),
        ("any", 0, None),
    ],
)
def test_a_task_waits_for_the_minimum_of_those_it_depends_on(iteration, b_replicas, expected):
    last = task("c", dependsOn={"name": ["a", "b"], "iteration": iteration})
    manifest = volcano_job("j", task("a", 3, minAvailable=2), task("b", b_replicas), last, minAvailable=1)
    assert plan_of(manifest).roles[-1].starts_after == expected


@pytest.mark.parametrize(
    ("tasks", "lead"),
    [
        ([task("a"), task("b")], "a"),
        ([task("a", 0), task("b")], "b"),
        ([task("ps"), task("b")], "b"),
        ([task("a"), task("b", policies=[COMPLETE])], "b"),
        ([task("worker"), task("mpimaster")], "mpimaster"),
    ],
)
def test_the_lead_is_the_task_whose_log_tells_most(tasks, lead):
    assert plan_of(volcano_job("j", *tasks)).roles[0].name == lead


def test_the_pytorch_plugin_ranks_the_master_and_the_workers_only():
    pods = pods_of(job({"spec.plugins.pytorch": ["--port=1234"], "spec.tasks[2]": task("board")}), PODS)

    common = {"MASTER_ADDR": "train-master-0.train", "MASTER_PORT": "1234", "WORLD_SIZE": "3"}
    assert {name: values(pod) for name, pod in pods.items()} == {
        "train-master-0": common | {"RANK": "0"},
        "train-worker-0": common | {"RANK": "1"},
        "train-worker-1": common | {"RANK": "2"},
        "train-board-0": common,
    }
    ports = pods["train-master-0"]["spec"]["containers"][0]["ports"]
    assert ports == [{"name": "pytorchjob-port", "containerPort": 1234}]


@pytest.mark.parametrize(
    ("edits", "seconds"),
    [
        pytest.param(PYTORCH, ["300"], id="by default"),
        pytest.param({"spec.plugins.pytorch": ["--wait-master-timeout=9"]}, ["9"], id="for as long as asked"),
        pytest.param({"spec.plugins.pytorch": ["--wait-master-enabled=false"]}, [], id="not if declined"),
        pytest.param(PYTORCH | MASTER_LAST, [], id="not if the master waits for them"),
    ],
)
def test_pytorch_workers_wait_for_the_masters_name(edits, seconds):
    pods = pods_of(job(edits), PODS)
    assert [
        each["command"][-1] for each in pods["train-worker-1"]["spec"].get("initContainers", ())
    ] == seconds
    assert "initContainers" not in pods["train-master-0"]["spec"]


def test_the_mpi_plugin_tells_the_master_alone_about_the_workers():
    pods = pods_of(job(MPI), PODS)
    assert values(pods["train-master-0"]) == {"MPI_HOST": "train-worker-0.train,train-worker-1.train"}
    assert values(pods["train-worker-0"]) == {}


def test_each_attempt_gets_a_new_key_unless_the_job_brings_one():
    first, second = (companions(MPI)["Secret"]["stringData"] for _ in range(2))
    assert first["id_rsa"] != second["id_rsa"]
    assert first["authorized_keys"] == first["id_rsa.pub"]

    given = ["--ssh-private-key=a", "--ssh-public-key=b", "--ssh-port=2222"]
    own = companions({"spec.plugins.ssh": given})["Secret"]["stringData"]
    assert (own["id_rsa"], own["authorized_keys"], own["config"].splitlines()[-1]) == ("a", "b", "Port 2222")


def test_the_svc_plugin_spells_a_hyphen_as_an_underscore_and_can_leave_the_network_open():
    made = companions({"spec.plugins.svc": ["--disable-network-policy"], f"{MASTER}.name": "my-lead"})
    assert {"my_lead.host", "VC_MY_LEAD_HOSTS", "VC_MY_LEAD_NUM"} < made["ConfigMap"]["data"].keys()
    assert "NetworkPolicy" not in made


def test_pods_get_the_jobs_priority_class_and_only_a_scheduler_that_the_cluster_has():
    manifest = job({"spec.priorityClassName": "urgent"})
    with_volcano, without = (
        pods_of(manifest, each)["train-worker-0"]["spec"] for each in (PODS, builders.PODS)
    )

    assert (with_volcano["schedulerName"], with_volcano["priorityClassName"]) == ("volcano", "urgent")
    assert "schedulerName" not in without
    assert ("spec.schedulerName", "scheduler_replaced") in found(check(manifest, builders.PODS).warnings)


@pytest.mark.parametrize(
    ("policies", "phase"), [([], Phase.DISRUPTED), ([policy("PodEvicted", "TerminateJob")], Phase.FAILED)]
)
def test_an_eviction_gets_a_new_attempt_unless_the_jobs_policy_has_dealt_with_it(policies, phase):
    plan = check(job({"spec.policies": policies}), OPERATOR).plan
    evicted = Pod("train-worker-0", "uid", "worker", "Failed", disruption="EvictionByEvictionAPI")
    assert judge_operator(plan, Verdict(Phase.FAILED), [evicted]).phase is phase
