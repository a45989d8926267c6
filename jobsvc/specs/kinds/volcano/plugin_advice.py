"""Warnings about commands and plugins that do not fit together."""

import re

from jobsvc.specs.advice.torchrun import TORCHRUN, advise_on_own_rendezvous, flag, meeting_place
from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano.flags import given_arguments, plugin_settings
from jobsvc.specs.kinds.volcano.plugins import HOSTS_FOLDER, framework_variables, host_file, host_variables
from jobsvc.specs.kinds.volcano.schema import PLUGINS
from jobsvc.specs.kinds.volcano.tasks import awaited, created_at_once, find_task, tasks_of, total
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import all_containers, command_line, command_path, entries
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.resources import container_gpus
from jobsvc.specs.target import Backend

_NEEDS_ALL_RANKS = ("pytorch", "mpi", "hcclrank")
_LAUNCHERS = re.compile(rf"\b(mpirun|mpiexec|horovodrun|deepspeed)\b|{TORCHRUN.pattern}")
# Without a default of the shell's, as in ${RANK:-0}.
_VARIABLE = re.compile(
    r"\$[({]?(V[CK]_TASK_INDEX|VC_\w{1,63}_(?:HOSTS|NUM)|MPI_HOST|MASTER_ADDR)\b(?!:?[-=])"
)
_PROVIDERS = {"MPI_HOST": "mpi", "MASTER_ADDR": "pytorch", "VC_TASK_INDEX": "env", "VK_TASK_INDEX": "env"}
_PYTHON = re.compile(r"(\S*sh -c )?(python[0-9.]*|torchrun) ")
_HOST_FILE = re.compile(rf"{HOSTS_FOLDER}/([-\w]{{1,63}}\.host)\b")
_ONE_SLOT_EACH = re.compile(r"(--host|-host|-H) \"?\$[({]?MPI_HOST[)}]?\"?\s")
_RANKS = re.compile(r"\s--?np? ([0-9]{1,6})\s")


def advise_on_plugins(manifest: Json, plan: Plan, report: Report) -> None:
    spec = manifest["spec"]
    for path, task in tasks_of(spec):
        if task["replicas"]:
            _advise_on_task(manifest, task, path, plan, report)
    _advise_on_gang(spec, report)
    _advise_on_pytorch(spec, report)
    _advise_on_mpi(spec, report)
    _advise_on_ssh(spec, plan, report)
    advise_on_own_rendezvous(plan, report)


def _advise_on_task(manifest: Json, task: Json, path: FieldPath, plan: Plan, report: Report) -> None:
    spec, pod, at = manifest["spec"], task["template"]["spec"], path / "template" / "spec"
    ours = framework_variables(manifest, task, task["replicas"] - 1)
    for container_path, container in all_containers(pod, at):
        _advise_on_references(spec, container, command_path(container, container_path), report)
        for variable_path, variable in entries(container, "env", container_path):
            name = variable["name"]
            if name in ours and variable.get("value") != ours[name]:
                message = f"{name} is set by a plugin, which overrides this value; remove it"
                report.warn(variable_path, "overridden", message)
    shares_name = "hostname" in pod and task["replicas"] > 1 and "svc" in spec.get("plugins", ())
    if shares_name and plan.backend is Backend.OPERATOR:
        message = f"gives all {task['replicas']} pods one name, so the svc plugin lists one host; remove it"
        report.warn(at / "hostname", "shared_host_name", message)
    first = pod["containers"][0]
    if int(ours.get("WORLD_SIZE", 1)) > 1 and "RANK" in ours and _runs_alone(first):
        message = (
            "torchrun does not read the plugin's variables, so each pod trains alone; pass it --nnodes="
            "$WORLD_SIZE --node_rank=$RANK --master_addr=$MASTER_ADDR --master_port=$MASTER_PORT"
        )
        report.warn(command_path(first, at / "containers" / 0), "no_rendezvous", message)
    elif task["replicas"] > 1 and _runs_alone(first) and _all_do_the_same(spec, first):
        message = (
            f"starts torchrun with no --nnodes, so each of the {task['replicas']} pods does the whole "
            "training alone; add the svc plugin, and pass --nnodes and --rdzv_endpoint"
        )
        report.warn(command_path(first, at / "containers" / 0), "no_rendezvous", message)
    names_a_pod = meeting_place(first).startswith(f"{plan.name}-")
    if names_a_pod and "svc" not in spec.get("plugins", ()) and plan.backend is Backend.OPERATOR:
        message = f"lacks svc, without which {meeting_place(first)} does not resolve; add svc: []"
        report.warn(PLUGINS, "missing_plugin", message)
    if "MPI_HOST" in ours:
        _advise_on_ranks(first, ours["MPI_HOST"].count(",") + 1, at / "containers" / 0, report)


