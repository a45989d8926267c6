"""A JobSet's success and failure policies, and its Jobs' own, as the reactions of a role."""

from collections.abc import Container, Iterator

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.batch.policies import failure_rules
from jobsvc.specs.kinds.jobset.jobs import ReplicatedJob
from jobsvc.specs.plan import Action, Reaction, Trigger

_EXIT_CODES = frozenset(range(1, 256))


def max_restarts(spec: Json) -> int:
    return int(spec.get("failurePolicy", {}).get("maxRestarts", 0))


def decides(spec: Json, job: ReplicatedJob) -> bool:
    """Whether the JobSet's success depends on this job's."""
    return _is_target(spec.get("successPolicy", {}), job)


def any_job_is_enough(spec: Json) -> bool:
    return bool(spec.get("successPolicy", {}).get("operator") == "Any")


def _is_target(rule: Json, job: ReplicatedJob) -> bool:
    return job.name in (rule.get("targetReplicatedJobs") or [job.name])


def after_failure(spec: Json, job: ReplicatedJob, reason: str) -> Action:
    """What becomes of the JobSet when one of these Jobs fails for this reason."""
    matching = (
        rule["action"]
        for rule in spec.get("failurePolicy", {}).get("rules", ())
        if _is_target(rule, job) and reason in (rule.get("onJobFailureReasons") or [reason])
    )
    action = next(matching, "RestartJobSet")
    if action == "RestartJobSetAndIgnoreMaxRestarts":
        return Action.RETRY_JOB
    return Action.RESTART_JOB if action == "RestartJobSet" and max_restarts(spec) else Action.FAIL


def is_about_disruption(rule: Json) -> bool:
    conditions = rule.get("onPodConditions", ())
    return any((each["type"], each["status"]) == ("DisruptionTarget", "True") for each in conditions)


def reactions_on_pods(spec: Json, job: ReplicatedJob) -> Iterator[Reaction]:
    out_of_retries = after_failure(spec, job, "BackoffLimitExceeded")
    counted = Action.REPLACE_POD if job.spec.get("backoffLimit") else out_of_retries
    actions = {"FailJob": after_failure(spec, job, "PodFailurePolicy"), "Ignore": Action.REPLACE_POD}
    for _, rule in failure_rules(job.spec):
        action = actions.get(rule["action"], counted)
        if "onExitCodes" in rule:
            yield Reaction(Trigger.POD_FAILED, action, _exit_codes(rule["onExitCodes"]))
        # With no reaction, a lost pod starts a new attempt that uses no restart.
        elif is_about_disruption(rule) and action is not Action.RETRY_JOB:
            yield Reaction(Trigger.POD_LOST, action)
    yield Reaction(Trigger.POD_FAILED, counted)
    yield Reaction(Trigger.ROLE_OUT_OF_RETRIES, out_of_retries)
    if any_job_is_enough(spec) and decides(spec, job):
        yield Reaction(Trigger.ROLE_SUCCEEDED, Action.SUCCEED)


def reactions_of_controller(spec: Json) -> Iterator[Reaction]:
    """It does all this itself. We need to know only that the pods which it deletes are not lost."""
    yield Reaction(Trigger.POD_LOST, Action.REPLACE_POD)
    if "failurePolicy" in spec:
        yield Reaction(Trigger.POD_FAILED, Action.RESTART_JOB)


def _exit_codes(codes: Json) -> Container[int]:
    values = frozenset(codes["values"])
    return values if codes["operator"] == "In" else _EXIT_CODES - values
