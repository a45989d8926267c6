"""Gangs of MPI and Volcano jobs, where some pods are created only once others run."""

import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from jobsvc.specs.gang import keys, scheduling_claims
from jobsvc.specs.metadata import KUEUE_QUEUE_LABEL
from jobsvc.specs.status.progress import judge_pods
from jobsvc.specs.target import GangScheduler, Target
from tests.manifests import batch_job, elastic_job, pytorch_job, template
from tests.specs.attempts import container, ended, pod, running
from tests.specs.builders import OPERATOR, PODS, check, found
from tests.specs.gang_builders import OFFLINE, Rendered, under
from tests.specs.test_gang_properties import briefly

KUBEDL = "training.kubedl.io/v1alpha1"


def mpi(workers=2, version="kubeflow.org/v2beta1", **spec):
    roles = {
        "Launcher": {"replicas": 1, "template": template("mpirun a", name="mpi")},
        "Worker": {
            "replicas": workers,
            "template": {"spec": {"containers": [{"name": "mpi", "image": "a:1"}]}},
        },
    }
    return {
        "apiVersion": version,
        "kind": "MPIJob",
        "metadata": {"name": "a"},
        "spec": {"mpiReplicaSpecs": roles, **spec},
    }


def volcano(*sizes, ordered=False, **spec):
    """With `ordered`, each task starts after the one before."""
    tasks = [
        {"name": f"t{index}", "replicas": size, "template": template(restartPolicy="Never")}
        | ({"dependsOn": {"name": [f"t{index - 1}"]}} if ordered and index else {})
        for index, size in enumerate(sizes)
    ]
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": "a"},
        "spec": {"tasks": tasks, **spec},
    }


def test_a_launcher_is_neither_counted_nor_queued_behind_its_workers():
    by_volcano, by_coscheduling, by_yunikorn, by_kueue = (
        Rendered(mpi(), under(scheduler, PODS))
        for scheduler in ("volcano", "coscheduling", "yunikorn", "kueue")
    )
    assert by_volcano.pod_group["spec"]["minMember"] == by_coscheduling.pod_group["spec"]["minMember"] == 2
    assert by_volcano.says("launcher")[keys.VOLCANO_GROUP] == by_volcano.pod_group["metadata"]["name"]
    assert keys.COSCHEDULING_GROUP not in by_coscheduling.says("launcher")
    assert [group["name"] for group in by_yunikorn.task_groups("launcher")] == ["worker"]
    assert keys.TASK_GROUP_NAME not in by_yunikorn.says("launcher")
    assert by_kueue.says("worker")[keys.KUEUE_GROUP_SIZE] == "2"
    assert not any(key.startswith(keys.KUEUE) for key in by_kueue.says("launcher"))


@pytest.mark.parametrize(("policy", "size"), [("AtStartup", 3), ("WaitForWorkersReady", 2)])
def test_mpi_operator_counts_the_launcher_only_if_it_is_there_from_the_start(policy, size):
    owner = Rendered(mpi(launcherCreationPolicy=policy), under("volcano")).owner
    assert owner["spec"]["runPolicy"]["schedulingPolicy"] == {"minAvailable": size}


def test_a_later_task_does_not_escape_kueues_quota():
    says = Rendered(volcano(2, 4, ordered=True, minAvailable=2, queue="ml"), under("kueue", PODS)).says("t1")
    assert (says[KUEUE_QUEUE_LABEL], keys.KUEUE_GROUP in says) == ("ml", False)


@pytest.mark.parametrize(("gang", "is_group"), [(1, False), (2, True)])
def test_kueue_queues_pods_singly_unless_the_job_asks_for_a_gang(gang, is_group):
    job, target = volcano(1, 1, minAvailable=gang, queue="ml"), under("kueue", PODS)

    for says in map(Rendered(job, target).says, ("t0", "t1")):
        assert (says[KUEUE_QUEUE_LABEL], keys.KUEUE_GROUP in says) == ("ml", is_group)
    assert (("spec.minAvailable", "uneven_gang") in found(check(job, target).warnings)) == is_group


@pytest.mark.parametrize(
    ("gang", "peer", "expected"),
    [
        (2, "Succeeded", ("failed", "uneven_gang")),
        (2, "Pending", ("disrupted", "evicted")),
        (1, "Succeeded", ("disrupted", "evicted")),
    ],
    ids=["a peer had finished", "a peer never started", "there is no group"],
)
def test_a_group_that_kueue_would_evict_every_time_does_not_run_again(gang, peer, expected):
    plan = check(volcano(1, 1, minAvailable=gang), under("kueue", PODS)).plan
    pods = [
        pod("t0-0", container(run=ended(0) if peer == "Succeeded" else None), phase=peer),
        running("t1-0", disruption="WorkloadEvictedDueToPodsReadyTimeout"),
    ]

    verdict = judge_pods(plan, pods).verdict

    assert (verdict.phase, verdict.reason) == expected


def test_a_volcano_jobs_minimums_reach_the_pod_group():
    job = volcano(1, 4, minAvailable=3)
    job["spec"]["tasks"][1]["minAvailable"] = 2
    rendered = Rendered(job, under("volcano", PODS))
    assert rendered.pod_group["spec"]["minTaskMember"] == {"t0": 1, "t1": 2}
    assert rendered.says("t1")[keys.VOLCANO_TASK] == "t1"


