"""Questions about the tasks of a defaulted job."""

import re
from collections.abc import Iterator

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano.flags import plugin_settings
from jobsvc.specs.pods import command_line, entries

_WAITS_FOR_EVER = re.compile(r"\bsleep inf|\btail -f /dev/null")
_IN_FOREGROUND = re.compile(r" -[a-z]*D")


def tasks_of(spec: Json) -> Iterator[tuple[FieldPath, Json]]:
    return entries(spec, "tasks", SPEC)


def find_task(spec: Json, name: str) -> Json | None:
    return next((task for task in spec["tasks"] if task["name"] == name), None)


def total(tasks: list[Json], key: str = "replicas") -> int:
    return sum(task[key] for task in tasks)


def awaited(spec: Json, task: Json) -> list[Json]:
    """The tasks whose pods hold back this one's. Volcano waits for their `minAvailable`, which may be 0."""
    depends_on = task.get("dependsOn", {})
    names = set(depends_on.get("name", ()))
    others = [other for other in spec["tasks"] if other["name"] in names] if names else []
    holding = [other for other in others if other["minAvailable"]]
    return [] if depends_on.get("iteration") == "any" and len(holding) < len(others) else holding


def created_at_once(spec: Json) -> list[Json]:
    return [task for task in spec["tasks"] if not awaited(spec, task)]


def task_minimums_count(spec: Json) -> bool:
    """Volcano ignores each task's `minAvailable`, in the gang and in the result, if the job's is lower."""
    return bool(spec["minAvailable"] >= total(spec["tasks"], "minAvailable"))


def restart_policy(task: Json) -> str:
    return str(task["template"]["spec"].get("restartPolicy", "Always"))


def hosts(job_name: str, task: Json) -> list[str]:
    return [f"{job_name}-{task['name']}-{index}.{job_name}" for index in range(task["replicas"])]


def serves_others(spec: Json, task: Json) -> bool:
    """Whether the task's program is one that waits for others and never ends: sshd, a parameter server."""
    if sum(bool(other["replicas"]) for other in spec["tasks"]) < 2:
        return False
    mpi = plugin_settings(spec, "mpi")
    if task["name"] in ("ps", mpi.get("worker")):
        return True
    command = command_line(task["template"]["spec"]["containers"][0])
    last = re.split("[;\n]|&&", command.rstrip("; \n"))[-1]
    if last.endswith("&"):
        return False
    return bool(_WAITS_FOR_EVER.search(last) or ("sshd" in last and _IN_FOREGROUND.search(last)))
