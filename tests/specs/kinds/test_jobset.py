"""A JobSet's rules, its pods, its order and its policies."""

from dataclasses import replace
from hashlib import sha1

import pytest

from jobsvc.specs.kinds import read_status
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.storage import job_storage
from jobsvc.specs.render import pod_name
from jobsvc.specs.status.controller import judge_operator
from jobsvc.specs.status.progress import judge_pods
from jobsvc.specs.status.verdict import Phase, Verdict
from tests.specs import test_progress
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check, edited, found, pods_of, render
from tests.specs.kinds.builders import jobset, replicated, variables

JOBS = "spec.replicatedJobs"
JOB = f"{JOBS}[0].template.spec"
A, B = replicated("a"), replicated("b")
CLAIM = {
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}},
}


def with_claim(**policy):
    job = jobset(replicated("a", pods=2), volumeClaimPolicies=[{"templates": [CLAIM], **policy}])
    return edited(
        {f"{JOB}.template.spec.containers[0].volumeMounts": [{"name": "data", "mountPath": "/d"}]}, job
    )


def rules(*listed, restarts=2):
    return {"maxRestarts": restarts, "rules": list(listed)}


def on_exit(action, *codes, operator="In"):
    return {"rules": [{"action": action, "onExitCodes": {"operator": operator, "values": list(codes)}}]}


REFUSED = {
    "too many jobs": (jobset(*(replicated(f"j{n}") for n in range(101))), JOBS, "too_large"),
    "no jobs": (jobset(), JOBS, "required"),
    "one name twice": (jobset(A, A), f"{JOBS}[1].name", "duplicate"),
    "a long name": (jobset(A, name="a" * 52), "metadata.name", "invalid_name"),
    "a batch Job's own rule": (
        jobset(replicated("a", maxFailedIndexes=1)),
        f"{JOB}.backoffLimitPerIndex",
        "required",
    ),
    "a later dependency": (
        jobset(replicated("a", after={"b": "Ready"}), B),
        f"{JOBS}[0].dependsOn[0].name",
        "invalid_value",
    ),
    "an unknown dependency": (
        jobset(A, replicated("b", after={"c": "Ready"})),
        f"{JOBS}[1].dependsOn[0].name",
        "unknown_reference",
    ),
    "two orders": (
        jobset(A, replicated("b", after={"a": "Ready"}), startupPolicy={"startupPolicyOrder": "InOrder"}),
        f"{JOBS}[1].dependsOn",
        "conflict",
    ),
    "an unknown target": (
        jobset(A, successPolicy={"operator": "All", "targetReplicatedJobs": ["c"]}),
        "spec.successPolicy.targetReplicatedJobs[0]",
        "unknown_reference",
    ),
    "a gated action": (
        jobset(A, failurePolicy=rules({"action": "RestartJob"})),
        "spec.failurePolicy.rules[0].action",
        "invalid_value",
    ),
    "a coordinator out of range": (
        jobset(A, coordinator={"replicatedJob": "a", "podIndex": 1}),
        "spec.coordinator.podIndex",
        "too_large",
    ),
    "a queue on one Job": (
        edited(
            {f"{JOBS}[0].template.metadata": {"labels": {"kai.scheduler/queue": "q"}}},
            jobset(replicated("a")),
        ),
        f"{JOBS}[0].template.metadata.labels.kai.scheduler/queue",
        "misplaced",
    ),
    "a claim that nothing mounts": (
        jobset(A, volumeClaimPolicies=[{"templates": [CLAIM]}]),
        "spec.volumeClaimPolicies[0].templates[0].metadata.name",
        "unknown_reference",
    ),
}


@pytest.mark.parametrize(("job", "field", "code"), REFUSED.values(), ids=REFUSED)
def test_refusals(job, field, code):
    assert found(check(job).errors) == [(field, code)]


