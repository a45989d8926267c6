"""The life of a pod on a simulated node, as a pure function of the pod and the time."""

import math
from datetime import UTC, datetime

from sandbox.kube import Object

RUN_SECONDS = "sandbox.local/run-seconds"
EXIT_CODE = "sandbox.local/exit-code"
# With this annotation a pod writes one more line as it ends, so that a log which was cut can be told.
SIGNS_OFF = "sandbox.local/signs-off"
LOG = "This pod is simulated: nothing was executed.\n"
# A label of a node. Every pod there fails at once, and its log tells of a faulty GPU.
FAULTY = "sandbox.local/faulty"
DEFAULT_RUN_SECONDS = 2
TERMINATED_BY_SIGNAL = 143
FINAL_PHASES = ("Succeeded", "Failed")


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def last_line(uid: str) -> str:
    return f"Pod {uid} has ended.\n"


def doomed(pod: Object) -> Object:
    """The pod as it behaves on a faulty node."""
    return pod | {"metadata": pod["metadata"] | {"annotations": {RUN_SECONDS: "0", EXIT_CODE: "1"}}}


def due(pod: Object) -> float:
    """When the pod next needs attention."""
    status = pod["status"]
    if "deletionTimestamp" in pod["metadata"] and pod["metadata"].get("deletionGracePeriodSeconds"):
        return 0
    if status["phase"] in FINAL_PHASES:
        return math.inf
    if status["phase"] == "Pending" or "deletionTimestamp" in pod["metadata"]:
        return 0
    return min(_deadline(pod), _exit_time(pod))


def next_status(pod: Object, now: float) -> Object:
    """The status of an unfinished pod that is due."""
    if "deletionTimestamp" in pod["metadata"]:
        return _status(pod, now, TERMINATED_BY_SIGNAL)
    if pod["status"]["phase"] == "Pending":
        return _status(pod, now, None)
    if _deadline(pod) <= _exit_time(pod):
        message = "Pod was active on the node longer than the specified deadline"
        return _status(pod, now, TERMINATED_BY_SIGNAL) | {"reason": "DeadlineExceeded", "message": message}
    code, policy = int(_annotation(pod, EXIT_CODE, 0)), pod["spec"]["restartPolicy"]
    if policy == "Never" or (policy == "OnFailure" and code == 0):
        return _status(pod, now, code)
    status = _status(pod, now, None)
    for container in status["containerStatuses"]:
        container["lastState"] = _terminated(code, _started_at(pod, now), now)
        container["lastState"]["terminated"]["containerID"] = container["containerID"]
        container["restartCount"] += 1
        container["containerID"] = _container_id(container["name"], container["restartCount"])
    return status


def _container_id(name: str, restarts: object) -> str:
    return f"simulated://{name}-{restarts}"


def _annotation(pod: Object, name: str, default: float) -> float:
    try:
        return float(pod["metadata"].get("annotations", {}).get(name, default))
    except ValueError:
        return default


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _deadline(pod: Object) -> float:
    return _seconds(pod["status"]["startTime"]) + float(pod["spec"].get("activeDeadlineSeconds", math.inf))


def _exit_time(pod: Object) -> float:
    return _seconds(_started_at(pod, 0)) + _annotation(pod, RUN_SECONDS, DEFAULT_RUN_SECONDS)


def _first_container(pod: Object) -> Object:
    return dict(pod["status"].get("containerStatuses", [{}])[0])


def _started_at(pod: Object, otherwise: float) -> str:
    running = _first_container(pod).get("state", {}).get("running", {})
    return str(running.get("startedAt", timestamp(otherwise)))


def _terminated(code: int, started_at: str, now: float) -> Object:
    reason = "Error" if code else "Completed"
    return {
        "terminated": {
            "exitCode": code,
            "reason": reason,
            "startedAt": started_at,
            "finishedAt": timestamp(now),
        }
    }


def _status(pod: Object, now: float, exit_code: int | None) -> Object:
    """Every container starts running now or, given an exit code, ends now."""
    running = exit_code is None
    start_time = pod["status"].get("startTime", timestamp(now))
    if exit_code is None:
        phase, state = "Running", {"running": {"startedAt": timestamp(now)}}
    else:
        phase, state = (
            "Failed" if exit_code else "Succeeded",
            _terminated(exit_code, _started_at(pod, now), now),
        )

    def statuses(key: str, **fields: object) -> list[Object]:
        return [
            {"name": each["name"], "image": each["image"], "imageID": "", **fields}
            | {"containerID": _container_id(each["name"], fields["restartCount"])}
            for each in pod["spec"].get(key, [])
        ]

    ours = {"Initialized": True, "ContainersReady": running, "Ready": running}
    conditions = [each for each in pod["status"].get("conditions", []) if each["type"] not in ours]
    observed = {"observedGeneration": pod["metadata"].get("generation", 0)}
    conditions += [
        {"type": name, "status": str(value), "lastTransitionTime": timestamp(now), **observed}
        for name, value in ours.items()
    ]
    before = _first_container(pod)
    initialized = _terminated(0, start_time, _seconds(start_time))
    return {
        **pod["status"],
        **observed,
        "phase": phase,
        "startTime": start_time,
        "conditions": conditions,
        "initContainerStatuses": statuses("initContainers", state=initialized, ready=True, restartCount=0),
        "containerStatuses": statuses(
            "containers",
            state=state,
            lastState=before.get("lastState", {}),
            ready=running,
            started=running,
            restartCount=before.get("restartCount", 0),
        ),
    }
