"""Whether what a launcher is told agrees with the job's pods, GPUs and host files, in any kind of job."""

import re
from collections.abc import Sequence
from dataclasses import replace

from jobsvc.specs.advice.launch import HOST_LISTS, Launch, count_of
from jobsvc.specs.advice.process import VARIABLE, Process
from jobsvc.specs.advice.torchrun import advise_on_processes
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus

DEEPSPEED_HOSTFILE = "/job/hostfile"
_NODES = ("nnodes", "num-machines", "num-nodes")
_NODE_RANK = ("node-rank", "machine-rank")
_ACCELERATE_SETTING = re.compile(r"^(num_machines|num_processes|machine_rank|rdzv_backend): *'?(\w+)", re.M)
_BRANCHES = re.compile(r"\b(if|case) ")


def advise_on_counts(process: Process, mains: Sequence[Process], report: Report) -> None:
    """`mains` are the main containers of all the roles."""
    if not process.launches:
        _advise_on_plain_ranks(process, report)
    for launch in process.launches:
        _advise_on_hostfile(process, launch, report)
        if launch.is_mpi:
            _advise_on_host_list(process, launch, report)
        elif launch.launcher == "deepspeed" and not launch.values("no-ssh"):
            _advise_on_deepspeed(process, launch, mains, report)
        elif not process.drives_others:
            launch = _with_settings(process, launch)
            _advise_on_nodes(process, launch, mains, report)
            if container_gpus(process.container) and not process.pod.get("resourceClaims"):
                _advise_on_gpus(process, launch, report)


def _with_settings(process: Process, launch: Launch) -> Launch:
    """accelerate takes what its options leave open from a file."""
    file = process.file(launch.value("config-file"))
    settings = _ACCELERATE_SETTING.findall(file.text or "") if file else []
    return replace(
        launch, options=(*((key.replace("_", "-"), value) for key, value in settings), *launch.options)
    )


def _number(process: Process, launch: Launch, *names: str) -> int | None:
    return count_of(process.resolve(launch.value(*names)))


def _origin(written: str, count: int) -> str:
    return f"{count} (the value of {written})" if "$" in written else str(count)


def _advise_on_nodes(process: Process, launch: Launch, mains: Sequence[Process], report: Report) -> None:
    nodes, written, path = _number(process, launch, *_NODES), launch.value(*_NODES), process.command_path
    if not nodes or _BRANCHES.search(process.text):
        return
    # A role whose command we cannot read may run the launcher too, or something else.
    least = sum(
        each.role.replicas for each in mains if any(one.launcher == launch.launcher for one in each.launches)
    )
    most = sum(role.most_replicas for role in process.plan.roles if not role.serves_others)
    if nodes > most or (nodes < least and (nodes > 1 or process.plan.pods_work_together)):
        remedy = "WORLD_SIZE counts processes, not pods" if "WORLD_SIZE" in written else "make the two agree"
        if "PET_NNODES" in process.variables:
            remedy += "; use the variable PET_NNODES"
        message = f"asks for {_origin(written, nodes)} node(s), but {most} pod(s) run at a time; {remedy}"
        report.warn(path, "node_count", message)
    elif 1 < nodes == most and launch.value("rdzv-backend") in ("", "static"):
        _advise_on_node_rank(process, launch, nodes, report)


def _advise_on_node_rank(process: Process, launch: Launch, nodes: int, report: Report) -> None:
    rank, path = launch.value(*_NODE_RANK), process.command_path
    if process.may_have("PET_RDZV_BACKEND") or process.sets("PET_RDZV_BACKEND"):
        return
    if launch.launcher == "torchrun":
        is_told = process.may_have("PET_NODE_RANK") or process.sets("PET_NODE_RANK")
    else:
        is_told = bool(launch.values("config-file", "use-deepspeed"))
    fixed = count_of(VARIABLE.sub(lambda match: _own_value(process, match), rank))
    if not rank and not is_told:
        message = f"gives {launch.launcher} no node rank, so each of the {nodes} pods takes rank 0; pass one"
    elif fixed is not None and process.role.replicas > 1:
        message = f"gives several pods the node rank {fixed}; work it out from the pod's index"
    elif fixed is not None and fixed >= nodes:
        message = f"gives the node rank {fixed}, but those of {nodes} nodes end at {nodes - 1}"
    else:
        return
    report.warn(path, "node_rank", message)


def _own_value(process: Process, match: re.Match[str]) -> str:
    """Where it is the same in every pod: one that the kind sets may differ."""
    name = match[match.lastindex or 0]
    value = process.own_variables.get(name)
    return value if value and value == process.variables.get(name) and not process.sets(name) else match[0]


