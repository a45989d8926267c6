"""The verdict on an attempt, from its plan and its pods."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.specs.pipeline import check_job
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.progress import judge_operator, judge_pods
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import Target
from tests.manifests import elastic_job, pytorch_job

GONE = datetime(2026, 1, 1, tzinfo=UTC)
EVICTED = {"disruption": "EvictionByEvictionAPI", "disrupted_at": "2026-01-01T00:00:05Z"}


def plan_of(manifest):
    return check_job(read_submissions(json.dumps(manifest))[0], Target(prefer_pods=True)).plan


def pod(replica, exit_code=None, *, at=10, restarts=0, **fields):
    """Running, or with an exit code ended at second `at`."""
    ended = exit_code is not None
    run = Run(exit_code=exit_code, finished_at=f"2026-01-01T00:00:{at:02}Z" if ended else "")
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
    "restarts add up to it": (
        RETRYING,
        [pod(M, restarts=1), pod(W, restarts=1)],
        "failed backoff_limit_exceeded",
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


@pytest.mark.parametrize(
    ("pods", "phase"),
    [
        pytest.param([pod(M, 1)], Phase.FAILED, id="its own failure"),
        pytest.param([pod(M, 143, deleting=True)], Phase.FAILED, id="the controller deleted its pods"),
        pytest.param([pod(M, 143, **EVICTED)], Phase.DISRUPTED, id="an eviction"),
        pytest.param(
            [pod(M, 143, **EVICTED), pod(M, 1, uid="2", created_at="2026-01-01T00:00:20Z")],
            Phase.FAILED,
            id="an eviction that it had recovered from",
        ),
    ],
)
def test_a_controllers_failure(pods, phase):
    assert judge_operator(plan_of(PAIR), Verdict(Phase.FAILED), pods).phase is phase


@pytest.mark.parametrize(
    ("manifest", "worker"),
    [
        pytest.param(PAIR, pod(W, 1), id="failed"),
        pytest.param(PAIR, pod(W, 143, **EVICTED), id="evicted"),
        pytest.param(PAIR, pod(W, gone_at=GONE), id="vanished"),
        pytest.param(RETRYING, pod(W, restarts=2), id="out of retries"),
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