NEEDS_CONTROLLER = {
    f"{JOB}.completions": jobset(replicated("a", completions=3)),
    f"{JOB}.activeDeadlineSeconds": jobset(replicated("a", activeDeadlineSeconds=5)),
    f"{JOB}.backoffLimitPerIndex": jobset(replicated("a", backoffLimitPerIndex=1)),
    f"{JOB}.successPolicy": jobset(replicated("a", successPolicy={"rules": [{"succeededCount": 1}]})),
    f"{JOB}.podFailurePolicy.rules[0].action": jobset(replicated("a", podFailurePolicy=on_exit("Ignore", 3))),
    "spec.failurePolicy.rules[0].onJobFailureMessagePatterns": jobset(
        A, failurePolicy=rules({"action": "FailJobSet", "onJobFailureMessagePatterns": ["x"]})
    ),
}


@pytest.mark.parametrize(("field", "job"), NEEDS_CONTROLLER.items(), ids=NEEDS_CONTROLLER)
def test_what_plain_pods_cannot_honour_is_named(field, job):
    on_pods, on_operator = check(job, PODS), check(job, OPERATOR)

    assert (field, "not_honoured") in found(on_pods.errors + on_pods.warnings)
    assert on_operator.errors == []
    assert (field, "not_honoured") not in found(on_operator.warnings)


def test_a_pod_has_the_controllers_names_labels_and_index():
    jobs = replicated("a", replicas=2) | {"groupName": "other"}, replicated("b", pods=3, replicas=2)
    pod = pods_of(jobset(*jobs, network={"subdomain": "peers"}, coordinator={"replicatedJob": "a"}))[
        "train-b-1-2"
    ]

    expected = {
        "jobset-name": "train",
        "jobset-uid": IDENTITY.job,
        "replicatedjob-name": "b",
        "replicatedjob-replicas": "2",
        "global-replicas": "4",
        "job-index": "1",
        "job-global-index": "3",
        "group-name": "default",
        "group-replicas": "2",
        "job-group-index": "1",
        "restart-attempt": "2",
        "job-key": sha1(b"team/train-b-1").hexdigest(),
        "coordinator": "train-a-0-0.peers",
    }
    shown = {f"jobset.sigs.k8s.io/{key}": value for key, value in expected.items()}
    shown["batch.kubernetes.io/job-completion-index"] = "2"
    assert shown.items() <= pod["metadata"]["labels"].items()
    assert shown.items() <= pod["metadata"]["annotations"].items()
    assert (pod["spec"]["hostname"], pod["spec"]["subdomain"]) == ("train-b-1-2", "peers")
    assert variables(pod) == {"JOB_COMPLETION_INDEX": "2"}


def test_a_shared_claim_is_made_once_and_judged_by_policy():
    checked = check(with_claim(), PODS)
    (claim,) = render(with_claim(), PODS).companions

    assert job_storage(checked.manifest, checked.plan) == {"storage": 2**30}
    assert {
        pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]
        for pod in pods_of(with_claim()).values()
    } == {claim["metadata"]["name"]}
    assert found(check(with_claim(), policy=Policy(allowed_storage_classes=["fast"])).errors) == [
        ("spec.volumeClaimPolicies[0].templates[0].spec.storageClassName", "storage_class_not_allowed")
    ]


def test_pods_cannot_pass_for_those_of_another_jobset():
    labels = {"labels": {"jobset.sigs.k8s.io/jobset-name": "theirs"}}
    job = edited({f"{JOB}.template.metadata": labels}, jobset(replicated("a")))
    assert [error.code for error in check(job, policy=Policy()).errors] == ["another_jobs_object"]


def pod(replica, exit_code=None, **fields):
    seen = test_progress.pod(replica, exit_code, **fields)
    return replace(seen, containers=(replace(seen.containers[0], name="node"),))


def in_order(status):
    return jobset(replicated("a", pods=2), replicated("b", after={"a": status}))


A0, A1, B0 = "a-0-0", "a-0-1", "b-0-0"
READY = [pod(A0, ready=True), pod(A1, ready=True)]
STARTED = {
    "at first": (in_order("Ready"), [], [A0, A1]),
    "one is ready": (in_order("Ready"), [READY[0], pod(A1)], []),
    "all are ready": (in_order("Ready"), READY, [B0]),
    "ready is not complete": (in_order("Complete"), READY, []),
    "all are complete": (in_order("Complete"), [pod(A0, 0), pod(A1, 0)], [B0]),
    "in order": (
        jobset(A, B, replicated("c"), startupPolicy={"startupPolicyOrder": "InOrder"}),
        READY[:1],
        [B0],
    ),
}


