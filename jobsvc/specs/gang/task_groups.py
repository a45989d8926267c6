"""Reading YuniKorn's task groups and parameters. YuniKorn drops a faulty one in silence, so we refuse it."""

import json
import re
from dataclasses import dataclass
from typing import Any, NoReturn

from jobsvc.specs.findings import FieldPath, InvalidJobError, Json
from jobsvc.specs.gang.keys import statements_in
from jobsvc.specs.metadata import check_key, check_metadata
from jobsvc.specs.pods.placement import check_placement
from jobsvc.specs.pods.resource_rules import check_amounts
from jobsvc.specs.reading import storable_copy
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.schemas import (
    DNS_LABEL,
    LABEL_VALUE,
    MAX_PODS,
    QUANTITY,
    TEXT,
    integer,
    kubernetes,
    list_of,
    map_of,
    record,
)
from jobsvc.specs.shape import Shape

TIMEOUT = "placeholderTimeoutInSeconds"
STYLE = "gangSchedulingStyle"
STYLES = ("Soft", "Hard")
# What a placeholder needs in order to land where its pod can run.
PLACEMENT = ("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints")

GROUP_FIELDS = {
    # It becomes part of the placeholders' names.
    "name": DNS_LABEL,
    "minMember": integer(1, MAX_PODS),
    "minResource": map_of(QUANTITY) | {"description": "what one pod requests, such as cpu and memory"},
    "labels": map_of(LABEL_VALUE),
    "annotations": map_of(TEXT),
    "nodeSelector": map_of(LABEL_VALUE),
    "tolerations": list_of(kubernetes("Toleration")),
    "affinity": kubernetes("Affinity"),
    "topologySpreadConstraints": list_of(kubernetes("TopologySpreadConstraint")),
}
_REQUIRED = ("name", "minMember", "minResource")
_GROUP = Shape(record(GROUP_FIELDS, required=_REQUIRED))
FIELD_BY_LOWER_CASE = {name.lower(): name for name in GROUP_FIELDS}
_EXAMPLE = '[{"name": "workers", "minMember": 2, "minResource": {"cpu": "1"}}]'


@dataclass(frozen=True)
class Parameters:
    timeout_seconds: int | None = None
    style: str | None = None

    def __str__(self) -> str:
        given = {TIMEOUT: self.timeout_seconds, STYLE: self.style}
        return " ".join(f"{key}={value}" for key, value in given.items() if value)


def read_parameters(text: str, path: FieldPath, report: Report) -> Parameters:
    values: dict[str, str] = {}
    for word in text.split():
        key, _, value = word.partition("=")
        if fault := _parameter_fault(word, key, value) or (key in values and f"gives {key} twice; keep one"):
            report.error(path, "invalid_parameter", fault)
            return Parameters()
        values[key] = value
    return Parameters(int(values[TIMEOUT]) if TIMEOUT in values else None, values.get(STYLE))


def _parameter_fault(word: str, key: str, value: str) -> str | None:
    if word.count("=") != 1:
        return (
            f"YuniKorn skips {show(word)}, as each parameter needs exactly one equals sign and spaces only "
            f"between parameters; write {TIMEOUT}=60 {STYLE}=Hard"
        )
    if key not in (TIMEOUT, STYLE):
        hint = did_you_mean(key, (TIMEOUT, STYLE)) or f"; the parameters are {TIMEOUT} and {STYLE}"
        return f"YuniKorn ignores {show(key)}{hint}"
    if key == STYLE and value not in STYLES:
        return f"{STYLE} must be Soft or Hard, with a capital; YuniKorn takes {show(value)} for Soft"
    if key == TIMEOUT and not re.fullmatch("[1-9][0-9]{0,8}", value):
        return f"{TIMEOUT} must be a whole number from 1; YuniKorn takes {show(value)} for 900"
    return None


def read_task_groups(text: str, path: FieldPath, report: Report) -> list[Json]:
    """In their proper spelling, without empty fields."""
    groups = _parse(text, path, report)
    names = set()
    for index, group in enumerate(groups):
        at = path / index
        _fold_keys(group)
        _GROUP.conform(group, report, at)
        if group["name"] in names:
            report.error(
                at / "name", "duplicate", f"{show(group['name'])} is used twice; each must be different"
            )
        names.add(group["name"])
        _check_placeholder(group, at, report)
    return [{key: value for key, value in group.items() if value or key in _REQUIRED} for group in groups]


def _parse(text: str, path: FieldPath, report: Report) -> list[Json]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a number")

    try:
        groups: Any = storable_copy(json.loads(text, parse_constant=refuse))
    except (ValueError, RecursionError, InvalidJobError) as error:
        problem = f"is not valid JSON ({str(error).lstrip(': ')[:200]})"
    else:
        if isinstance(groups, list) and groups and all(isinstance(group, dict) for group in groups):
            return groups
        problem = "is not a list of at least one group"
    report.error(
        path, "invalid_value", f"{problem}, so YuniKorn would form no gang; write it like {_EXAMPLE}"
    )
    report.mark_broken(path)
    return []


def _fold_keys(group: Json) -> None:
    """YuniKorn ignores their case."""
    for written in list(group):
        proper = FIELD_BY_LOWER_CASE.get(written.lower())
        if proper and proper not in group:
            group[proper] = group.pop(written)


def _check_placeholder(group: Json, path: FieldPath, report: Report) -> None:
    """If one placeholder pod cannot be created, YuniKorn gives up on the gang."""
    check_amounts(group["minResource"], path / "minResource", report)
    check_placement(group, path, report)
    check_metadata(group, path, report, exported=False)
    for key in group.get("nodeSelector", ()):
        check_key(key, path / "nodeSelector" / key, report)
    for statement in statements_in(group, path):
        report.error(
            statement.path, "reserved", "is not allowed on placeholders, which follow the job; remove it"
        )
