import pytest

from jobsvc.specs.kinds import read_status
from jobsvc.specs.target import Backend, Target
from tests.specs.batch_cases import (
    ACCEPTED,
    PLAIN,
    POD,
    READS_INDEX,
    REFUSED,
    REFUSED_BY_US,
    RULE,
    WARNED,
    batch_with,
    on_exit,
)
from tests.specs.builders import GONE, OPERATOR, check, found, render

QUIET = ACCEPTED | {
    "index in an indexed job": READS_INDEX,
    "index with a fallback": PLAIN | {f"{POD}.containers[0].command[2]": "run ${JOB_COMPLETION_INDEX:-0}"},
}


@pytest.mark.parametrize("name", QUIET)
def test_a_good_job_draws_no_finding(name):
    checked = check(batch_with(QUIET[name]))
    assert checked.errors + checked.warnings == []


@pytest.mark.parametrize("name", REFUSED | REFUSED_BY_US)
def test_a_fault_is_one_error_at_its_field(name):
    edits, field = (REFUSED | REFUSED_BY_US)[name]
    assert [str(error.path) for error in check(batch_with(edits)).errors] == [field]


@pytest.mark.parametrize("name", WARNED)
def test_advice_names_its_field(name):
    edits, field = WARNED[name]
    checked = check(batch_with(edits))
    assert (checked.errors, [str(warning.path) for warning in checked.warnings]) == ([], [field])


def test_exit_codes_are_put_in_the_order_that_the_server_demands():
    checked = check(batch_with(on_exit(values=[42, 1, 42])))
    assert checked.manifest["spec"]["podFailurePolicy"]["rules"][0]["onExitCodes"]["values"] == [1, 42]
    assert (f"{RULE}.onExitCodes.values", "sorted") in found(checked.changes)


@pytest.mark.parametrize(
    ("edits", "pods"),
    [
        ({}, 4),
        ({"spec.completions": 100}, 4),
        ({"spec.completions": 2}, 2),
        (PLAIN | {"spec.completions": GONE}, 4),
    ],
)
def test_the_plan_counts_the_pods_that_run_at_once(edits, pods):
    plan = check(batch_with(edits)).plan
    assert (plan.roles[0].replicas, plan.gang.min_members) == (pods, pods)


def test_the_controller_counts_failures_and_the_service_does_the_rest():
    ours = {"activeDeadlineSeconds": 60, "ttlSecondsAfterFinished": 5, "suspend": True}
    job = batch_with({f"spec.{key}": value for key, value in ours.items()})
    rendering = render(job, Target(served=[], prefer_pods=True, default_backoff_limit=3))

    plan, spec = rendering.plan, rendering.owner["spec"]
    assert plan.backend is Backend.OPERATOR
    assert (plan.run.deadline_seconds, plan.run.ttl_seconds, plan.run.suspend) == (60, 5, True)
    assert (plan.run.backoff_limit, spec["backoffLimit"]) == (None, 3)
    assert not ours.keys() & spec.keys()


def test_only_a_subdomain_named_after_the_job_brings_a_service():
    assert render(batch_with({}), OPERATOR).companions == []
    (service,) = render(batch_with(ACCEPTED["own subdomain"]), OPERATOR).companions
    assert (service["metadata"]["name"], service["spec"]["publishNotReadyAddresses"]) == ("batch", True)


def condition(kind, reason="", status="True"):
    return {"conditions": [{"type": kind, "status": status, "reason": reason}]}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (None, "starting"),
        ({"active": 2, "ready": 0, "uncountedTerminatedPods": {}}, "starting"),
        ({"active": 2, "ready": 1}, "running"),
        ({"active": 1, "succeeded": 3}, "running"),
        ({"failed": 1} | condition("FailureTarget"), "running"),
        ({"succeeded": 1} | condition("SuccessCriteriaMet"), "running"),
        ({"failed": 2} | condition("Complete"), "succeeded"),
        ({"succeeded": 1} | condition("Suspended"), "starting waiting_for_admission"),
        ({"ready": 1} | condition("Suspended", status="False"), "running"),
        (condition("Failed", "BackoffLimitExceeded"), "failed backoff_limit_exceeded"),
        (condition("Failed", "FailedIndexes"), "failed backoff_limit_exceeded"),
        (condition("Failed", "PodFailurePolicy"), "failed pod_failed"),
    ],
)
def test_only_a_true_complete_or_failed_condition_is_final(status, expected):
    verdict = read_status(batch_with({"status": status}))
    assert f"{verdict.phase} {verdict.reason or ''}".strip() == expected


def test_a_failure_names_the_failed_indexes():
    job = batch_with({"status": condition("Failed", "FailedIndexes") | {"failedIndexes": "1,3"}})
    assert read_status(job).message.endswith("(failed indexes: 1,3).")
