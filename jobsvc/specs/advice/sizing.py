"""Amounts that are legal but not what was meant, and GPUs that will sit idle."""

import re

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import command_line, entries, main_container
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report
from jobsvc.specs.resources import GPU, container_gpus, pod_requests

MIB = 1024 * 1024
DEFAULT_SHARED_MEMORY = 64 * MIB
IDLES = re.compile(r"\bsleep (inf|infinity|[0-9]+d|[0-9]{6,})\b|\btail -f /dev/null")
_LOADER_WORKERS = re.compile(r"--(\w+[-_])?num[-_]workers[= ]+[1-9]")
_NO_LOADERS = re.compile("tensorflow|keras|jax|xgboost|lightgbm|rapids")
_RUNS_A_PROGRAM = re.compile(
    r"\.(py|sh)\b|python[0-9.]* (-u )?-m|mpirun|mpiexec|horovodrun|nccl"
    r"|_perf\b|train|vllm|torch|accelerate|deepspeed"
)
_TRAINS = re.compile(r"\b(torchrun|deepspeed|accelerate launch|torch\.distributed\.(run|launch))\b")
_MISSPELT_GPU = re.compile(r"(?i)(nvi[adi]{2,4}|amd)(\.\w+)?/gpus?|alpha\.kubernetes\.io/nvidia-gpu")
_WHOLE_GPUS = (GPU, "amd.com/gpu")
# More than nearly any one node has.
_TOO_MUCH = {"cpu": 499, "memory": 2**42} | dict.fromkeys(_WHOLE_GPUS, 16)
# Importing PyTorch alone takes about this much.
_LEAST_FOR_TRAINING = 200 * MIB
_WANTS_NCCL = re.compile(r"backend[= ]nccl\b")


def advise_on_units(container: Json, path: FieldPath, report: Report) -> None:
    for side in ("requests", "limits"):
        amounts, at = container.get("resources", {}).get(side, {}), path / "resources" / side
        for name in ("memory", "ephemeral-storage"):
            if 0 < (size := parse_quantity(amounts.get(name, 0))) < MIB:
                report.warn(
                    at / name, "suspicious_amount", f"is only {size:f} bytes; add a unit such as Mi or Gi"
                )
        for name, amount in amounts.items():
            if name in _TOO_MUCH and parse_quantity(amount) > _TOO_MUCH[name]:
                remedy = "for thousandths, write m" if name == "cpu" else "the amount is for each pod"
                message = f"{amount} is more than a node is likely to have, so the pod would wait; {remedy}"
                report.warn(at / name, "suspicious_amount", message)
            elif name not in _TOO_MUCH and _MISSPELT_GPU.fullmatch(name):
                meant = _WHOLE_GPUS[name.lower().startswith("amd")]
                message = f"is not what nodes call their GPUs, so the pod would wait; did you mean {meant}?"
                report.warn(at / name, "unknown_device", message)
        cpus = parse_quantity(amounts.get("cpu", 0))
        if side == "limits" and 0 < cpus * 1000 < 10:
            report.warn(
                at / "cpu", "suspicious_amount", f"is only {cpus:f} of a CPU, as m means a thousandth"
            )


def _only_launches(role: Role, plan: Plan) -> bool:
    """A launcher only names the training command, which runs in the pods that serve it."""
    return role is plan.roles[0] and any(other.serves_others for other in plan.roles[1:])


def _shares_memory(role: Role, plan: Plan) -> bool:
    """Whether there is a sign of NCCL or of a data loader's workers. A GPU alone is none."""
    _, container = main_container(role)
    gpus, lead = container_gpus(container), main_container(plan.roles[0])[1]
    command = command_line(lead if role.serves_others else container)
    if _only_launches(role, plan) and not gpus:
        return False
    if "workers" in command and _LOADER_WORKERS.search(command):
        return True
    # With no command, the image's own may do anything.
    if not gpus or (command and not _RUNS_A_PROGRAM.search(command)):
        return False
    clues = f"{container['name']} {container['image']} {command}"
    if gpus > 1 or (plan.pods_work_together and plan.replicas > 1):
        return bool(command) or "torch" in clues
    return bool(_TRAINS.search(command) or re.search("train|tun(e|ing)", command)) and not _NO_LOADERS.search(
        clues
    )


def advise_on_shared_memory(role: Role, plan: Plan, report: Report) -> None:
    path, container = main_container(role)
    spec = role.template["spec"]
    if not _shares_memory(role, plan):
        return
    mounts = {
        each["mountPath"].rstrip("/"): (at, each) for at, each in entries(container, "volumeMounts", path)
    }
    if "/dev/shm" not in mounts:
        if not spec.get("hostIPC"):
            message = (
                "nothing is mounted at /dev/shm, and its default 64 MiB is too little for data loaders "
                "and NCCL; mount an emptyDir with medium: Memory there"
            )
            report.warn(path / "volumeMounts", "shared_memory", message)
        return
    mount_path, mount = mounts["/dev/shm"]
    if mount.get("readOnly"):
        report.warn(
            mount_path / "readOnly", "shared_memory", "leaves no shared memory to write to; remove it"
        )
    for at, volume in entries(spec, "volumes", role.path / "spec"):
        if volume["name"] == mount["name"] and "emptyDir" in volume:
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
    command, gpus = command_line(container), container_gpus(container)
    trains = bool(_TRAINS.search(command)) and not _only_launches(role, plan)
    if not gpus:
        _advise_without_gpus(role, plan, report)
    if gpus or trains:
        _advise_on_training(role, plan, trains, report)
    idles = role is plan.roles[0] and IDLES.search(command) and plan.run.deadline_seconds is None
    if idles and any(container_gpus(main_container(each)[1]) for each in plan.roles):
        message = "never ends, so the job holds its GPUs until someone cancels it; set a deadline"
        report.warn(path / "command", "idle_gpus", message)


def _advise_on_training(role: Role, plan: Plan, uses_torch: bool, report: Report) -> None:
    path, container = main_container(role)
    requests = pod_requests(role.template["spec"])
    missing = [name for name in ("cpu", "memory") if name not in requests]
    if missing and (container_gpus(container) or not requests):
        message = f"has no {' or '.join(missing)} request, so a busy node starves or evicts it first; add one"
        report.warn(path / "resources" / "requests" / missing[0], "no_requests", message)
    limit = container.get("resources", {}).get("limits", {}).get("memory", 0)
    if uses_torch and 0 < parse_quantity(limit) < _LEAST_FOR_TRAINING:
        message = f"{limit} is too little to load PyTorch; did you mean Gi?"
        report.warn(path / "resources" / "limits" / "memory", "suspicious_amount", message)
    name = container["image"].rpartition("/")[2]
    moves = "@" not in name and name.partition(":")[2] in ("", "latest")
    if moves and plan.replicas > 1:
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
