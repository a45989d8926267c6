"""Where a job may run, ahead of whom, and for how long."""

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.gang import scheduling_claims
from jobsvc.specs.gang.request import UNNAMED_QUEUE
from jobsvc.specs.identity import PRIORITY_ANNOTATION
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import Template, entries
from jobsvc.specs.policy.images import check_image
from jobsvc.specs.policy.references import find_fields
from jobsvc.specs.policy.terms import CLUSTER, Level, Policy, permits, refusal
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.target import Backend, GangScheduler

UNKNOWN_PRIORITY_CLASS = "unknown_priority_class"
# In `allowed_tolerations`: every taint, and the toleration that has no key.
ALL_TAINTS = "all"
_RESERVED_NODES = (
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "CriticalAddonsOnly",
)
# Kubernetes' own, for nodes that are cordoned, broken or not yet set up.
_NODE_CONDITIONS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")
# Every pod gets these for 300 seconds, so they appear in what `kubectl get` prints.
_USUAL = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_REQUIRED_TERMS = "requiredDuringSchedulingIgnoredDuringExecution"


def check_placement(template: Template, policy: Policy, report: Report) -> None:
    spec, path = template.body["spec"], template.path / "spec"
    if spec.get("nodeName"):
        message = "bypasses the scheduler and its taints; use nodeSelector with kubernetes.io/hostname"
        report.error(path / "nodeName", "node_name_not_allowed", message)
    if spec.get("schedulingGroup"):
        _refuse_group(path / "schedulingGroup", report)
    _check_priority_class(spec.get("priorityClassName"), path / "priorityClassName", policy, report)
    for at, toleration in entries(spec, "tolerations", path):
        if report.intact(at):
            _check_toleration(toleration, at, policy, report)
    if spec.get("terminationGracePeriodSeconds", 0) > policy.max_grace_seconds:
        message = f"must be at most {policy.max_grace_seconds}, as a job that is stopped can run on this long"
        report.error(path / "terminationGracePeriodSeconds", "run_time_too_long", message)


def check_priority(priority: int, policy: Policy, report: Report) -> None:
    if priority > policy.max_priority:
        message = f"must be at most {policy.max_priority} for this tenant, not {priority}"
        report.error(ANNOTATIONS / PRIORITY_ANNOTATION, "priority_too_high", message)


def check_plan(manifest: Json, plan: Plan, policy: Policy, report: Report) -> None:
    """The rules that read the plan."""
    check_on_target(plan, policy, report)
    for what, value, path in scheduling_claims(plan):
        if what == "priority_class":
            _check_priority_class(value, path, policy, report)
        elif what == "workload_priority_class":
            # These are Kueue's own objects, whose values we do not know.
            named = [name for name in policy.allowed_priority_classes if name != CLUSTER]
            _check_class_allowed(value, path, named, report)
        elif what == "toleration":
            _check_toleration(value, path, policy, report)
        elif what == "pod_group":
            _refuse_group(path, report)
    _check_run_time(manifest, plan.run.deadline_seconds, policy, report)


def check_on_target(plan: Plan, policy: Policy, report: Report) -> None:
    """The rules that one manifest can meet under one target and break under another.

    Only a controller adds images, only YuniKorn reads a plain `queue` label, and the default queue and the
    job's own namespace are the target's.
    """
    for path, image in plan.added_images.items():
        check_image(image, path, policy, report)
    for role in plan.roles:
        affinity = role.template["spec"].get("affinity", {})
        _check_affinity(affinity, role.path / "spec" / "affinity", plan, policy, report)
    for what, value, path in scheduling_claims(plan):
        if what == "affinity":
            _check_affinity(value, path, plan, policy, report)
        elif what == "queue" and value != (plan.target.default_queue or UNNAMED_QUEUE):
            _check_queue(value, path, plan, policy, report)


def _check_queue(name: str, path: FieldPath, plan: Plan, policy: Policy, report: Report) -> None:
    # An operator may hand the name to a scheduler that the cluster's settings do not mention.
    has_operator = plan.backend is Backend.OPERATOR and "." in plan.owner.api_version
    if not policy.allowed_queues and plan.target.gang_scheduler == GangScheduler.NONE and not has_operator:
        return  # There are no queues, and the name is dropped.
    if not permits(policy.allowed_queues, name):
        report.error(path, "queue_not_allowed", refusal(f"the queue {show(name)}", policy.allowed_queues))


def _refuse_group(path: FieldPath, report: Report) -> None:
    message = "names a group that may be another job's; remove it, as the service makes each job its own"
    report.error(path, "another_jobs_object", message)


def _check_priority_class(name: str | None, path: FieldPath, policy: Policy, report: Report) -> None:
    if not name:
        return
    existing = policy.cluster.priority_classes
    if policy.cluster.has_no_other_classes and name not in existing:
        hint = did_you_mean(name, existing) or "; leave it out, or ask a platform admin which there are"
        report.error(path, UNKNOWN_PRIORITY_CLASS, f"the cluster has no priority class {show(name)}{hint}")
    else:
        _check_class_allowed(name, path, policy.priority_classes, report)


def _check_class_allowed(name: str, path: FieldPath, allowed: list[str], report: Report) -> None:
    if name and not permits(allowed, name, privileged=name.startswith("system-")):
        report.error(path, "priority_class_not_allowed", refusal(f"the priority class {show(name)}", allowed))


def _check_toleration(toleration: Json, path: FieldPath, policy: Policy, report: Report) -> None:
    allowed, key = policy.taints, toleration.get("key")
    if ALL_TAINTS in allowed or (key in _USUAL and toleration.get("effect") == "NoExecute"):
        return
    if not key:
        message = "tolerates every taint, which this tenant may not; name the key, such as nvidia.com/gpu"
        report.error(path, "toleration_not_allowed", message)
    elif not permits(allowed, key, privileged=key in _RESERVED_NODES or key.startswith(_NODE_CONDITIONS)):
        report.error(path / "key", "toleration_not_allowed", refusal(f"the taint {show(key)}", allowed))


def _check_affinity(affinity: Json, path: FieldPath, plan: Plan, policy: Policy, report: Report) -> None:
    """The scheduler honours anti-affinity both ways, so one small pod could keep others out of a zone."""
    if policy.pod_security == Level.PRIVILEGED:
        return
    message = (
        "would keep other tenants' pods away from this one's nodes; remove it, to mean this tenant's own"
    )
    for at, term in entries(affinity.get("podAntiAffinity", {}), _REQUIRED_TERMS, path / "podAntiAffinity"):
        if "namespaceSelector" in term:
            report.error(at / "namespaceSelector", "affinity_not_allowed", message)
        if set(term.get("namespaces", ())) - {plan.target.namespace}:
            report.error(at / "namespaces", "affinity_not_allowed", message)


def _check_run_time(manifest: Json, asked: int | None, policy: Policy, report: Report) -> None:
    longest = policy.max_run_seconds
    if asked is None and (seconds := policy.run_seconds(None)):
        message = f"sets no deadline, so the job is stopped after the tenant's default of {seconds} seconds"
        report.change(SPEC, "default_run_time", message)
    elif asked and longest and asked > longest:
        # The job's own is the one nearest the top: pods have a field of the same name.
        stated = find_fields(manifest["spec"], ("activeDeadlineSeconds",), SPEC)
        paths = [path for path, value in stated if value == asked]
        path = min(paths, key=lambda path: len(path.parts), default=SPEC)
        report.error(
            path, "run_time_too_long", f"must be at most {longest} seconds for this tenant, not {asked}"
        )
