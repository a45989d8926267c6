"""What Kubeflow's kinds have in common: replica specs, the run policy and conditions."""

from collections.abc import Iterator, Sequence

from jobsvc.specs.findings import ROOT, SPEC, FieldPath, Json
from jobsvc.specs.forms.common import Placer
from jobsvc.specs.forms.durations import seconds_in
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.kinds import check_managed_by
from jobsvc.specs.metadata import ANNOTATIONS, asks_to_suspend, check_switch
from jobsvc.specs.plan import Action, CleanPods, Gang, GangFields, Reaction, Role, RunPolicy, Trigger
from jobsvc.specs.pods import Template
from jobsvc.specs.pods.resource_rules import check_amounts
from jobsvc.specs.report import Report, did_you_mean
from jobsvc.specs.schemas import (
    BOOLEAN,
    DNS_SUBDOMAIN,
    MAX_PODS,
    POD_TEMPLATE,
    QUANTITY,
    TEXT,
    choice,
    integer,
    map_of,
    record,
)
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import (
    PAST_DEADLINE,
    SUSPENDED_BY_QUEUE,
    TOO_MANY_FAILURES,
    Phase,
    Verdict,
    true_conditions,
)
from jobsvc.specs.target import GangScheduler, Target
from jobsvc.specs.trees import section

RUN_POLICY = SPEC / "runPolicy"
RESTART_ALL_ANNOTATION = PREFIX + "restart-all"
LABEL_PREFIX = "training.kubeflow.org/"
SCHEDULING_POLICY = RUN_POLICY / "schedulingPolicy"
GANG_FIELDS = GangFields(
    min_members=SCHEDULING_POLICY / "minAvailable",
    queue=SCHEDULING_POLICY / "queue",
    priority_class=SCHEDULING_POLICY / "priorityClass",
    timeout_seconds=SCHEDULING_POLICY / "scheduleTimeoutSeconds",
    suspend=RUN_POLICY / "suspend",
)

REPLICA_SPEC_FIELDS = {
    "replicas": integer(0, MAX_PODS),
    "restartPolicy": choice("Always", "OnFailure", "Never", "ExitCode"),
    "template": POD_TEMPLATE,
}
REPLICA_SPECS = map_of(record(REPLICA_SPEC_FIELDS, required=["template"]))
SCHEDULING_POLICY_FIELDS = {
    "minAvailable": integer(1),
    "minResources": map_of(QUANTITY),
    "priorityClass": DNS_SUBDOMAIN,
    "queue": TEXT,
    "scheduleTimeoutSeconds": integer(),
}
RUN_POLICY_FIELDS = {
    "activeDeadlineSeconds": integer(1),
    "backoffLimit": integer(),
    "cleanPodPolicy": choice(*CleanPods),
    "managedBy": TEXT,
    "schedulingPolicy": record(SCHEDULING_POLICY_FIELDS),
    "suspend": BOOLEAN,
    "ttlSecondsAfterFinished": integer(),
}


def fold_role_names(specs: Json, roles: Sequence[str], path: FieldPath, report: Report) -> None:
    """Renames `worker` to `Worker`. With both spellings, `check_role_names` refuses the odd one."""
    proper = {role.lower(): role for role in roles}
    for written in list(specs):
        role = proper.get(written.lower())
        if role and role not in specs:
            specs[role] = specs.pop(written)
            report.trace(path / role, path / written)
            report.change(path / role, "renamed", f"renamed from {written}")


def check_role_names(specs: Json, roles: Sequence[str], path: FieldPath, report: Report) -> None:
    proper = {role.lower(): role for role in roles}
    listed = " and ".join(filter(None, (", ".join(roles[:-1]), roles[-1])))
    for written in specs:
        if written not in roles and (role := proper.get(written.lower())) in specs:
            report.error(path / written, "duplicate", f"is the same role as {role}; keep one")
        elif written not in roles:
            message = f"is not a role of this kind, which has {listed}{did_you_mean(written, roles)}"
            report.error(path / written, "unknown_role", message)


def replica_templates(specs: Json, path: FieldPath) -> list[Template]:
    return [
        Template(role.lower(), path / role / "template", spec["template"]) for role, spec in specs.items()
    ]


def default_run_policy(spec: Json, target: Target, report: Report, clean_pods: str = "None") -> None:
    policy = spec.setdefault("runPolicy", {})
    report.default(policy, RUN_POLICY / "cleanPodPolicy", clean_pods)
    report.default(policy, RUN_POLICY / "backoffLimit", target.default_backoff_limit)


def check_run_policy(spec: Json, specs_key: str, own_controller: str, report: Report) -> None:
    policy = spec["runPolicy"]
    check_managed_by(policy, RUN_POLICY, own_controller, report)
    scheduling, path = policy.get("schedulingPolicy", {}), SCHEDULING_POLICY
    check_amounts(scheduling.get("minResources", {}), path / "minResources", report)
    specs = spec[specs_key]
    pods = sum(replica.get("replicas", 0) for replica in specs.values())
    counts = [SPEC / specs_key / role / "replicas" for role in specs]
    if specs and scheduling.get("minAvailable", 0) > pods and report.intact(*counts):
        message = f"must be at most the job's {pods} pods, or the gang can never be complete"
        report.error(path / "minAvailable", "too_large", message)


def restarts_all(manifest: Json) -> bool:
    return bool(manifest["metadata"].get("annotations", {}).get(RESTART_ALL_ANNOTATION) == "true")


