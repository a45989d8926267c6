"""Rules for plugins: their arguments, the tasks that they name, and clashes with what they add to pods."""

import re

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano.flags import FLAGS, OPAQUE_PLUGINS, Argument, plugin_settings, read_arguments
from jobsvc.specs.kinds.volcano.plugins import HOSTS_FOLDER, PORT_NAMES
from jobsvc.specs.kinds.volcano.schema import PLUGINS
from jobsvc.specs.kinds.volcano.tasks import find_task, tasks_of
from jobsvc.specs.pods import all_containers, command_line, entries
from jobsvc.specs.report import Report, did_you_mean, show

# Linux starts no program that has a longer variable.
MAX_VARIABLE_BYTES = 128 * 1024
_EXPECTED = {bool: "true or false", int: "a whole number"}
_OWN_MEETING = re.compile("--(rdzv[-_]endpoint|master[-_]addr|init[-_]method|dist[-_]url)|MASTER_ADDR=")


def check_plugins(manifest: Json, report: Report) -> None:
    spec, known = manifest["spec"], [*FLAGS, *OPAQUE_PLUGINS]
    for plugin, words in spec.get("plugins", {}).items():
        if plugin not in known:
            message = f"is not one of Volcano's plugins: {', '.join(known)}{did_you_mean(plugin, known)}"
            report.error(PLUGINS / plugin, "unknown_plugin", message)
        for argument in read_arguments(plugin, words) if plugin in FLAGS else ():
            _check_argument(plugin, argument, report)
    if spec["tasks"] and report.intact(*(path / "name" for path, _ in tasks_of(spec))):
        for plugin in ("mpi", "pytorch"):
            _check_master(spec, plugin, report)
    _check_clashes(manifest, report)
    _check_host_lists(manifest, report)


def _check_argument(plugin: str, argument: Argument, report: Report) -> None:
    position, name, value = argument
    path, flags = PLUGINS / plugin / position, FLAGS[plugin]
    if name not in flags:
        spelt = [f"--{flag}" for flag in flags]
        hint = did_you_mean(re.split("[= ]", name)[0], spelt) or f"; it takes {', '.join(spelt) or 'none'}"
        message = f"is not a --flag=value of this plugin, so it is ignored with all that follow it{hint}"
        report.warn(path, "ignored", message)
    elif value is None:
        expected = _EXPECTED.get(type(flags[name]), "a value")
        report.error(path, "invalid_value", f"must be --{name}= and {expected}")
    elif name.endswith("port") and not 1 <= int(value) <= 65535:
        report.error(path, "invalid_value", f"must give a port from 1 to 65535, not {value}")
    elif name == "ssh-key-file-path" and not re.fullmatch("/[^:]+", str(value)):
        report.error(path, "invalid_value", f"must give a folder such as /home/user/.ssh, not {show(value)}")


def _check_master(spec: Json, plugin: str, report: Report) -> None:
    settings = plugin_settings(spec, plugin)
    if not settings or not report.intact(
        PLUGINS / plugin, *(path / "replicas" for path, _ in tasks_of(spec))
    ):
        return
    master = find_task(spec, settings["master"])
    if master and master["replicas"]:
        return
    remedy = (
        f"a task named {show(settings['master'])} with one replica; add it, or name yours with --master=NAME"
    )
    if plugin == "pytorch" and _arranges_own_meeting(spec):
        report.warn(PLUGINS / plugin, "no_master", f"does nothing useful without {remedy}")
    else:
        report.error(PLUGINS / plugin, "no_master", f"needs {remedy}")


def _arranges_own_meeting(spec: Json) -> bool:
    return any(
        _OWN_MEETING.search(command_line(container))
        or any(each["name"] in ("MASTER_ADDR", "PET_RDZV_ENDPOINT") for each in container.get("env", ()))
        for task in spec["tasks"]
        for container in task["template"]["spec"]["containers"]
    )


def _check_clashes(manifest: Json, report: Report) -> None:
    """The API server would refuse each pod, which Volcano reports only as an event."""
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    plugins = [plugin for plugin in ("svc", "ssh") if plugin in spec.get("plugins", ())]
    folders = {"svc": HOSTS_FOLDER, "ssh": plugin_settings(spec, "ssh").get("ssh-key-file-path", "")}
    volumes = {f"{name}-{plugin}": f"the {plugin} plugin" for plugin in plugins}
    mounts = {folders[plugin]: f"the {plugin} plugin" for plugin in plugins}
    _refuse_taken(spec, "volumes", SPEC, "mountPath", mounts, report)
    job_mounts = {volume["mountPath"]: "spec.volumes" for volume in spec.get("volumes", ())}
    for path, task in tasks_of(spec):
        pod, at = task["template"]["spec"], path / "template" / "spec"
        _refuse_taken(pod, "volumes", at, "name", volumes, report)
        for container_path, container in all_containers(pod, at):
            _refuse_taken(container, "volumeMounts", container_path, "mountPath", mounts, report)
        for container_path, container in entries(pod, "containers", at):
            _refuse_taken(container, "volumeMounts", container_path, "mountPath", job_mounts, report)
            _check_port_names(spec, container, container_path, report)


def _refuse_taken(
    parent: Json, field: str, path: FieldPath, key: str, taken: dict[str, str], report: Report
) -> None:
    for at, item in entries(parent, field, path):
        if item[key] in taken:
            report.error(at / key, "conflict", f"{item[key]} is taken by {taken[item[key]]}; choose another")


def _check_port_names(spec: Json, container: Json, path: FieldPath, report: Report) -> None:
    numbers = {port["containerPort"] for port in container.get("ports", ())}
    for at, port in entries(container, "ports", path):
        for plugin, port_name in PORT_NAMES.items():
            wanted = plugin_settings(spec, plugin).get("port") if port.get("name") == port_name else None
            if wanted and wanted not in numbers and report.intact(at):
                message = f"must be the {plugin} plugin's {wanted}; or give it --port={port['containerPort']}"
                report.error(at / "containerPort", "conflict", message)


def _check_host_lists(manifest: Json, report: Report) -> None:
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    for path, task in tasks_of(spec) if "svc" in spec.get("plugins", ()) else ():
        each = len(f"{name}-{task['name']}-{task['replicas']}.{name},")
        if task["replicas"] * each > MAX_VARIABLE_BYTES:
            message = (
                f"must be at most {MAX_VARIABLE_BYTES // each} with names this long: the svc plugin lists "
                "the task's hosts in one variable, and no container starts with one above 128 KiB"
            )
            report.error(path / "replicas", "too_large", message)