@pytest.mark.parametrize(("job", "pods", "expected"), STARTED.values(), ids=STARTED)
def test_which_pods_start(job, pods, expected):
    plan = check(job, PODS).plan
    assert [pod_name(plan, *each) for each in judge_pods(plan, pods).create] == [
        f"train-{name}" for name in expected
    ]


ANY = jobset(replicated("a", pods=2, replicas=2), successPolicy={"operator": "Any"})
TARGETED = jobset(A, B, successPolicy={"operator": "All", "targetReplicatedJobs": ["b"]})
FATAL_B = jobset(A, B, failurePolicy=rules({"action": "FailJobSet", "targetReplicatedJobs": ["b"]}))
BY_CODE = jobset(
    replicated("a", podFailurePolicy=on_exit("FailJob", 1, operator="NotIn")),
    failurePolicy=rules(
        {"action": "RestartJobSetAndIgnoreMaxRestarts", "onJobFailureReasons": ["PodFailurePolicy"]}
    ),
)
PATIENT = jobset(replicated("a", backoffLimit=1, restart="OnFailure"), failurePolicy=rules())
RESULTS = {
    "one of all": (jobset(A, B), [pod(A0, 0), pod(B0)], "running"),
    "all": (jobset(A, B), [pod(A0, 0), pod(B0, 0)], "succeeded"),
    "the target": (TARGETED, [pod(A0), pod(B0, 0)], "succeeded"),
    "not the target": (TARGETED, [pod(A0, 0), pod(B0)], "running"),
    "a failure outside the target": (TARGETED, [pod(A0, 1), pod(B0)], "failed"),
    "half of two Jobs": (ANY, [pod(A0, 0), pod(A1), pod("a-1-0", 0), pod("a-1-1")], "running"),
    "any whole Job": (ANY, [pod(A0), pod(A1), pod("a-1-0", 0), pod("a-1-1", 0)], "succeeded"),
    "no rule matches": (FATAL_B, [pod(A0, 1), pod(B0)], "restarting"),
    "a rule matches": (FATAL_B, [pod(A0), pod(B0, 1)], "failed"),
    "an uncounted restart": (BY_CODE, [pod(A0, 143)], "retrying"),
    "a counted restart": (BY_CODE, [pod(A0, 1)], "restarting"),
    "within the Job's limit": (PATIENT, [pod(A0, restarts=1)], "running"),
    "past the Job's limit": (PATIENT, [pod(A0, restarts=2)], "restarting"),
    "an eviction": (jobset(A), [pod(A0, **test_progress.EVICTED)], "disrupted"),
}


@pytest.mark.parametrize(("job", "pods", "phase"), RESULTS.values(), ids=RESULTS)
def test_results(job, pods, phase):
    assert judge_pods(check(job, PODS).plan, pods).verdict.phase == phase


def test_the_pods_that_the_controller_deletes_for_a_restart_are_not_lost():
    plan, running = check(FATAL_B, OPERATOR).plan, Verdict(Phase.RUNNING)
    assert judge_operator(plan, running, [pod(A0, 1), pod(B0, **test_progress.deleted(12))]) == running


def condition(name, reason=""):
    return {"conditions": [{"type": name, "status": "True", "reason": reason}]}


@pytest.mark.parametrize(
    ("status", "phase", "reason"),
    [
        ({"replicatedJobsStatus": [{"active": 1, "ready": 0}]}, "starting", None),
        ({"replicatedJobsStatus": [{"active": 1, "ready": 1}]}, "running", None),
        (condition("Suspended"), "starting", "waiting_for_admission"),
        (condition("Completed"), "succeeded", None),
        (condition("Failed", "FailedJobs"), "failed", "pod_failed"),
        (condition("Failed", "ReachedMaxRestarts") | {"restarts": 2}, "failed", "backoff_limit_exceeded"),
    ],
)
def test_the_controllers_status(status, phase, reason):
    verdict = read_status(jobset(A) | {"status": status})
    assert (verdict.phase, verdict.reason) == (phase, reason)
