"""Which backend runs a job, and what the `pods` backend cannot do in Volcano's place."""

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds import choose_backend
from jobsvc.specs.kinds.volcano.flags import OPAQUE_PLUGINS, given_arguments, plugin_settings
from jobsvc.specs.kinds.volcano.policies import ACTIONS, TRIGGERS, events_of, policy_owners
from jobsvc.specs.kinds.volcano.schema import PLUGINS, RESOURCE
from jobsvc.specs.kinds.volcano.tasks import tasks_of
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report
from jobsvc.specs.target import Backend, Target

_JOB_FIELDS = {
    "networkTopology": "use pod affinity",
    "runningEstimate": "remove it",
    "volumes": "mount a PersistentVolumeClaim in each task's template",
}


def backend_for(spec: Json, target: Target) -> Backend:
    """Volcano would run an image of the user's choice in a container whose variables we cannot set."""
    adds_own_image = "wait-master-image" in given_arguments(spec, "pytorch")
    is_unsafe = (
        target.hides_gpus and adds_own_image and plugin_settings(spec, "pytorch")["wait-master-enabled"]
    )
    return Backend.PODS if is_unsafe else choose_backend(RESOURCE, target)


def refuse_what_needs_volcano(spec: Json, report: Report) -> None:
    for key, remedy in _JOB_FIELDS.items():
        if spec.get(key):
            _refuse(SPEC / key, remedy, report)
    for plugin in OPAQUE_PLUGINS:
        if plugin in spec.get("plugins", ()):
            _refuse(PLUGINS / plugin, "use the svc and env plugins to find the other pods", report)
    for path, task in tasks_of(spec):
        if "partitionPolicy" in task:
            _refuse(path / "partitionPolicy", "remove it", report)
        if task.get("topologyPolicy", "none") != "none":
            _refuse(path / "topologyPolicy", "remove it", report)
    for owner_path, owner in policy_owners(spec):
        for path, policy in entries(owner, "policies", owner_path):
            _check_policy(policy, path, report)
    if image := given_arguments(spec, "pytorch").get("wait-master-image"):
        message = "has no effect on plain pods, where a worker waits for the master in its own image"
        report.warn(PLUGINS / "pytorch" / image.position, "not_honoured", message)


def _check_policy(policy: Json, path: FieldPath, report: Report) -> None:
    if policy["action"] not in ACTIONS:
        _refuse(path / "action", f"use one of {', '.join(ACTIONS)}", report)
    if "timeout" in policy:
        _refuse(path / "timeout", "remove it, and the action follows at once", report)
    for event, at in events_of(policy, path).items():
        if event != "*" and event not in TRIGGERS:
            _refuse(at, f"use one of {', '.join(TRIGGERS)}", report)


def _refuse(path: FieldPath, remedy: str, report: Report) -> None:
    report.error(path, "needs_volcano", f"needs Volcano, and here the job runs as plain pods; {remedy}")
