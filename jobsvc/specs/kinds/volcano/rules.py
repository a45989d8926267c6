"""What Volcano's webhook refuses, and what it lets through to stay Pending for ever."""

import re
from graphlib import CycleError, TopologicalSorter

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano.defaults import BACKOFF_ANNOTATION
from jobsvc.specs.kinds.volcano.plugin_rules import check_plugins
from jobsvc.specs.kinds.volcano.policies import check_policies, policy_owners
from jobsvc.specs.kinds.volcano.schema import TASKS
from jobsvc.specs.kinds.volcano.support import backend_for
from jobsvc.specs.kinds.volcano.tasks import awaited, created_at_once, task_minimums_count, tasks_of, total
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.names import MAX_NAME, NAME, check_host_names
from jobsvc.specs.pods import all_containers, entries
from jobsvc.specs.pods.rules import check_one_of, check_unique
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.resources import container_requests
from jobsvc.specs.target import Backend, Target


def validate(manifest: Json, target: Target, report: Report) -> None:
    spec = manifest["spec"]
    check_unique(tasks_of(spec), "name", report)
    for path, task in tasks_of(spec):
        if task["minAvailable"] > task["replicas"] and report.intact(path / "replicas"):
            message = f"must be at most the task's {task['replicas']} replicas, not {task['minAvailable']}"
            report.error(path / "minAvailable", "too_large", message)
            report.mark_broken(path / "minAvailable")
        _check_numa(task, path, report)
        _check_partitions(task, path, report)
    for path, owner in policy_owners(spec):
        check_policies(owner, path, report)
    _check_dependencies(spec, report)
    _check_counts(spec, report)
    _check_name(manifest, target, report)
    _check_volumes(spec, report)
    _check_topology(spec, SPEC, report)
    check_plugins(manifest, report)
    if spec["queue"] == "root":
        report.error(SPEC / "queue", "invalid_value", "cannot be root; name a queue that has no child queues")
    limit = manifest["metadata"].get("annotations", {}).get(BACKOFF_ANNOTATION, "0")
    if not re.fullmatch("[0-9]{1,10}", limit):
        message = f'must be a whole number in quotes, such as "6", not {show(limit)}'
        report.error(ANNOTATIONS / BACKOFF_ANNOTATION, "invalid_value", message)


def _each(spec: Json, *keys: str) -> list[FieldPath]:
    return [path / key for path, _ in tasks_of(spec) for key in keys]


def _check_counts(spec: Json, report: Report) -> None:
    if not spec["tasks"] or not report.intact(*_each(spec, "replicas")):
        return
    pods = total(spec["tasks"])
    if not pods:
        message = "must be at least 1 in some task, or the job has no pods; unset, it means 0"
        report.error(TASKS / 0 / "replicas", "too_small", message)
        return
    if spec.get("minSuccess", 0) > pods:
        message = f"must be at most the job's {pods} pods, or the job can never succeed"
        report.error(SPEC / "minSuccess", "too_large", message)
    if not report.intact(*_each(spec, "minAvailable")):
        return
    if spec["minAvailable"] > pods:
        message = f"must be at most the job's {pods} pods, or the gang can never be complete"
        report.error(SPEC / "minAvailable", "too_large", message)
    elif report.intact(*_each(spec, "name", "dependsOn")):
        _check_gang_can_form(spec, report)


def _check_gang_can_form(spec: Json, report: Report) -> None:
    """Pods that wait for the gang to run cannot be among those that it needs."""
    later = [task for task in spec["tasks"] if task["replicas"] and awaited(spec, task)]
    most = total(created_at_once(spec))
    needs_later = task_minimums_count(spec) and total(later, "minAvailable")
    if spec["minAvailable"] > most or needs_later:
        if total(later, "minAvailable"):
            most = min(most, total(spec["tasks"], "minAvailable") - 1)
        message = (
            f"must be set to at most {most}: at {spec['minAvailable']} the gang needs pods of "
            f"{', '.join(task['name'] for task in later)}, which dependsOn holds back until the gang runs"
        )
        report.error(SPEC / "minAvailable", "gang_never_forms", message)