def _advise_on_gpus(process: Process, launch: Launch, report: Report) -> None:
    path, gpus = process.command_path, container_gpus(process.container)
    if len(process.launches) > 1:
        return  # They may share the GPUs out, or one may be a small trial.
    each = _number(process, launch, "nproc-per-node", "num-gpus")
    # The kind's own setting has been judged at its own field.
    if each and "PET_NPROC_PER_NODE" not in launch.value("nproc-per-node"):
        advise_on_processes(str(each), process.container, True, path, report)
    total, written = _number(process, launch, "num-processes"), launch.value("num-processes")
    nodes = _number(process, launch, "num-machines")
    if not launch.values("num-machines", "config-file") and process.plan.replicas == 1:
        nodes = 1
    if total and nodes and total != nodes * gpus and not launch.values("cpu", "gpu-ids"):
        message = (
            f"starts {_origin(written, total)} process(es) in all, as accelerate counts over all machines, "
            f"but {nodes} with {gpus} GPU(s) each have {nodes * gpus}; set num_processes to that"
        )
        report.warn(path, "process_count", message)


def _advise_on_deepspeed(process: Process, launch: Launch, mains: Sequence[Process], report: Report) -> None:
    path, plan = process.command_path, process.plan
    workers = [each for each in mains if each.role.serves_others] if process.drives_others else []
    has_hosts = launch.hostfile or process.mount_at(DEEPSPEED_HOSTFILE) or "/job" in process.text
    if workers and not has_hosts:
        message = (
            f"deepspeed starts every rank here, unless it is given --hostfile or finds {DEEPSPEED_HOSTFILE}"
        )
        report.warn(path, "workers_unused", message)
    elif not has_hosts and plan.replicas > 1 and (plan.pods_work_together or launch.values(*_NODES)):
        message = "deepspeed has no hostfile, so each pod trains alone; start the script with torchrun"
        report.warn(path, "no_rendezvous", message)
    elif (nodes := _number(process, launch, *_NODES) or 0) > (
        most := sum(role.most_replicas for role in plan.roles)
    ):
        report.warn(path, "node_count", f"asks for {nodes} nodes, but {most} pod(s) run at a time")
    elif (
        workers
        and nodes > (most := sum(each.role.replicas for each in mains if container_gpus(each.container))) > 0
    ):
        report.warn(path, "node_count", f"asks for {nodes} nodes, but {most} pod(s) have GPUs")
    container = (workers[0] if workers else process).container
    if (
        (each := _number(process, launch, "num-gpus"))
        and container_gpus(container)
        and len(process.launches) == 1
    ):
        advise_on_processes(str(each), container, False, path, report)


def _advise_on_hostfile(process: Process, launch: Launch, report: Report) -> None:
    hostfile = process.resolve(launch.hostfile)
    if (
        not re.match("/(?!tmp/)", hostfile)
        or not process.locate(hostfile)
        or process.text.count(launch.hostfile) > len(process.launches)
    ):
        return  # The script may write it.
    path, mount = process.command_path, process.mount_at(hostfile)
    if mount and mount.files is not None and not process.file(hostfile):
        report.warn(
            path, "missing_file", f"reads the hostfile {hostfile}, which the volume at {mount.folder} lacks"
        )
    elif hostfile.startswith("/etc/volcano/") and launch.launcher in ("deepspeed", "horovodrun"):
        message = f"{hostfile} has bare names, but {launch.launcher} needs NAME slots=N; write such a file"
        report.warn(path, "wrong_hostfile", message)
    elif (
        not mount
        and process.plan.replicas > 1
        and len(process.commands) == 1
        and "lifecycle" not in process.container
    ):
        folders = [each["mountPath"].rstrip("/") + "/" for each in process.completed.get("volumeMounts", ())]
        if not f"{hostfile}/".startswith(tuple(folders)):
            message = f"reads the hostfile {hostfile}, where nothing is mounted; mount or write one"
            report.warn(path, "missing_file", message)


def _advise_on_host_list(process: Process, launch: Launch, report: Report) -> None:
    hosts = [each.partition(":") for value in launch.values(*HOST_LISTS) for each in value.split(",")]
    slots = [0 if "$" in name else count_of(count) or 0 for name, _, count in hosts]
    if slots and all(slots) and (launch.ranks or 0) > sum(slots) and not launch.oversubscribes:
        message = f"asks for {launch.ranks} ranks, but the hosts that it lists have {sum(slots)} slots"
        report.warn(process.command_path, "too_many_ranks", f"{message}; make the two agree")


def _advise_on_plain_ranks(process: Process, report: Report) -> None:
    """For a program that reads WORLD_SIZE and RANK from the manifest, one process in each pod."""
    own, plan = process.own_variables, process.plan
    size = count_of(own.get("WORLD_SIZE") or "")
    if not size or size == 1 or "RANK" not in own or plan.pods_work_together or process.sets("RANK"):
        return
    places = {each["name"]: process.path / "env" / at for at, each in enumerate(process.container["env"])}
    gpus = container_gpus(process.container)
    if count_of(own["RANK"] or "") is not None and process.role.replicas > 1:
        message = (
            f"gives all {process.role.replicas} pods the rank {own['RANK']}; take it from the pod's index"
        )
        report.warn(places["RANK"], "node_rank", message)
    elif size not in (plan.replicas, plan.replicas * gpus) and plan.replicas > 1:
        message = f"WORLD_SIZE is {size}, but {plan.replicas} pods run at a time, so the ranks never all meet"
        report.warn(places["WORLD_SIZE"], "node_count", f"{message}; make the two agree")
