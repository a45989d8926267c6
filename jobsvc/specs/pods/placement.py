"""Rules for tolerations, affinity and spreading."""

import re
from typing import Any

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.metadata import check_key
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report


def check_placement(spec: Json, path: FieldPath, report: Report) -> None:
    """`spec` is a pod's, or anything else that has these fields."""
    for toleration_path, toleration in entries(spec, "tolerations", path):
        if report.intact(toleration_path):
            _check_toleration(toleration, toleration_path, report)
    for key in ("affinity", "topologySpreadConstraints"):
        if key in spec:
            _check_selectors(spec[key], path / key, report)


def _check_toleration(toleration: Json, path: FieldPath, report: Report) -> None:
    exists = toleration.get("operator") == "Exists"
    if toleration.get("key"):
        check_key(toleration["key"], path / "key", report)
    elif not exists:
        report.error(path / "operator", "invalid_value", "must be Exists when there is no key")
    if exists and toleration.get("value"):
        report.error(path / "value", "conflict", "must be left out when the operator is Exists; or use Equal")
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        report.error(path / "effect", "invalid_value", "must be NoExecute when tolerationSeconds is given")


def _check_selectors(value: Any, path: FieldPath, report: Report) -> None:
    """Selectors of nodes, pods and namespaces sit at many depths, and share their rules."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            _check_selectors(item, path / index, report)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "matchLabels":
                for label in item:
                    check_key(label, path / key / label, report)
            elif key == "matchExpressions":
                for expression_path, expression in entries(value, key, path):
                    _check_expression(expression, expression_path, report)
            else:
                _check_selectors(item, path / key, report)


def _check_expression(expression: Json, path: FieldPath, report: Report) -> None:
    check_key(expression["key"], path / "key", report)
    operator, values = expression["operator"], expression.get("values", [])
    if not report.intact(path):
        return
    if operator in ("In", "NotIn") and not values:
        report.error(path / "values", "required", f"needs at least one value when the operator is {operator}")
    elif operator in ("Exists", "DoesNotExist") and values:
        report.error(path / "values", "conflict", f"must be left out when the operator is {operator}")
    elif operator in ("Gt", "Lt") and not (len(values) == 1 and re.fullmatch("-?[0-9]+", values[0])):
        report.error(
            path / "values", "invalid_value", f"must be one whole number when the operator is {operator}"
        )
