"""Whether the command starts the processes that the rest of the manifest provides for."""

import re

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.kinds.kubeflow import SPEC
from jobsvc.specs.kinds.pytorch.rules import ELASTIC
from jobsvc.specs.plan import Role
from jobsvc.specs.pods import command_line, main_container
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus, container_requests

TORCHRUN = re.compile(r"\btorchrun\b|\btorch\.distributed\.(run|launch)\b")
_PLAIN_PYTHON = re.compile(r"(\S*sh -c )?(\S*/)?python[0-9.]* (-u )?\S+\.py\b")


def flag(container: Json, name: str) -> str | None:
    """The value of one of torchrun's flags, which may be spelt with - or _."""
    found = re.search(rf"--{name.replace('_', '[-_]')}[= ]+[\"']?([^\s\"']+)", command_line(container))
    return found[1] if found else None


def advise_on_launch(spec: Json, role: Role, pods: int, report: Report) -> None:
    path, container = main_container(role)
    command, elastic = command_line(container), spec.get("elasticPolicy")
    command_path = path / (
        "args" if "--" in " ".join(container.get("args", ())) or "command" not in container else "command"
    )
    setting = SPEC / "nprocPerNode" if "nprocPerNode" in spec else ELASTIC / "nProcPerNode"
    processes = str(spec.get("nprocPerNode") or spec["elasticPolicy"]["nProcPerNode"])
    torchrun = bool(TORCHRUN.search(command))
    if torchrun:
        if pods > 1:
            _advise_on_flags(container, role, None if elastic else pods, command_path, report)
        if own := flag(container, "nproc_per_node"):
            if processes.isdigit() and own.isdigit() and own != processes:
                message = f"is {processes}, but the command's --nproc_per_node={own} wins; keep one of them"
                report.warn(setting, "overridden", message)
            processes, setting = own, command_path
    elif _PLAIN_PYTHON.match(command):
        if elastic:
            message = (
                "runs Python directly, but only torchrun reads elasticPolicy; start the script with torchrun"
            )
            report.warn(command_path, "no_launcher", message)
        elif processes.isdigit() and processes != "1":
            message = (
                f"makes WORLD_SIZE count {processes} processes in each pod, but the command starts one, "
                "which waits for the rest; start it with torchrun"
            )
            report.warn(setting, "no_launcher", message)
    if not role.template["spec"].get("resourceClaims"):
        _advise_on_processes(processes, container, torchrun, setting, report)


def _advise_on_flags(container: Json, role: Role, pods: int | None, path: FieldPath, report: Report) -> None:
    nodes, rank = flag(container, "nnodes") or "", flag(container, "node_rank") or ""
    address = flag(container, "rdzv_endpoint") or flag(container, "master_addr") or ""
    if "--standalone" in command_line(container):
        report.warn(path, "no_rendezvous", "--standalone makes each pod train alone; remove it")
    elif pods and nodes.isdigit() and nodes != str(pods):
        report.warn(path, "node_count", f"--nnodes={nodes} overrides the job's {pods} pods; remove the flag")
    if role.name == "worker" and address.startswith(("localhost", "127.")):
        report.warn(
            path, "no_rendezvous", f"{address} is each pod itself; remove the flag, as it is set for you"
        )
    if pods and role.name == "worker" and rank.isdigit() and (role.replicas > 1 or rank == "0"):
        report.warn(path, "node_rank", f"--node_rank={rank} gives several pods one rank; remove the flag")


def _advise_on_processes(
    processes: str, container: Json, torchrun: bool, path: FieldPath, report: Report
) -> None:
    gpus = container_gpus(container)
    other_devices = not gpus and any("/" in name for name in container_requests(container))
    count = int(processes) if re.fullmatch("[0-9]{1,6}", processes) else None
    if gpus and count is not None and count > gpus:
        message = f"starts {count} processes on {gpus} GPU(s), but each needs its own; use {gpus} or auto"
    elif gpus and count is not None and count < gpus:
        message = f"starts {count} process(es) on {gpus} GPUs, so the rest may sit idle; use {gpus} or auto"
    elif gpus and processes == "cpu":
        message = f"starts a process for each of the node's CPUs on {gpus} GPU(s); use {gpus} or auto"
    elif other_devices or gpus:
        return
    elif processes == "gpu":
        message = "asks for a process per GPU, but the container has none; add nvidia.com/gpu to its limits"
    elif processes in ("auto", "cpu") and torchrun:
        message = (
            f"{processes} without GPUs starts a process for each of the node's CPUs, whatever the pod's "
            "share; give a number"
        )
    else:
        return
    report.warn(path, "process_count", message)
