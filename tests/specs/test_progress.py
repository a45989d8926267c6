"""The verdict on an attempt, from its plan and its pods."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.specs.pipeline import check_job
from jobsvc.specs.status.controller import judge_operator
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.progress import judge_pods, late_loss
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import Target
from tests.manifests import batch_job, elastic_job, pytorch_job

GONE = datetime(2026, 1, 1, tzinfo=UTC)
EVICTED = {"disruption": "EvictionByEvictionAPI", "disrupted_at": "2026-01-01T00:00:05Z"}


def plan_of(manifest, **target):
    return check_job(read_submissions(json.dumps(manifest))[0], Target(**{"prefer_pods": True} | target)).plan


def second(number):
    return f"2026-01-01T00:00:{number:02}Z"


def deleted(at):
    return {"deleting": True, "deleted_at": second(at)}


def pod(replica, exit_code=None, *, at=10, since=0, restarts=0, **fields):
    """Running, or with an exit code ended at second `at`."""
    ended = exit_code is not None
    run = Run(exit_code=exit_code, started_at=second(since), finished_at=second(at) if ended else "")
    defaults = {
        "uid": replica,
        "phase": ("Failed" if exit_code else "Succeeded") if ended else "Running",
        "created_at": "2026-01-01T00:00:00Z",
        "containers": (Container("pytorch", restarts=restarts, run=run),),
    }
    return Pod(name=f"train-{replica}", role=replica.partition("-")[0], **defaults | fields)


M, W = "master-0", "worker-0"
PAIR = pytorch_job(workers=1)
RETRYING = pytorch_job(workers=1, restart="OnFailure", run_policy={"backoffLimit": 2})
BY_CODE = pytorch_job(restart="ExitCode", run_policy={"backoffLimit": 1})
TOGETHER = {"form": "pytorch", "name": "train", "image": "i", "command": "x", "workers": 2, "retry": 2}
DEACTIVATED = {"disruption": "WorkloadEvictedDueToDeactivated"}
ELASTIC = elastic_job("train")
OVER_ITS_DISK_LIMIT = {"reason": "Evicted", "message": "Pod ephemeral local storage usage exceeds the limit"}

VERDICTS = {
    "a worker is not placed yet": (PAIR, [pod(M), pod(W, phase="Pending")], "starting"),
    "all run": (PAIR, [pod(M), pod(W)], "running"),
    "only a worker has succeeded": (PAIR, [pod(M), pod(W, 0)], "running"),
    "the master has succeeded": (PAIR, [pod(M, 0), pod(W)], "succeeded completed"),
    "a worker failed after that": (PAIR, [pod(M, 0), pod(W, 1, at=11)], "succeeded completed"),
    "a worker failed before that": (PAIR, [pod(M, 0), pod(W, 1, at=9)], "failed pod_failed"),
    "a worker was lost meanwhile": (PAIR, [pod(M, 0), pod(W, gone_at=GONE)], "succeeded completed"),
    "a sidecar outlives a dead main": (PAIR, [pod(M), pod(W, 1, phase="Running")], "failed pod_failed"),
    "exit 0 on eviction": (PAIR, [pod(M, 0, **EVICTED), pod(W)], "disrupted evicted"),
    "exit 0 on deletion": (PAIR, [pod(M, 0, deleting=True), pod(W)], "disrupted pod_lost"),
    "peers die of an eviction": (PAIR, [pod(M, 1, at=1), pod(W, 143, **EVICTED)], "disrupted evicted"),
    "a node turns a pod away": (PAIR, [pod(M), pod(W, 1, reason="OutOfcpu")], "disrupted node_fault"),
    "evicted for its own disk use": (PAIR, [pod(M), pod(W, 137, **OVER_ITS_DISK_LIMIT)], "failed pod_failed"),
    "a finished pod was removed": (PAIR, [pod(M), pod(W, 0, gone_at=GONE)], "running"),
    "restarts below the limit": (RETRYING, [pod(M, restarts=1), pod(W)], "running"),
    "each crash took down every rank": (RETRYING, [pod(M, restarts=2), pod(W, restarts=2)], "running"),
    "a crash after the last retry": (
        RETRYING,
        [pod(M, restarts=2), pod(W, 1, restarts=2, phase="Running", restart_policy="OnFailure")],
        "failed backoff_limit_exceeded",
    ),
    "a crash that restarts all ranks": (TOGETHER, [pod(M, 1), pod(W, 1)], "retrying pod_failed"),
    "which an eviction is not": (TOGETHER, [pod(M, 1), pod(W, 143, **EVICTED)], "disrupted evicted"),
    "Kueue preempts": (
        PAIR,
        [pod(M), pod(W, disruption="WorkloadEvictedDueToPreempted")],
        "disrupted preempted",
    ),
    "Kueue's admin deactivates": (ELASTIC, [pod(W, **DEACTIVATED), pod("worker-1")], "failed deactivated"),
    "but too late": (PAIR, [pod(M, 0), pod(W, **DEACTIVATED)], "succeeded completed"),
    "its own rules may restart it": (
        PAIR,
        [pod(M), pod(W, containers=(Container("pytorch", run=Run(exit_code=42), own_restart_policy=True),))],
        "running",
    ),
    "a permanent exit code": (BY_CODE, [pod(M, 127)], "failed pod_failed"),
    "a replacement has its run": (BY_CODE, [pod(M, 128, gone_at=GONE), pod(M, uid="2")], "running"),
    "and fails too": (
        BY_CODE,
        [pod(M, 128, gone_at=GONE), pod(M, 137, uid="2")],
        "failed backoff_limit_exceeded",
    ),
    "elastic: any worker succeeds": (ELASTIC, [pod(W), pod("worker-1", 0)], "succeeded completed"),
    "elastic: lost again and again": (
        ELASTIC,
        [pod(W), *(pod("worker-1", uid=str(number), gone_at=GONE) for number in range(11))],
        "disrupted pod_lost",
    ),
}


@pytest.mark.parametrize(("manifest", "pods", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_verdict(manifest, pods, expected):
    verdict = judge_pods(plan_of(manifest), pods).verdict

    assert f"{verdict.phase} {verdict.reason or ''}".strip() == expected


STEPS = {
    "nothing yet": (PAIR, [], [M, W], []),
    "half launched": (PAIR, [pod(M)], [W], []),
    "a failed pod goes first": (BY_CODE, [pod(M, 137)], [], [M]),
    "and is then replaced": (BY_CODE, [pod(M, 137, gone_at=GONE)], [M], []),
    "a lost elastic worker": (ELASTIC, [pod(W), pod("worker-1", gone_at=GONE)], ["worker-1"], []),
    "a finished pod is not run again": (PAIR, [pod(M), pod(W, 0, gone_at=GONE)], [], []),
}


@pytest.mark.parametrize(("manifest", "pods", "create", "delete"), STEPS.values(), ids=STEPS)
def test_next_step(manifest, pods, create, delete):
    progress = judge_pods(plan_of(manifest), pods)

    assert [f"{role.name}-{index}" for role, index in progress.create] == create
    assert [pod.uid for pod in progress.delete] == delete


LATER = {"uid": "2", "created_at": second(20), "since": 21}
BATCH = batch_job("train", parallelism=2)
A, B = "main-a", "main-b"
REPORTS = {
    "its own failure": (PAIR, "failed", [pod(M, 1)], "failed"),
    "an eviction": (PAIR, "failed", [pod(M, 143, **EVICTED)], "disrupted evicted"),
    "a deletion": (PAIR, "failed", [pod(M, **deleted(5))], "disrupted pod_lost"),
    "a peer dies in that second": (
        PAIR,
        "failed",
        [pod(M, 1, at=5), pod(W, **deleted(5))],
        "disrupted pod_lost",
    ),
    "a deletion after a failure": (PAIR, "failed", [pod(M, 1, at=4), pod(W, **deleted(5))], "failed"),
    "pods that vanished unseen": (PAIR, "failed", [pod(M, gone_at=GONE)], "failed"),
    "a loss that it got over": (
        PAIR,
        "failed",
        [pod(M, 143, **EVICTED), pod(M, 1, at=30, **LATER)],
        "failed",
    ),
    "a peer dies after the replacement came": (
        PAIR,
        "failed",
        [pod(M, 1, at=30), pod(W, 143, **EVICTED), pod(W, **LATER)],
        "disrupted evicted",
    ),
    "a batch Job clears up": (BATCH, "failed", [pod(A, 1, at=5), pod(B, 143, **deleted(5))], "failed"),
    "a batch Job's pod is deleted": (BATCH, "failed", [pod(A, **deleted(5))], "disrupted pod_lost"),
    "a crash that restarts all ranks": (TOGETHER, "failed", [pod(M), pod(W, 1)], "retrying pod_failed"),
    "a true success": (PAIR, "succeeded", [pod(M, 0), pod(W, **EVICTED)], "succeeded completed"),
    "exit 0 on eviction": (PAIR, "succeeded", [pod(M, 0, **EVICTED)], "disrupted evicted"),
    "exit 0 on deletion": (PAIR, "succeeded", [pod(M, 0, **deleted(5))], "disrupted pod_lost"),
    "its end is not seen yet": (PAIR, "succeeded", [pod(M, **EVICTED)], "running"),
    "deleted after its success": (PAIR, "succeeded", [pod(M, 0, **deleted(15))], "succeeded completed"),
    "vanished after it": (PAIR, "succeeded", [pod(M, gone_at=GONE)], "succeeded completed"),
    "a batch pod exits 0 on eviction": (BATCH, "succeeded", [pod(A, 0, **EVICTED)], "disrupted evicted"),
    "a rank is lost": (PAIR, "running", [pod(M), pod(W, **EVICTED)], "disrupted evicted"),
    "an elastic rank is lost": (ELASTIC, "running", [pod(W), pod("worker-1", **EVICTED)], "running"),
    "a batch pod is lost": (BATCH, "running", [pod(A), pod(B, **EVICTED)], "running"),
    "each crash took down every rank": (
        RETRYING,
        "running",
        [pod(M, restarts=2), pod(W, restarts=2)],
        "running",
    ),
    "replaced between polls": (
        BY_CODE,
        "running",
        [pod(M, gone_at=GONE), pod(M, uid="2", gone_at=GONE), pod(M, uid="3")],
        "failed backoff_limit_exceeded",
    ),
}


@pytest.mark.parametrize(("manifest", "reported", "pods", "expected"), REPORTS.values(), ids=REPORTS)
def test_a_controllers_word_is_checked_against_the_pods(manifest, reported, pods, expected):
    said = Verdict(Phase(reported), Reason.POD_FAILED if reported == "failed" else None)

    verdict = judge_operator(plan_of(manifest, prefer_pods=False), said, pods)

    assert f"{verdict.phase} {verdict.reason}".startswith(expected)


@pytest.mark.parametrize(("spent", "phase"), [(0, "retrying"), (1, "retrying"), (2, "failed")])
def test_new_attempts_for_crashes_end_with_the_retries(spent, phase):
    assert judge_pods(plan_of(TOGETHER), [pod(M, 1), pod(W, 1)], spent).verdict.phase == phase


@pytest.mark.parametrize(
    ("scheduler", "with_a_peer", "after_its_peer", "with_its_peer"),
    [
        ("none", "starting", "starting", "starting"),
        ("volcano", "starting", "starting", "starting"),
        ("kueue", "starting", "retrying", "retrying"),
        ("yunikorn", "starting", "retrying", "retrying"),
        ("coscheduling", "starting", "retrying", "starting"),
    ],
)
def test_a_replacement_that_would_never_be_placed_is_a_new_attempt(
    scheduler, with_a_peer, after_its_peer, with_its_peer
):
    plan = plan_of(pytorch_job(workers=1, restart="ExitCode"), gang_scheduler=scheduler)

    phases = [
        judge_pods(plan, [pod(M, 137), pod(W, code, node="a")]).verdict.phase for code in (None, 0, 137)
    ]

    assert phases == [with_a_peer, after_its_peer, with_its_peer]


@pytest.mark.parametrize(
    ("worker", "reason"),
    [
        pytest.param(
            pod(W, 137, reason="Evicted", disruption="TerminationByKubelet"), "evicted", id="evicted"
        ),
        pytest.param(pod(W, node_silent=True, gone_at=GONE), "node_fault", id="on a dead node"),
        pytest.param(pod(W, 137, **OVER_ITS_DISK_LIMIT), None, id="over its own limit"),
        pytest.param(pod(W, 143, **EVICTED), None, id="drained while we stopped it"),
        pytest.param(pod(W, 143, halted=True), None, id="stopped by us"),
    ],
)
def test_a_nodes_fault_that_shows_only_after_the_failure(worker, reason):
    loss = late_loss(plan_of(PAIR), [pod(M, 1), worker])

    assert (loss and loss.reason) == reason


@settings(derandomize=True)
@given(st.integers(1, 16), st.integers(0, 8), st.integers(0, 8))
def test_a_job_outlives_as_many_crashes_as_its_limit_whatever_its_size(workers, limit, crashes):
    plan = plan_of(pytorch_job(workers=workers, restart="OnFailure", run_policy={"backoffLimit": limit}))
    pods = [pod(name, restarts=crashes) for name in (M, *(f"worker-{index}" for index in range(workers)))]

    for verdict in (judge_pods(plan, pods).verdict, judge_operator(plan, Verdict(Phase.RUNNING), pods)):
        assert verdict.phase == ("running" if crashes <= limit else "failed")


@pytest.mark.parametrize(
    ("manifest", "worker"),
    [
        pytest.param(PAIR, pod(W, 1), id="failed"),
        pytest.param(PAIR, pod(W, 143, **EVICTED), id="evicted"),
        pytest.param(PAIR, pod(W, gone_at=GONE), id="vanished"),
        pytest.param(RETRYING, pod(W, restarts=3), id="out of retries"),
    ],
)
def test_a_verdict_names_the_pod_that_it_is_about(manifest, worker):
    assert judge_pods(plan_of(manifest), [pod(M), worker]).verdict.pod_uid == worker.uid


def any_pod(replica):
    return st.builds(
        pod,
        st.just(replica),
        st.sampled_from([None, 0, 1, 137]),
        at=st.integers(0, 3),
        restarts=st.integers(0, 2),
        deleting=st.booleans(),
        gone_at=st.sampled_from([None, GONE]),
    )


@settings(derandomize=True)
@given(st.sampled_from([PAIR, RETRYING]).map(plan_of), any_pod(M), any_pod(W))
def test_success_needs_a_master_that_ended_well_by_itself(plan, master, worker):
    progress = judge_pods(plan, [master, worker])

    assert progress.verdict.phase is not Phase.SUCCEEDED or (
        master.phase == "Succeeded" and not master.deleting
    )
    assert all([master, worker][plan.roles.index(role)].gone_at for role, _ in progress.create)


def test_a_pod_reads_back_from_its_stored_form():
    original = pod(M, 1, **EVICTED)

    assert Pod.from_json(json.loads(json.dumps(original.as_json())), GONE) == replace(original, gone_at=GONE)
