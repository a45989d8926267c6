"""Files that one container has and another needs."""

import re
from collections.abc import Sequence

from jobsvc.specs.advice.files import programs_of
from jobsvc.specs.advice.process import Process
from jobsvc.specs.report import Report


def advise_on_missing_mounts(processes: Sequence[Process], report: Report) -> None:
    folders = {mount.folder: (each, mount) for each in processes for mount in each.mounts}
    folders = {
        folder: found for folder, found in folders.items() if not re.match("/(dev|tmp|etc|usr|var)", folder)
    }
    mains = [each for each in processes if each.is_main]
    for process in mains if folders else ():
        for word, _ in programs_of(process):
            path = process.locate(word)
            for folder, (owner, mount) in folders.items():
                if path and mount.holds(path) and not process.mount_at(path) and _is_peer(owner, process):
                    message = (
                        f"lacks the volume that {_called(owner)} has at {folder}, so {path} is not there"
                    )
                    report.warn(
                        process.path / "volumeMounts", "missing_mount", f"{message}; mount it here too"
                    )
        if process.drives_others:
            _advise_on_workers(process, [each for each in mains if each.role.serves_others], report)


def _is_peer(owner: Process, process: Process) -> bool:
    """Another role with another image may well have the files in it."""
    if owner.role is process.role:
        return len(process.commands) == 1 and not re.search(r"\b(cp|rsync|tar)\b", owner.line)
    return (
        owner.is_main and owner.container["image"] == process.container["image"] and not process.drives_others
    )


def _called(process: Process) -> str:
    return f"the {process.role.name}" if process.is_main else f"the container {process.container['name']}"


def _advise_on_workers(launcher: Process, workers: Sequence[Process], report: Report) -> None:
    for launch in launcher.launches:
        copies = launch.values("preload-files", "preload-binary", "s") or re.search(
            "scp|rsync", launcher.text
        )
        if copies or not (launch.is_mpi or launch.launcher == "deepspeed"):
            continue
        for word in launch.program:
            value = word.rpartition("=")[2]
            path = launcher.locate(value) if value.startswith(("/", "./")) or value.endswith(".py") else ""
            mount = launcher.mount_at(path)
            for worker in workers if mount else ():
                if mount and not worker.mount_at(path) and not re.match("/(dev|tmp)", path):
                    message = (
                        f"lacks the volume that the {launcher.role.name} has at {mount.folder}, but the "
                        f"ranks run here and need {path}; mount it here too"
                    )
                    report.warn(worker.path / "volumeMounts", "missing_mount", message)