def _all_do_the_same(spec: Json, container: Json) -> bool:
    """With a plugin, the pods can tell each other apart."""
    return (
        not spec.get("plugins")
        and not meeting_place(container)
        and "--standalone" not in command_line(container)
    )


def _runs_alone(container: Json) -> bool:
    command = command_line(container)
    names = {variable["name"] for variable in container.get("env", ())}
    # The flags may sit in a variable or come from a ConfigMap.
    may_know = "nnodes" in command.lower() or "PET_NNODES" in names or container.get("envFrom")
    return bool(TORCHRUN.search(command)) and not may_know and not re.search(r"\$[({]?\w*ARGS", command)


def _advise_on_ranks(container: Json, hosts: int, path: FieldPath, report: Report) -> None:
    command = command_line(container)
    ranks = _RANKS.search(command)
    is_open_mpi = "--allow-run-as-root" in command or "-mca " in command
    if not (ranks and is_open_mpi and _ONE_SLOT_EACH.search(command)) or "MPI_HOST=" in command:
        return
    if int(ranks[1]) > hosts and "oversubscribe" not in command.lower():
        message = (
            f"asks for {ranks[1]} ranks, but Open MPI gives each of the {hosts} hosts in MPI_HOST one slot; "
            "add workers, or write each host as HOST:SLOTS"
        )
        report.warn(command_path(container, path), "too_many_ranks", message)


def _advise_on_references(spec: Json, container: Json, path: FieldPath, report: Report) -> None:
    command, plugins = command_line(container), spec.get("plugins", {})
    own = {variable["name"] for variable in container.get("env", ())}
    variables = [name for name in dict.fromkeys(_VARIABLE.findall(command)) if name not in own]
    used = [name for name in variables[:50] if f"{name}=" not in command] + _HOST_FILE.findall(command)[:50]
    for name in used:
        plugin = _PROVIDERS.get(name, "svc")
        if plugin == "pytorch" and (container.get("envFrom") or "source " in command):
            continue
        if plugin not in plugins:
            message = f"lacks {plugin}, which provides the {name} that a command reads; add {plugin}: []"
            report.warn(PLUGINS, "missing_plugin", message)
        elif plugin == "svc":
            known = [each for task in spec["tasks"] for each in (host_file(task), *host_variables(task))]
            if name not in known:
                message = f"reads {name}, which the svc plugin makes for no task{did_you_mean(name, known)}"
                report.warn(path, "unknown_reference", message)


def _advise_on_gang(spec: Json, report: Report) -> None:
    containers = [each for task in spec["tasks"] for each in task["template"]["spec"]["containers"]]
    elastic = any(
        ":" in flag(each, "nnodes") or "--host-discovery-script" in command_line(each) for each in containers
    )
    plugins = spec.get("plugins", {})
    coupled = any(plugin in plugins for plugin in _NEEDS_ALL_RANKS) or (
        "svc" in plugins and any(_LAUNCHERS.search(command_line(each)) for each in containers)
    )
    pods = total(created_at_once(spec))
    later = total([task for task in spec["tasks"] if awaited(spec, task)], "minAvailable")
    reachable = min(pods, total(spec["tasks"], "minAvailable") - 1) if later else pods
    if elastic or spec["minAvailable"] >= reachable:
        return
    # Whoever sets minSuccess or a task's own minimum has thought about running with fewer pods.
    deliberate = "minSuccess" in spec or total(spec["tasks"], "minAvailable") < total(spec["tasks"])
    if not coupled and not deliberate and any(map(container_gpus, containers)):
        message = (
            f"is {spec['minAvailable']}, so some pods may hold GPUs while the rest cannot be placed, and the "
            f"job succeeds though the others fail; set it to {reachable} or, if that is meant, set minSuccess"
        )
        report.warn(SPEC / "minAvailable", "partial_gang", message)
    elif coupled:
        message = (
            f"is {spec['minAvailable']}, but the ranks need each other, so some may hold their resources "
            f"while the rest cannot be placed; set it to {reachable}"
        )
        report.warn(SPEC / "minAvailable", "partial_gang", message)


