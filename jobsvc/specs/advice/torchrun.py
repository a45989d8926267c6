"""Whether torchrun's flags fit the pods that run it, in any kind of job."""

import re

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import command_line, command_path, main_container
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus, container_requests

TORCHRUN = re.compile(r"\btorchrun\b|\btorch\.distributed\.(run|launch)\b")
ACCELERATE = re.compile(r"\baccelerate launch\b")
# With accelerate's name for the same.
NODES = "nnodes|num_machines"
NODE_RANK = "node_rank|machine_rank"
ADDRESS = "master_addr|main_process_ip"


def flag(container: Json, names: str) -> str:
    """The value of one of torchrun's flags, which may be spelt with - or _."""
    found = re.search(rf"--(?:{names.replace('_', '[-_]')})[= ]+[\"']?([^\s\"']+)", command_line(container))
    return found[1] if found else ""


def meeting_place(container: Json) -> str:
    return flag(container, "rdzv_endpoint") or flag(container, ADDRESS)


def advise_on_own_rendezvous(plan: Plan, report: Report) -> None:
    """For a kind that tells torchrun nothing, so that the flags are all it has."""
    roles = [role for role in plan.roles if TORCHRUN.search(command_line(main_container(role)[1]))]
    pods = sum(role.replicas for role in plan.roles if not role.serves_others)
    for role in roles:
        path, container = main_container(role)
        at, nodes = command_path(container, path), flag(container, NODES)
        if re.fullmatch("[0-9]{1,6}", nodes) and int(nodes) > 1:
            # A role whose command we cannot read may run torchrun too, or something else.
            least = sum(each.replicas for each in roles)
            if not least <= int(nodes) <= pods:
                message = f"asks for {nodes} nodes, but {pods} pods run at a time; make the two agree"
                report.warn(at, "node_count", message)
            if role.replicas > 1:
                advise_on_fixed_identity(role, at, "work it out from the pod's index", report)
        processes = flag(container, "nproc_per_node")
        if processes and not role.template["spec"].get("resourceClaims"):
            advise_on_processes(processes, container, True, at, report)


def advise_on_fixed_identity(
    role: Role, path: FieldPath, remedy: str, report: Report, ranked: bool = True
) -> None:
    """For pods that have to join another. Unless `ranked`, the rendezvous hands out the ranks."""
    _, container = main_container(role)
    address, rank = meeting_place(container), flag(container, NODE_RANK)
    if re.search(r"\b(if|case) ", command_line(container)):
        return  # The script tells the pods apart.
    if address.startswith(("localhost", "127.")):
        report.warn(path, "no_rendezvous", f"{address} is each pod itself; name the first pod instead")
    if (
        ranked
        and rank.isdigit()
        and (role.replicas > 1 or rank == "0")
        and flag(container, "rdzv_backend") != "c10d"
    ):
        report.warn(path, "node_rank", f"gives several pods the node rank {rank}; {remedy}")


def advise_on_processes(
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
