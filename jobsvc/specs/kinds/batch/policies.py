"""A Job's podFailurePolicy and successPolicy."""

import re

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.metadata import check_key
from jobsvc.specs.pods import all_containers, entries
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.schemas import INT32_MAX, TEXT, choice, integer, list_of, record

FAILURE_POLICY = SPEC / "podFailurePolicy"
SUCCESS_POLICY = SPEC / "successPolicy"

# The sizes are the API server's limits.
_EXIT_CODES = record(
    {
        "containerName": TEXT,
        "operator": choice("In", "NotIn"),
        "values": list_of(integer(-INT32_MAX), at_least=1) | {"maxItems": 255},
    },
    required=["operator", "values"],
)
_CONDITION = record({"status": choice("True", "False", "Unknown"), "type": TEXT}, required=["type"])
_FAILURE_RULE = record(
    {
        "action": choice("FailJob", "FailIndex", "Ignore", "Count"),
        "onExitCodes": _EXIT_CODES,
        "onPodConditions": list_of(_CONDITION) | {"maxItems": 20},
    },
    required=["action"],
)
_SUCCESS_RULE = record({"succeededCount": integer(), "succeededIndexes": TEXT | {"maxLength": 64 * 1024}})
FAILURE_POLICY_SCHEMA = record({"rules": list_of(_FAILURE_RULE) | {"maxItems": 20}}, required=["rules"])
SUCCESS_POLICY_SCHEMA = record(
    {"rules": list_of(_SUCCESS_RULE, at_least=1) | {"maxItems": 20}}, required=["rules"]
)


def failure_rules(spec: Json) -> list[tuple[FieldPath, Json]]:
    return list(entries(spec.get("podFailurePolicy", {}), "rules", FAILURE_POLICY))


def default_failure_policy(spec: Json, report: Report) -> None:
    for path, rule in failure_rules(spec):
        codes = rule.get("onExitCodes")
        if codes and codes["values"] != (in_order := sorted(set(codes["values"]))):
            codes["values"] = in_order
            report.change(path / "onExitCodes" / "values", "sorted", "sorted, with each code once")
        for condition_path, condition in entries(rule, "onPodConditions", path):
            report.default(condition, condition_path / "status", "True")


def check_failure_policy(spec: Json, report: Report) -> None:
    if "podFailurePolicy" in spec and spec.get("podReplacementPolicy", "Failed") != "Failed":
        report.error(
            SPEC / "podReplacementPolicy", "conflict", "must be Failed when there is a podFailurePolicy"
        )
    for path, rule in failure_rules(spec):
        per_index = "backoffLimitPerIndex" in spec or not report.intact(SPEC / "backoffLimitPerIndex")
        if rule["action"] == "FailIndex" and not per_index:
            report.error(path / "action", "conflict", "can be FailIndex only with spec.backoffLimitPerIndex")
        if ("onExitCodes" in rule) == bool(rule.get("onPodConditions")) and report.intact(path):
            report.error(path, "conflict", "needs exactly one of onExitCodes and onPodConditions")
        if "onExitCodes" in rule:
            _check_exit_codes(rule["onExitCodes"], spec["template"]["spec"], path / "onExitCodes", report)
        for condition_path, condition in entries(rule, "onPodConditions", path):
            check_key(condition["type"], condition_path / "type", report)


def _check_exit_codes(codes: Json, pod: Json, path: FieldPath, report: Report) -> None:
    if codes["operator"] == "In" and 0 in codes["values"] and report.intact(path):
        report.error(path / "values", "invalid_value", "cannot list 0 with In, as 0 is not a failure")
    pod_path = SPEC / "template" / "spec"
    names = {at / "name": container["name"] for at, container in all_containers(pod, pod_path)}
    name = codes.get("containerName")
    if name is not None and name not in names.values() and report.intact(*names or [pod_path]):
        message = f"no container is named {show(name)}{did_you_mean(name, names.values())}"
        report.error(path / "containerName", "unknown_reference", message)


def check_success_policy(spec: Json, report: Report) -> None:
    for path, rule in entries(spec.get("successPolicy", {}), "rules", SUCCESS_POLICY):
        if not rule and report.intact(path):
            report.error(path, "required", "needs succeededIndexes, succeededCount or both")
        indexes = spec["completions"]
        if rule.get("succeededIndexes"):
            indexes = _count_indexes(rule["succeededIndexes"], spec["completions"])
        if indexes is None:
            message = f"must list indexes from 0 to {spec['completions'] - 1} in rising order, such as 0,2-4"
            report.error(path / "succeededIndexes", "invalid_value", message)
        elif rule.get("succeededCount", 0) > indexes:
            message = f"must be at most the {indexes} indexes that can count"
            report.error(path / "succeededCount", "too_large", message)


def _count_indexes(text: str, completions: int) -> int | None:
    count, previous = 0, -1
    for interval in text.split(","):
        match = re.fullmatch("([0-9]{1,10})(?:-([0-9]{1,10}))?", interval)
        if not match:
            return None
        first, last = int(match[1]), int(match[2] or match[1])
        if not previous < first <= last < completions or (match[2] and first == last):
            return None
        count, previous = count + last - first + 1, last
    return count