def _advise_on_pytorch(spec: Json, report: Report) -> None:
    settings = plugin_settings(spec, "pytorch")
    if not settings or not find_task(spec, settings["master"]):
        return
    others = [
        task["name"] for task in spec["tasks"] if task["replicas"] and task["name"] != settings["master"]
    ]
    if others and not find_task(spec, settings["worker"]):
        message = (
            f"finds no task named {show(settings['worker'])}, so {others[0]} gets no RANK and the master "
            f"trains alone; add --worker={others[0]}"
        )
        report.warn(PLUGINS / "pytorch", "no_workers", message)
    for path, task in tasks_of(spec):
        if task["name"] == settings["master"] and task["replicas"] > 1:
            message = "gives several pods RANK 0, so training never starts; make it 1, and add workers"
            report.warn(path / "replicas", "several_masters", message)


def _advise_on_mpi(spec: Json, report: Report) -> None:
    settings = plugin_settings(spec, "mpi")
    if not settings:
        return
    worker = find_task(spec, settings["worker"])
    if not worker or not worker["replicas"]:
        message = (
            f"finds no pods of a task {show(settings['worker'])}, so MPI_HOST is empty; use --worker=NAME"
        )
        report.warn(PLUGINS / "mpi", "no_workers", message)
    for path, task in tasks_of(spec):
        if task["name"] == settings["master"] and task["replicas"] > 1:
            message = "starts the whole program once for each pod, on the same workers; make it 1"
            report.warn(path / "replicas", "several_masters", message)
        container = task["template"]["spec"]["containers"][0]
        if task is worker and _PYTHON.match(command := command_line(container)) and "sshd" not in command:
            message = "starts no sshd, and neither does the mpi plugin; run /usr/sbin/sshd -D in the workers"
            report.warn(
                command_path(container, path / "template" / "spec" / "containers" / 0), "no_sshd", message
            )


def _advise_on_ssh(spec: Json, plan: Plan, report: Report) -> None:
    plugins, given = spec.get("plugins", {}), given_arguments(spec, "ssh")
    if "ssh" in plugins and "svc" not in plugins and plan.backend is Backend.OPERATOR:
        message = "lacks svc, without which the pods have no names to ssh to; add svc: []"
        report.warn(PLUGINS, "missing_plugin", message)
    containers = [task["template"]["spec"]["containers"][0] for task in spec["tasks"]]
    has_keys = "ssh" in plugins or any(".ssh" in str(each) for each in containers)
    if not has_keys and all(
        any(word in command_line(each) for each in containers) for word in ("sshd", "mpi")
    ):
        report.warn(PLUGINS, "missing_plugin", "lacks ssh, so mpirun has no key for the workers; add ssh: []")
    keys = [
        given[name] for name in ("ssh-private-key", "ssh-public-key") if name in given and given[name].value
    ]
    if len(keys) == 1:
        message = "is ignored without the other half of the pair; give both, or neither for a fresh pair"
        report.warn(PLUGINS / "ssh" / keys[0].position, "ignored", message)
    if keys and keys[0].name == "ssh-private-key":
        message = "holds a private key that all who can see the job can read; remove it for a fresh pair"
        report.warn(PLUGINS / "ssh" / keys[0].position, "plain_secret", message)
