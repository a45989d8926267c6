"""A Job's fields, and the defaults and rules of the API server."""

import re

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds import check_managed_by
from jobsvc.specs.kinds.batch import policies, selector
from jobsvc.specs.names import MAX_NAME, NAME, check_host_names
from jobsvc.specs.report import Report, show
from jobsvc.specs.schemas import (
    BOOLEAN,
    LABEL_PATTERN,
    POD_TEMPLATE,
    TEXT,
    choice,
    integer,
    kubernetes,
    record,
)
from jobsvc.specs.target import Resource, Target

RESOURCE = Resource("batch/v1", "Job", "jobs")
CONTROLLER = "kubernetes.io/job-controller"
TEMPLATE = SPEC / "template"
RESTART_POLICY = TEMPLATE / "spec" / "restartPolicy"

# The API server's limits, which keep the lists of indexes in a Job's status small.
MANY_COMPLETIONS = 100_000
MAX_OF_MANY = 10_000

SCHEMA = record(
    {
        "activeDeadlineSeconds": integer(1),
        "backoffLimit": integer(),
        "backoffLimitPerIndex": integer(),
        "completionMode": choice("NonIndexed", "Indexed"),
        "completions": integer(1),
        "managedBy": TEXT,
        "manualSelector": BOOLEAN,
        "maxFailedIndexes": integer(),
        # Kubernetes takes 0 for a pause, but here nothing could raise it later.
        "parallelism": integer(1) | {"description": "a whole number from 1; to hold the job, set suspend"},
        "podFailurePolicy": policies.FAILURE_POLICY_SCHEMA,
        "podReplacementPolicy": choice("Failed", "TerminatingOrFailed"),
        "scheduling": kubernetes("JobSchedulingConfiguration"),
        "selector": kubernetes("LabelSelector"),
        "successPolicy": policies.SUCCESS_POLICY_SCHEMA,
        "suspend": BOOLEAN,
        "template": POD_TEMPLATE,
        "ttlSecondsAfterFinished": integer(),
    },
    required=["template"],
)


def is_indexed(spec: Json) -> bool:
    return bool(spec["completionMode"] == "Indexed")


def pods_at_once(spec: Json) -> int:
    parallelism: int = spec["parallelism"]
    return min(parallelism, int(spec.get("completions", parallelism)))


def wants_service(manifest: Json) -> bool:
    """A subdomain resolves only through a headless Service of that name, which a tenant cannot create."""
    return bool(manifest["spec"]["template"]["spec"].get("subdomain") == manifest["metadata"]["name"])


def default(manifest: Json, target: Target, report: Report) -> None:
    spec = manifest["spec"]
    selector.leave_to_kubernetes(manifest, report)
    if "parallelism" not in spec:
        report.default(spec, SPEC / "completions", 1)
    report.default(spec, SPEC / "parallelism", 1)
    report.default(spec, SPEC / "completionMode", "NonIndexed")
    if "backoffLimitPerIndex" not in spec:
        report.default(spec, SPEC / "backoffLimit", target.default_backoff_limit)
    policies.default_failure_policy(spec, report)


def validate(manifest: Json, report: Report) -> None:
    spec = manifest["spec"]
    _check_restart_policy(spec, report)
    check_managed_by(spec, SPEC, CONTROLLER, report)
    if "scheduling" in spec:
        message = "is not supported: the service forms the gang, with the cluster's gang scheduler; remove it"
        report.error(SPEC / "scheduling", "unsupported", message)
    if is_indexed(spec):
        _check_indexed(manifest["metadata"]["name"], spec, report)
    elif report.intact(SPEC / "completionMode"):
        for key in ("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"):
            if key in spec:
                report.error(SPEC / key, "conflict", "needs completionMode: Indexed")
    if wants_service(manifest):
        check_host_names(manifest["metadata"]["name"], "", report)
    policies.check_failure_policy(spec, report)


def _check_restart_policy(spec: Json, report: Report) -> None:
    policy = spec["template"]["spec"].get("restartPolicy")
    if policy is None:
        report.error(RESTART_POLICY, "required", "is required in a Job: Never or OnFailure")
    elif policy == "Always":
        report.error(
            RESTART_POLICY, "invalid_value", "must be Never or OnFailure, or the Job could never end"
        )
    elif policy == "OnFailure" and "podFailurePolicy" in spec:
        report.error(RESTART_POLICY, "conflict", "must be Never when there is a podFailurePolicy")


def _check_indexed(name: str, spec: Json, report: Report) -> None:
    if "completions" not in spec:
        message = "is required when completionMode is Indexed: the number of indexes"
        report.error(SPEC / "completions", "required", message)
        return
    completions = spec["completions"]
    last_host = f"{name}-{completions - 1}"
    if len(last_host) > MAX_NAME or not re.fullmatch(LABEL_PATTERN, last_host):
        message = (
            f"becomes part of host names such as {show(last_host)}, which must be up to {MAX_NAME} "
            "lower-case letters, digits and '-'"
        )
        report.error(NAME, "invalid_name", message)
    if report.intact(SPEC / "completions", SPEC / "parallelism"):
        _check_failed_indexes(spec, report)
        policies.check_success_policy(spec, report)


def _check_failed_indexes(spec: Json, report: Report) -> None:
    path, completions = SPEC / "maxFailedIndexes", spec["completions"]
    if "backoffLimitPerIndex" not in spec:
        if "maxFailedIndexes" in spec:
            report.error(SPEC / "backoffLimitPerIndex", "required", "is required by maxFailedIndexes")
    elif spec.get("maxFailedIndexes", 0) > completions:
        report.error(path, "too_large", f"must be at most completions, {completions}")
    elif completions > MANY_COMPLETIONS and spec.get("maxFailedIndexes", MANY_COMPLETIONS) > MAX_OF_MANY:
        message = f"must be given, and at most {MAX_OF_MANY}, when completions is above {MANY_COMPLETIONS}"
        report.error(path, "too_large", message)