def form_run_policy(values: Json, pods: int, report: Report) -> Json:
    """For a short form."""
    policy: Json = {}
    placer = Placer(values, report, policy, RUN_POLICY)
    placer.place("retry", "backoffLimit")
    placer.place("clean_pod_policy", "cleanPodPolicy")
    placer.place("queue", "schedulingPolicy", "queue")
    if values["gang"]:
        placer.place("gang", "schedulingPolicy", "minAvailable", value=pods)
    for field, key in (
        ("running_timeout", "activeDeadlineSeconds"),
        ("ttl_after_finished", "ttlSecondsAfterFinished"),
    ):
        placer.place(field, key, value=seconds_in(str(values[field])))
    return policy


def mark_retries(metadata: Json, values: Json, report: Report) -> Json:
    """For a short form: a rank that restarted alone could not rejoin the others."""
    if values["retry"]:
        section(metadata, "annotations")[RESTART_ALL_ANNOTATION] = "true"
        report.trace(ANNOTATIONS / RESTART_ALL_ANNOTATION, ROOT / "retry")
    return metadata


def check_restart_all(manifest: Json, specs_key: str, report: Report) -> None:
    check_switch(manifest["metadata"], RESTART_ALL_ANNOTATION, report)
    for role, replica in manifest["spec"][specs_key].items() if restarts_all(manifest) else ():
        if replica.get("restartPolicy", "Never") != "Never":
            message = f"must be Never, as {RESTART_ALL_ANNOTATION} restarts all the pods together instead"
            report.error(SPEC / specs_key / role / "restartPolicy", "conflict", message)


def plan_run_policy(manifest: Json) -> RunPolicy:
    policy = manifest["spec"]["runPolicy"]
    return RunPolicy(
        clean_pods=CleanPods(policy["cleanPodPolicy"]),
        deadline_seconds=policy.get("activeDeadlineSeconds"),
        ttl_seconds=policy.get("ttlSecondsAfterFinished"),
        suspend=asks_to_suspend(manifest, policy),
        backoff_limit=policy["backoffLimit"],
        restart_all=restarts_all(manifest),
    )


def plan_gang(manifest: Json, pods: int, *, enough: int | None = None) -> Gang:
    """`enough` is how many of the pods an elastic job can start with."""
    policy = manifest["spec"]["runPolicy"].get("schedulingPolicy", {})
    return Gang(
        min_members=min(policy.get("minAvailable", enough or pods), pods),
        requested=bool(policy),
        min_resources={name: str(amount) for name, amount in policy.get("minResources", {}).items()},
        queue=policy.get("queue") or None,
        priority_class=policy.get("priorityClass"),
        timeout_seconds=policy.get("scheduleTimeoutSeconds"),
        fields=GANG_FIELDS,
        owner_fields=GANG_FIELDS,
        controller_groups=(GangScheduler.VOLCANO, GangScheduler.COSCHEDULING),
    )


def pod_restart_policy(replica_policy: str) -> str:
    return "Never" if replica_policy == "ExitCode" else replica_policy


def complete_pod(pod: Json, labels: dict[str, str], replica_policy: str) -> None:
    """What the operators do to every pod. `labels` are without their prefix."""
    section(pod, "metadata", "labels").update({LABEL_PREFIX + key: value for key, value in labels.items()})
    pod["spec"]["restartPolicy"] = pod_restart_policy(replica_policy)


def failure_reactions(replica_policy: str) -> Iterator[Reaction]:
    if replica_policy == "ExitCode":
        # From 128 up, a signal ended the program. That, or no exit code at all, is worth another try.
        yield Reaction(Trigger.POD_FAILED, Action.FAIL, exit_codes=range(128))
    if replica_policy != "Never":
        yield Reaction(Trigger.POD_FAILED, Action.REPLACE_POD)


def advise_on_restart_policy(replica: Json, path: FieldPath, report: Report) -> None:
    own, policy = replica["template"]["spec"].get("restartPolicy"), replica["restartPolicy"]
    if own and own != pod_restart_policy(policy):
        message = (
            f"{own} has no effect: the role's restartPolicy, {policy}, replaces it; set it beside replicas"
        )
        report.warn(path / "template" / "spec" / "restartPolicy", "overridden", message)


def advise_on_labels(role: Role, report: Report) -> None:
    for key in role.template.get("metadata", {}).get("labels", ()):
        if key.startswith(LABEL_PREFIX):
            message = "is the operator's own label, which is set for each pod; remove it"
            report.warn(role.path / "metadata" / "labels" / key, "overridden", message)


def leave_run_policy_to_us(spec: Json) -> None:
    """The operator must not remove pods before their logs are stored, and it notices deadlines late.

    It would also add up the ranks' restarts against the backoff limit, and may then delete the pods.
    """
    policy = spec["runPolicy"]
    policy["cleanPodPolicy"] = "None"
    for key in ("ttlSecondsAfterFinished", "activeDeadlineSeconds", "backoffLimit", "suspend", "managedBy"):
        policy.pop(key, None)


def read_conditions(obj: Json) -> Verdict:
    true = true_conditions(obj)
    if "Failed" in true:
        return _failure(true["Failed"])
    if "Succeeded" in true:
        return Verdict(Phase.SUCCEEDED)
    if "Suspended" in true:
        return SUSPENDED_BY_QUEUE
    if "Running" in true and "Restarting" not in true:
        return Verdict(Phase.RUNNING)
    return Verdict(Phase.STARTING)


def _failure(condition: Json) -> Verdict:
    # The training operator has one reason for every failure, so only the message tells them apart.
    reason, message = condition.get("reason", ""), condition.get("message", "")
    if "BackoffLimitExceeded" in reason or "backoff limit" in message:
        return Verdict(Phase.FAILED, *TOO_MANY_FAILURES)
    if "DeadlineExceeded" in reason or "specified deadline" in message:
        return Verdict(Phase.FAILED, *PAST_DEADLINE)
    return Verdict(Phase.FAILED, Reason.POD_FAILED, message or "The operator reports that the job failed.")
