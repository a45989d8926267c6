"""What Volcano's webhook and CRD fill in, and our limit on restarts."""

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano.policies import action_on
from jobsvc.specs.kinds.volcano.schema import PLUGINS
from jobsvc.specs.kinds.volcano.tasks import restart_policy, tasks_of, total
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import INT32_MAX
from jobsvc.specs.target import Target
from jobsvc.specs.trees import section

SCHEDULER = "volcano"
QUEUE = "default"
MAX_RETRY = 3
# A Volcano Job has no field for it, and Volcano lets a container restart for ever.
BACKOFF_ANNOTATION = "jobsvc/backoff-limit"
_IMPLIED_PLUGINS = {"mpi": ("svc", "ssh"), "pytorch": ("svc",), "ray": ("svc",), "tensorflow": ("svc",)}


def default(manifest: Json, target: Target, report: Report) -> None:
    spec = manifest["spec"]
    report.default(spec, SPEC / "schedulerName", SCHEDULER)
    report.default(spec, SPEC / "queue", QUEUE)
    _default_if_zero(spec, SPEC / "maxRetry", MAX_RETRY, "write 1 for a single run", report)
    for index, (path, task) in enumerate(tasks_of(spec)):
        report.default(task, path / "name", f"default{index}")
        _default_task(task, path, report)
    gang = total(spec["tasks"], "minAvailable")
    _default_if_zero(spec, SPEC / "minAvailable", gang, "write 1 to place pods singly", report)
    _default_topology(spec, SPEC, report)
    plugins = spec.get("plugins", {})
    for plugin, implied in _IMPLIED_PLUGINS.items():
        for name in implied if plugin in plugins else ():
            report.default(plugins, PLUGINS / name, [])
    if any(restart_policy(task) != "Never" for task in spec["tasks"]):
        annotations = section(manifest, "metadata", "annotations")
        report.default(annotations, ANNOTATIONS / BACKOFF_ANNOTATION, str(_backoff_limit(spec, target)))


def _default_task(task: Json, path: FieldPath, report: Report) -> None:
    if "replicas" not in task:
        message = "is not set, which to Volcano means 0, so this task has no pods; set it"
        report.warn(path / "replicas", "no_pods", message)
    report.default(task, path / "replicas", 0)
    partitions = task.get("partitionPolicy", {})
    minimum = partitions.get("minPartitions", 0) * partitions.get("partitionSize", 0)
    report.default(task, path / "minAvailable", min(minimum, task["replicas"]) or task["replicas"])
    _default_if_zero(task, path / "maxRetry", MAX_RETRY, "the least is 1", report)
    _default_topology(partitions, path / "partitionPolicy", report)
    if task["template"]["spec"].get("hostNetwork"):
        dns_policy = path / "template" / "spec" / "dnsPolicy"
        report.default(task["template"]["spec"], dns_policy, "ClusterFirstWithHostNet")


def _default_if_zero(parent: Json, path: FieldPath, value: int, remedy: str, report: Report) -> None:
    key = str(path.parts[-1])
    if parent.get(key) == 0 and value:
        del parent[key]
        report.warn(path, "overridden", f"0 means unset to Volcano, so it becomes {value}; {remedy}")
    report.default(parent, path, value)


def _default_topology(parent: Json, path: FieldPath, report: Report) -> None:
    if "networkTopology" in parent:
        report.default(parent["networkTopology"], path / "networkTopology" / "mode", "hard")


def _backoff_limit(spec: Json, target: Target) -> int:
    """High enough that the job's own TaskFailed policies act first, in each of its runs."""
    foreseen = total([task for task in spec["tasks"] if action_on("TaskFailed", spec, task)], "maxRetry")
    return min(max(target.default_backoff_limit, foreseen and foreseen * spec["maxRetry"] + 1), INT32_MAX)
