"""Turns the fields of the early APIs into roles, slots and a run policy, and removes them."""

from typing import NamedTuple

from jobsvc.specs.accelerators import is_gpu
from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.kubeflow import RUN_POLICY
from jobsvc.specs.kinds.mpi.dialects import (
    FLAT_POLICY_KEYS,
    KUBEDL,
    LAUNCHER,
    SLOTS,
    SPECS,
    SPECS_KEY,
    WORKER,
    Dialect,
)
from jobsvc.specs.pods import all_containers, find_container
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report, show
from jobsvc.specs.resources import GPU
from jobsvc.specs.schemas import INT32_MAX, MAX_PODS
from jobsvc.specs.trees import clone, section

TEMPLATE = SPEC / "template"
_PER_NODE = {"gpus": "gpusPerNode", "processingUnits": "processingUnitsPerNode"}
_SIZING_KEYS = (*_PER_NODE, *_PER_NODE.values(), "processingResourceType", "replicas", "template")


class Size(NamedTuple):
    field: str  # The one that decided.
    workers: int
    units: int  # For each worker.
    resource: str


def convert_run_policy(spec: Json, dialect: Dialect, report: Report) -> None:
    for key in FLAT_POLICY_KEYS:
        if key not in spec:
            continue
        flat, policy = spec.pop(key), section(spec, "runPolicy")
        flat_wins = key not in policy or (key == "cleanPodPolicy" and dialect is KUBEDL)
        winner, loser = (SPEC / key, RUN_POLICY / key) if flat_wins else (RUN_POLICY / key, SPEC / key)
        if policy.get(key, flat) != flat:
            report.warn(loser, "overridden", f"has no effect, as {winner} is set too; keep one")
        if flat_wins:
            policy[key] = flat
            report.change(RUN_POLICY / key, "converted", f"set to {show(flat)}, from {winner}")
            report.trace(RUN_POLICY / key, winner)
        else:
            report.change(loser, "dropped", f"removed in favour of {winner}")


def convert_sizing(spec: Json, report: Report) -> None:
    specs = spec.setdefault(SPECS_KEY, {})
    size = _read_size(spec, report)
    if size:
        _size_workers(spec, size, report)
    if "template" in spec:
        specs.setdefault(LAUNCHER, {})
    copied = [role for role, replica in specs.items() if "template" not in replica]
    for role in copied:
        _give_template(spec, role, report)
    if "template" in spec and not copied:
        report.warn(TEMPLATE, "ignored", "has no effect, as each role has its own template; remove it")
    if size and size.units:
        if size.field != "replicas":
            _give_units(spec, size, report, own_limit_wins=WORKER not in copied)
        if "slotsPerWorker" not in spec:
            spec["slotsPerWorker"] = size.units
            report.change(SLOTS, "converted", f"set to {size.units}, each worker's {size.resource}")
    for key in _SIZING_KEYS:
        if spec.pop(key, None) is not None:
            report.change(SPEC / key, "dropped", f"removed, now that {SPECS_KEY} describes the pods")


def _read_size(spec: Json, report: Report) -> Size | None:
    totals = [key for key in _PER_NODE if key in spec]
    for total, per_node in _PER_NODE.items():
        if per_node in spec and total not in spec and report.intact(SPEC / total):
            report.warn(SPEC / per_node, "ignored", f"has no effect without {total}; add that, or remove it")
    if "gpus" in spec:
        message = (
            "is deprecated; write processingUnits and processingUnitsPerNode, or a Launcher and a Worker"
        )
        report.warn(SPEC / "gpus", "deprecated", message)
    if len(totals) > 1:
        message = "cannot be given together with processingUnits; keep that one, as gpus is deprecated"
        report.error(SPEC / "gpus", "conflict", message)
        return None
    resource = _read_resource(spec, report)
    if totals:
        if "replicas" in spec:
            report.warn(SPEC / "replicas", "ignored", f"has no effect, as {totals[0]} is given; keep one")
        return _divide(spec, totals[0], resource, report)
    if not spec.get("replicas"):
        return None
    limit = _limits(spec, spec.get("template") or spec[SPECS_KEY].get(WORKER, {}).get("template")).get(
        resource
    )
    return Size("replicas", spec["replicas"], min(int(parse_quantity(limit or 0)), INT32_MAX), resource)


def _limits(spec: Json, template: Json | None) -> Json:
    if not template or not template["spec"]["containers"]:
        return {}
    _, container = find_container(template, spec.get("mainContainer", ""))
    return dict(container.get("resources", {}).get("limits", {}))


def _read_resource(spec: Json, report: Report) -> str:
    resource, path = str(spec.get("processingResourceType", GPU)), SPEC / "processingResourceType"
    if resource == "cpu" or "/" in resource:
        return resource
    if resource.lower() == "gpu":
        report.warn(path, "overridden", f"{resource} is no resource's name; {GPU} is used")
    else:
        message = f"must be cpu or a device's resource name such as {GPU}, not {show(resource)}"
        report.error(path, "invalid_value", message)
    return GPU


