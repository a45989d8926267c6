"""What the admission of Kubernetes, Kueue or Volcano refuses, where that depends on the cluster."""

import re

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.gang.keys import KUEUE, VOLCANO_QUEUE, YUNIKORN_QUEUE
from jobsvc.specs.metadata import KUEUE_QUEUE_LABEL, METADATA
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.report import Report

_TOPOLOGIES = tuple(f"{KUEUE}podset-{how}-topology" for how in ("required", "preferred", "unconstrained"))
_SLICE = (f"{KUEUE}podset-slice-required-topology", f"{KUEUE}podset-slice-size")
_BUDGETS = ("volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable")
_NODE_LABEL = (r"([-a-z0-9.]+/)?\w[-\w.]*", "the key of a node label, such as kubernetes.io/hostname")
_POSITIVE = ("[1-9][0-9]{0,8}", "a whole number from 1")
_VALUES = {
    f"{KUEUE}max-exec-time-seconds": _POSITIVE,
    f"{KUEUE}priority-class": ("[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "a name in lower case"),
    **dict.fromkeys((*_TOPOLOGIES[:2], _SLICE[0]), _NODE_LABEL),
    _TOPOLOGIES[2]: ("(?i)true|false", '"true" or "false"'),
    _SLICE[1]: _POSITIVE,
    **dict.fromkeys(_BUDGETS, ("[1-9][0-9]{0,8}|[1-9][0-9]?%", "a whole number from 1, or from 1% to 99%")),
}
_LABELS_ONLY = (f"{KUEUE}max-exec-time-seconds", f"{KUEUE}priority-class")
_ROOT_QUEUE = "root is no leaf queue, so the scheduler refuses jobs in it; name a queue below it"


def advise_on_admission(plan: Plan, report: Report) -> None:
    _advise_on_keys(plan.metadata, METADATA, report)
    for key in plan.metadata.get("annotations", {}).keys() & {*_TOPOLOGIES, *_SLICE}:
        message = "is read by Kueue only among the annotations of a pod template; move it there"
        report.warn(METADATA / "annotations" / key, "no_effect", message)
    is_kueue = KUEUE_QUEUE_LABEL in plan.metadata.get("labels", ()) or plan.target.gang_scheduler == "kueue"
    if plan.gang.queue == "root" and plan.gang.fields.queue and not is_kueue:
        report.warn(plan.gang.fields.queue, "admission", _ROOT_QUEUE)
    for role in plan.roles:
        if "metadata" in role.template:
            _advise_on_keys(role.template["metadata"], role.path / "metadata", report)
            _advise_on_pairs(role, report)
        _advise_on_filled_fields(role.template["spec"], role.path / "spec", report)


def _advise_on_keys(metadata: Json, path: FieldPath, report: Report) -> None:
    for section in ("labels", "annotations"):
        for key, value in metadata.get(section, {}).items():
            at = path / section / key
            if key in _LABELS_ONLY and section == "annotations":
                report.warn(at, "no_effect", "is read by Kueue only as a label; move it there")
            elif key in _TOPOLOGIES and section == "labels":
                report.warn(at, "no_effect", "is read by Kueue only as a pod's annotation; move it there")
            elif key in _VALUES and not re.fullmatch(_VALUES[key][0], value[:400]):
                report.warn(at, "admission", f"must be {_VALUES[key][1]}, or the scheduler refuses the job")
            elif key in (VOLCANO_QUEUE, YUNIKORN_QUEUE) and value == "root":
                report.warn(at, "admission", _ROOT_QUEUE)


def _advise_on_pairs(role: Role, report: Report) -> None:
    annotations, path = (
        role.template["metadata"].get("annotations", {}),
        role.path / "metadata" / "annotations",
    )
    for keys in (_TOPOLOGIES, _BUDGETS):
        if len(given := [key for key in keys if key in annotations]) > 1:
            report.warn(
                path / given[1], "admission", f"is refused by the scheduler beside {given[0]}; keep one"
            )
    for key, other in (_SLICE, _SLICE[::-1]):
        if key in annotations and other not in annotations:
            report.warn(path / key, "admission", f"is refused by Kueue without {other}; add that")
    size = annotations.get(_SLICE[1], "")
    if re.fullmatch(_POSITIVE[0], size) and int(size) > role.most_replicas:
        message = f"is refused by Kueue, as it is above the role's {role.most_replicas} pod(s)"
        report.warn(path / _SLICE[1], "admission", message)


def _advise_on_filled_fields(spec: Json, path: FieldPath, report: Report) -> None:
    """Kubernetes fills these in from a class, and refuses a pod that has other values."""
    if "priorityClassName" not in spec:
        for key, usual in (("priority", 0), ("preemptionPolicy", "PreemptLowerPriority")):
            if spec.get(key, usual) != usual:
                message = (
                    "comes from a PriorityClass, and a pod that differs is refused; use priorityClassName"
                )
                report.warn(path / key, "admission", message)
    if spec.get("overhead") and "runtimeClassName" not in spec:
        message = "comes from a RuntimeClass, and a pod that sets it without one is refused; remove it"
        report.warn(path / "overhead", "admission", message)
