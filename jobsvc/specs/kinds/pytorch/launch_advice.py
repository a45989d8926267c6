"""Whether the command starts the processes that the rest of the manifest provides for."""

import re

from jobsvc.specs.advice.torchrun import (
    ACCELERATE,
    ADDRESS,
    NODES,
    TORCHRUN,
    advise_on_fixed_identity,
    advise_on_processes,
    flag,
    meeting_place,
)
from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.pytorch.environment import environment
from jobsvc.specs.kinds.pytorch.rules import ELASTIC
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import command_line, command_path, main_container
from jobsvc.specs.report import Report

_SETS_LOCAL_MASTER = re.compile(r"\bMASTER_ADDR=[\"']?(localhost|127\.)")
_PLAIN_PYTHON = re.compile(r"(\S*sh -c )?(\S*/)?python[0-9.]* (-u )?\S+\.py\b")


def advise_on_launch(spec: Json, role: Role, pods: int, report: Report) -> None:
    path, container = main_container(role)
    command, elastic = command_line(container), spec.get("elasticPolicy")
    at = command_path(container, path)
    setting = SPEC / "nprocPerNode" if "nprocPerNode" in spec else ELASTIC / "nProcPerNode"
    processes = str(spec.get("nprocPerNode") or spec["elasticPolicy"]["nProcPerNode"])
    torchrun = bool(TORCHRUN.search(command))
    if pods > 1 and (torchrun or ACCELERATE.search(command)):
        _advise_on_flags(spec, role, pods, at, report)
    if torchrun:
        if own := flag(container, "nproc_per_node"):
            if processes.isdigit() and own.isdigit() and own != processes:
                message = f"is {processes}, but the command's --nproc_per_node={own} wins; keep one of them"
                report.warn(setting, "overridden", message)
            processes, setting = own, at
    elif _PLAIN_PYTHON.match(command):
        if elastic:
            message = (
                "runs Python directly, but only torchrun reads elasticPolicy; start the script with torchrun"
            )
            report.warn(at, "no_launcher", message)
        elif processes.isdigit() and processes != "1":
            message = (
                f"makes WORLD_SIZE count {processes} processes in each pod, but the command starts one, "
                "which waits for the rest; start it with torchrun"
            )
            report.warn(setting, "no_launcher", message)
    if not role.template["spec"].get("resourceClaims"):
        advise_on_processes(processes, container, torchrun, setting, report)


def _advise_on_flags(spec: Json, role: Role, pods: int, path: FieldPath, report: Report) -> None:
    _, container = main_container(role)
    nodes, elastic = flag(container, NODES), spec.get("elasticPolicy")
    wanted = f"{elastic['minReplicas']}:{elastic['maxReplicas']}" if elastic else str(pods)
    if "--standalone" in command_line(container):
        report.warn(path, "no_rendezvous", "--standalone makes each pod train alone; remove it")
    elif re.fullmatch("[0-9:]+" if elastic else "[0-9]+", nodes) and wanted not in (
        nodes,
        f"{nodes}:{nodes}",
    ):
        message = f"asks for {nodes} node(s), which overrides the job's {wanted}; use the variable PET_NNODES"
        report.warn(path, "node_count", message)
    if role.name == "worker":
        advise_on_fixed_identity(role, path, "use the variable RANK", report, ranked=not elastic)


def advise_on_meeting(manifest: Json, plan: Plan, report: Report) -> None:
    """An address or a port that was written for another job, or changed in one role alone."""
    ports = {}
    for role in plan.roles:
        path, container = main_container(role)
        at, host = command_path(container, path), meeting_place(container).partition(":")[0]
        named = re.match(r"([-a-z0-9]+)-(master|worker)-[0-9]+\b", host)
        if (named and named[1] != plan.name) or re.fullmatch(r"(?!127|0)[0-9.]+", flag(container, ADDRESS)):
            message = f"{host} is not a pod of this job; remove the flag, as the address is set for you"
            report.warn(at, "no_rendezvous", message)
        if role.name == "worker" and _SETS_LOCAL_MASTER.search(command_line(container)):
            report.warn(at, "no_rendezvous", "sets MASTER_ADDR to each pod itself; it is set for you")
        if TORCHRUN.search(command_line(container)):
            given = environment(manifest, role.name.title(), 0).get("MASTER_PORT", "")
            ports[flag(container, "master_port") or given] = at
    if len(ports) > 1 and all(map(str.isdigit, ports)):
        message = f"the Master and the Workers use the ports {' and '.join(ports)}; remove --master_port"
        report.warn(at, "no_rendezvous", message)