@pytest.mark.parametrize(
    "target", [under("none"), under("volcano"), OFFLINE], ids=["none", "volcano", "offline"]
)
def test_volcanos_controller_keeps_its_scheduler_and_makes_the_group(target):
    job = volcano(2, queue="ml")
    rendered = Rendered(job, target)
    assert check(job, target).warnings == []
    assert (rendered.owner["spec"]["schedulerName"], rendered.owner["spec"]["queue"]) == ("volcano", "ml")
    assert rendered.pod_group is None


def test_a_volcano_job_gets_the_clusters_default_queue():
    assert Rendered(volcano(2), under("volcano", default_queue="ml")).owner["spec"]["queue"] == "ml"


@pytest.mark.parametrize("target", [under("none", PODS), under("yunikorn", PODS), under("yunikorn")])
def test_no_pod_of_a_volcano_job_waits_for_a_scheduler_that_is_not_there(target):
    job = volcano(2, schedulerName="volcano")
    assert '"schedulerName": "volcano"' not in json.dumps(Rendered(job, target).rendering.objects())
    assert ("spec.schedulerName", "scheduler_replaced") in found(check(job, target).warnings)


def test_kueue_is_refused_by_name_where_it_cannot_manage_the_operator():
    (error,) = check(volcano(2), under("kueue", OPERATOR)).errors
    assert (error.code, "batch.volcano.sh/v1alpha1" in error.message) == ("unsupported_gang", True)
    assert check(volcano(2), under("kueue", PODS)).errors == []


def test_an_mpi_operator_that_kueue_cannot_manage_is_passed_over():
    target = under("kueue", Target(served=[f"{KUBEDL}/mpijobs"]))
    assert Rendered(mpi(version=KUBEDL), target).plan.backend == "pods"


@pytest.mark.parametrize(
    ("job", "paths"),
    [
        (volcano(2, queue="q", priorityClassName="p"), ["spec.queue", "spec.priorityClassName"]),
        (
            mpi(version=KUBEDL, runPolicy={"schedulingPolicy": {"queue": "q", "priorityClassName": "p"}}),
            ["spec.runPolicy.schedulingPolicy.queue", "spec.runPolicy.schedulingPolicy.priorityClassName"],
        ),
    ],
    ids=["volcano", "kubedl"],
)
def test_claims_name_the_kinds_own_fields(job, paths):
    claims = list(scheduling_claims(check(job).plan))[:2]
    assert [(value, str(path)) for _, value, path in claims] == list(zip("qp", paths, strict=True))


SIZE = st.integers(1, 6)
POLICY = st.just({}) | st.builds(lambda size: {"schedulingPolicy": {"minAvailable": size}}, SIZE)
JOBS = st.one_of(
    st.builds(batch_job, parallelism=SIZE, completions=SIZE),
    st.builds(pytorch_job, workers=SIZE, run_policy=POLICY),
    st.builds(elastic_job, workers=SIZE, least=SIZE, run_policy=POLICY),
    st.builds(mpi, SIZE, runPolicy=POLICY, runLauncherAsWorker=st.booleans()),
    st.builds(volcano, SIZE, st.integers(0, 3), SIZE, ordered=st.booleans(), minAvailable=st.integers(0, 9)),
)


GROUP_KEYS = {
    "scheduling.volcano.sh": keys.VOLCANO_GROUP,
    "scheduling.x-k8s.io": keys.COSCHEDULING_GROUP,
    "scheduling.run.ai": keys.KAI_GROUP,
}


def gangs(rendered):
    """Each gang's size, with the label or annotation by which a pod counts towards it."""
    if rendered.pod_group:
        key = GROUP_KEYS[rendered.pod_group["apiVersion"].partition("/")[0]]
        yield rendered.pod_group["spec"]["minMember"], (key, rendered.pod_group["metadata"]["name"])
    for says in map(rendered.says, rendered.rendering.templates):
        for group in json.loads(says.get(keys.TASK_GROUPS, "[]")):
            yield group["minMember"], (keys.TASK_GROUP_NAME, group["name"])
        if keys.KUEUE_GROUP in says:
            yield int(says[keys.KUEUE_GROUP_SIZE]), (keys.KUEUE_GROUP, says[keys.KUEUE_GROUP])


@briefly
@given(JOBS, st.sampled_from([each for each in GangScheduler if each is not GangScheduler.NONE]))
def test_a_gang_is_never_larger_than_the_pods_created_at_once(job, scheduler):
    assume(check(job, under(scheduler, PODS)).plan)
    rendered = Rendered(job, under(scheduler, PODS))
    first = [role for role in rendered.plan.roles if not role.starts_after]
    sizes = list(gangs(rendered))
    if not sizes and not rendered.owner["spec"].get("suspend"):
        assert rendered.plan.gang.min_members == 1
        assert all(KUEUE_QUEUE_LABEL in rendered.says(role.name) for role in rendered.plan.roles)
    for size, mark in sizes:
        assert 1 <= size <= sum(role.replicas for role in first if mark in rendered.says(role.name).items())