def _check_dependencies(spec: Json, report: Report) -> None:
    graph = {task["name"]: task.get("dependsOn", {}).get("name", []) for task in spec["tasks"]}
    if not report.intact(*_each(spec, "name")):
        return
    for path, task in tasks_of(spec):
        for index, name in enumerate(task.get("dependsOn", {}).get("name", ())):
            if name not in graph:
                at = path / "dependsOn" / "name" / index
                report.error(
                    at, "unknown_reference", f"no task is named {show(name)}{did_you_mean(name, graph)}"
                )
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        at = next(path for path, task in tasks_of(spec) if task["name"] in cycle) / "dependsOn"
        report.error(
            at, "cycle", f"makes tasks wait for each other ({' after '.join(cycle)}); remove one link"
        )
        report.mark_broken(at)


def _check_name(manifest: Json, target: Target, report: Report) -> None:
    """The webhook measures a task's position where the pod has its highest index."""
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    longest = ""
    for path, task in tasks_of(spec):
        suffix = f"-{task['name']}-{max(task['replicas'] - 1, 0)}"
        if len(suffix) >= MAX_NAME:
            message = (
                f"must be shorter: with the job's name and an index it has to fit in {MAX_NAME} characters"
            )
            report.error(path / "name", "invalid_name", message)
        else:
            longest = max(longest, suffix, key=len)
    if "svc" in spec.get("plugins", ()) or backend_for(spec, target) is Backend.PODS:
        check_host_names(name, longest, report)
    elif len(name) > (room := MAX_NAME - len(longest)):
        reason = f"so that the pod's name ending in {longest} fits in {MAX_NAME}"
        report.error(NAME, "invalid_name", f"must have at most {room} characters, not {len(name)}, {reason}")


def _check_volumes(spec: Json, report: Report) -> None:
    volumes = list(entries(spec, "volumes", SPEC))
    check_unique(volumes, "mountPath", report)
    for path, volume in volumes:
        check_one_of(volume, ("volumeClaimName", "volumeClaim"), path, report)
        claim, at = volume.get("volumeClaim"), path / "volumeClaim"
        if claim is None or not report.intact(at):
            continue
        if not claim.get("accessModes"):
            report.error(at / "accessModes", "required", "is required, such as [ReadWriteMany]")
        if "storage" not in claim.get("resources", {}).get("requests", ()):
            report.error(at / "resources" / "requests" / "storage", "required", "is required, such as 10Gi")


def _check_numa(task: Json, path: FieldPath, report: Report) -> None:
    if task.get("topologyPolicy", "none") == "none":
        return
    for at, container in all_containers(task["template"]["spec"], path / "template" / "spec"):
        cpus = container_requests(container).get("cpu", 0)
        if (cpus < 1 or cpus != int(cpus)) and report.intact(at / "resources"):
            message = f"must be a whole number from 1 when topologyPolicy is {task['topologyPolicy']}"
            report.error(at / "resources" / "requests" / "cpu", "invalid_value", message)


def _check_partitions(task: Json, path: FieldPath, report: Report) -> None:
    policy, at = task.get("partitionPolicy"), path / "partitionPolicy"
    if not policy or not report.intact(at, path / "replicas"):
        return
    _check_topology(policy, at, report)
    size, count, least = policy["partitionSize"], policy["totalPartitions"], policy.get("minPartitions")
    if task["replicas"] != count * size:
        message = f"must be totalPartitions times partitionSize, {count * size}, not {task['replicas']}"
        report.error(path / "replicas", "conflict", message)
    elif least and least > count:
        report.error(at / "minPartitions", "too_large", f"must be at most totalPartitions, {count}")
    elif least and task["minAvailable"] != least * size:
        message = f"must be minPartitions times partitionSize, {least * size}, or be left out"
        report.error(path / "minAvailable", "conflict", message)


def _check_topology(parent: Json, path: FieldPath, report: Report) -> None:
    topology = parent.get("networkTopology", {})
    if "highestTierAllowed" in topology and topology.get("highestTierName"):
        message = "cannot be given together with highestTierAllowed; keep one"
        report.error(path / "networkTopology" / "highestTierName", "conflict", message)