def _divide(spec: Json, field: str, resource: str, report: Report) -> Size | None:
    total, per_node_field = spec[field], _PER_NODE[field]
    per_node = spec.get(per_node_field, 1)
    if not report.intact(SPEC / per_node_field):
        return None
    if not total:
        report.warn(SPEC / field, "no_units", f"is 0, which makes one worker with no {resource}; raise it")
    if total < per_node:
        return Size(field, 1, total, resource)
    workers, left_over = divmod(total, per_node)
    if left_over:
        message = (
            f"must be a multiple of {per_node_field}, {per_node}, or less than it; {total} leaves "
            f"{left_over} over, so use {total - left_over} or {total - left_over + per_node}"
        )
        report.error(SPEC / field, "not_a_multiple", message)
    elif workers >= MAX_PODS:
        message = f"makes {workers} workers, but a job has at most {MAX_PODS} pods; raise {per_node_field}"
        report.error(SPEC / field, "too_large", message)
    else:
        return Size(field, workers, per_node, resource)
    return None


def _size_workers(spec: Json, size: Size, report: Report) -> None:
    worker, path = section(spec, SPECS_KEY, WORKER), SPECS / WORKER
    if "replicas" in worker:
        if worker["replicas"] != size.workers:
            message = (
                f"would make {size.workers} workers, but {path / 'replicas'}, {worker['replicas']}, wins"
            )
            report.warn(SPEC / size.field, "overridden", message)
        return
    worker["replicas"] = size.workers
    report.change(path / "replicas", "converted", f"set to {size.workers}, from spec.{size.field}")
    if "template" in spec and worker.pop("template", spec["template"]) != spec["template"]:
        message = f"is replaced by {TEMPLATE}; to keep it, set replicas beside it"
        report.warn(path / "template", "overridden", message)


def _give_template(spec: Json, role: str, report: Report) -> None:
    replica, path = spec[SPECS_KEY][role], SPECS / role / "template"
    if "template" not in spec:
        if report.intact(path, TEMPLATE):
            report.error(TEMPLATE, "required", f"is required, unless {path} gives that role's pod")
            report.mark_broken(TEMPLATE)
        report.mark_broken(path)
        replica["template"] = {"spec": {"containers": []}}
        return
    template = replica["template"] = clone(spec["template"])
    report.trace(path, TEMPLATE)
    report.change(path, "converted", f"copied from {TEMPLATE}")
    if (restart := template["spec"].pop("restartPolicy", None)) in ("Never", "OnFailure"):
        report.default(replica, SPECS / role / "restartPolicy", restart)
    if not template["spec"]["containers"]:
        return
    index, container = find_container(template, spec.get("mainContainer", ""))
    at = path / "spec" / "containers" / index
    if role == WORKER:
        for key in ("command", "args"):
            if container.pop(key, None):
                report.change(at / key, "dropped", "removed, since only the launcher runs it")
    elif WORKER in spec[SPECS_KEY]:
        if container.pop("resources", None):
            report.change(at / "resources", "dropped", "removed, since they are the workers'")
        _remove_gpus(template["spec"], path / "spec", report)


def _remove_gpus(pod: Json, path: FieldPath, report: Report) -> None:
    for key in ("resourceClaims", "resources"):
        if pod.pop(key, None):
            report.change(path / key, "dropped", "removed, since they are the workers'")
    for at, container in all_containers(pod, path):
        resources = container.get("resources", {})
        resources.pop("claims", None)
        for side, amounts in resources.items():
            for name in list(filter(is_gpu, amounts)):
                del amounts[name]
                report.change(at / "resources" / side / name, "dropped", "removed: a launcher needs no GPU")


def _give_units(spec: Json, size: Size, report: Report, *, own_limit_wins: bool) -> None:
    template, path = spec[SPECS_KEY][WORKER]["template"], SPECS / WORKER / "template"
    if not template["spec"]["containers"]:
        return
    index, container = find_container(template, spec.get("mainContainer", ""))
    resources, name = section(container, "resources"), size.resource
    at = path / "spec" / "containers" / index / "resources"
    own = section(resources, "limits").get(name)
    if own is not None and parse_quantity(own) != size.units:
        if own_limit_wins:
            message = f"would give each worker {size.units} {name}, but the Worker's own limit, {own}, wins"
            report.warn(SPEC / size.field, "overridden", message)
            return
        message = f"{own} is replaced by {size.units}, each worker's share of spec.{size.field}; remove it"
        report.warn(at / "limits" / name, "overridden", message)
    resources["limits"][name] = size.units
    report.change(at / "limits" / name, "converted", f"set to {size.units}, from spec.{size.field}")
    request = parse_quantity(resources.get("requests", {}).get(name, size.units))
    # Only CPUs may be requested below their limit.
    if request > size.units or (request < size.units and name != "cpu"):
        resources["requests"][name] = size.units
        report.change(at / "requests" / name, "converted", f"set to {size.units}, to match the limit")
