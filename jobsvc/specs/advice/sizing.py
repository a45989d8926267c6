"""Amounts that are legal but not what was meant, and GPUs that will sit idle."""

import re

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import command_line, entries, main_container
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus, pod_requests

MIB = 1024 * 1024
DEFAULT_SHARED_MEMORY = 64 * MIB
IDLES = re.compile(r"\bsleep (inf|infinity|[0-9]+d|[0-9]{6,})\b|\btail -f /dev/null")
_USES_TORCH = re.compile("torch|deepspeed|accelerate launch")
_WANTS_NCCL = re.compile(r"backend[= ]nccl\b")


def advise_on_units(container: Json, path: FieldPath, report: Report) -> None:
    for side in ("requests", "limits"):
        amounts, at = container.get("resources", {}).get(side, {}), path / "resources" / side
        for name in ("memory", "ephemeral-storage"):
            if 0 < (size := parse_quantity(amounts.get(name, 0))) < MIB:
                report.warn(
                    at / name, "suspicious_amount", f"is only {size:f} bytes; add a unit such as Mi or Gi"
                )
        cpus = parse_quantity(amounts.get("cpu", 0))
        if cpus > 999:
            report.warn(at / "cpu", "suspicious_amount", f"is {cpus:f} whole CPUs; for thousandths, write m")
        elif side == "limits" and 0 < cpus * 1000 < 10:
            report.warn(
                at / "cpu", "suspicious_amount", f"is only {cpus:f} of a CPU, as m means a thousandth"
            )


def advise_on_shared_memory(role: Role, report: Report) -> None:
    path, container = main_container(role)
    spec = role.template["spec"]
    # A launcher only names the training command, which runs elsewhere.
    runs_torch = _USES_TORCH.search(command_line(container)) and not role.starts_after
    if not runs_torch and not container_gpus(container):
        return
    mounts = {mount["mountPath"].rstrip("/"): mount["name"] for mount in container.get("volumeMounts", ())}
    if "/dev/shm" not in mounts:
        if not spec.get("hostIPC"):
            message = (
                "nothing is mounted at /dev/shm, and its default 64 MiB is too little for data loaders "
                "and NCCL; mount an emptyDir with medium: Memory there"
            )
            report.warn(path / "volumeMounts", "shared_memory", message)
        return
    for at, volume in entries(spec, "volumes", role.path / "spec"):
        if volume["name"] == mounts["/dev/shm"] and "emptyDir" in volume:
            _advise_on_shared_volume(volume["emptyDir"], container, at / "emptyDir", report)


def _advise_on_shared_volume(source: Json, container: Json, path: FieldPath, report: Report) -> None:
    size = parse_quantity(source.get("sizeLimit", 0))
    limit = container.get("resources", {}).get("limits", {}).get("memory")
    if "medium" not in source:
        report.warn(path / "medium", "shared_memory", "is not set, so /dev/shm is on disk; set it to Memory")
    elif 0 < size <= DEFAULT_SHARED_MEMORY:
        message = "gives /dev/shm no more than its default 64 MiB; data loaders often need 1Gi or more"
        report.warn(path / "sizeLimit", "shared_memory", message)
    elif limit and size > parse_quantity(limit):
        message = (
            f"is above the memory limit of {limit}, which /dev/shm counts towards; raise that, or lower this"
        )
        report.warn(path / "sizeLimit", "shared_memory", message)


def advise_on_gpus(role: Role, plan: Plan, report: Report) -> None:
    path, container = main_container(role)
    spec, command = role.template["spec"], command_line(container)
    if not container_gpus(container):
        _advise_without_gpus(role, plan, report)
        return
    requests = pod_requests(spec)
    if missing := [name for name in ("cpu", "memory") if name not in requests]:
        message = (
            f"has GPUs but no {' or '.join(missing)} request, so a busy node starves or evicts it first; "
            "add one"
        )
        report.warn(path / "resources" / "requests" / missing[0], "no_requests", message)
    if (
        IDLES.search(command)
        and not role.serves_others
        and plan.run.deadline_seconds is None
        and len(plan.roles) == 1
    ):
        message = "never ends, so it holds its GPUs until someone cancels the job; set a deadline"
        report.warn(path / "command", "idle_gpus", message)
    name = container["image"].rpartition("/")[2]
    if (
        sum(each.replicas for each in plan.roles) > 1
        and "@" not in name
        and name.partition(":")[2] in ("", "latest")
    ):
        message = (
            "has no fixed tag, so pods that start at different times may run different code; pin a version"
        )
        report.warn(path / "image", "moving_tag", message)


def _advise_without_gpus(role: Role, plan: Plan, report: Report) -> None:
    path, container = main_container(role)
    spec = role.template["spec"]
    if any(map(container_gpus, spec["containers"])) or spec.get("resourceClaims"):
        return
    for at, init in entries(spec, "initContainers", role.path / "spec"):
        if container_gpus(init):
            message = (
                "holds GPUs for the pod's whole life, though no main container can use them; move them there"
            )
            report.warn(at / "resources", "idle_gpus", message)
    devices = (name for each in plan.roles for name in pod_requests(each.template["spec"]) if "/" in name)
    if _WANTS_NCCL.search(command_line(container)) and not any(devices):
        message = "has no GPU, which the nccl backend needs; add nvidia.com/gpu, or use gloo"
        report.warn(path / "resources" / "limits", "no_gpu", message)
