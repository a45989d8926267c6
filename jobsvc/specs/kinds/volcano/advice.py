"""Warnings about Volcano Jobs that will never end, or whose policies do not do what they seem to."""

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano.plugin_advice import advise_on_plugins
from jobsvc.specs.kinds.volcano.policies import action_on, events_of, policies_for, policy_owners
from jobsvc.specs.kinds.volcano.tasks import restart_policy, serves_others, tasks_of, total
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report


def advise(manifest: Json, plan: Plan, report: Report) -> None:
    spec = manifest["spec"]
    _advise_on_ending(spec, plan, report)
    for owner_path, owner in policy_owners(spec):
        tasks = spec["tasks"] if owner is spec else [owner]
        for path, policy in entries(owner, "policies", owner_path):
            _advise_on_cause(policy, path, tasks, report)
            _advise_on_action(policy, path, spec, tasks, report)
    if not spec["minAvailable"] and "minSuccess" not in spec:
        message = "is 0 in every task, so the job succeeds even if all its pods fail; set it to at least 1"
        report.warn(SPEC / "minAvailable", "always_succeeds", message)
    advise_on_plugins(manifest, plan, report)


def _advise_on_ending(spec: Json, plan: Plan, report: Report) -> None:
    tasks = [(path, task) for path, task in tasks_of(spec) if task["replicas"]]
    servers = [task["name"] for _, task in tasks if serves_others(spec, task)]
    programs = [(path, task) for path, task in tasks if task["name"] not in servers]
    finite = [(path, task) for path, task in programs if restart_policy(task) != "Always"]
    leads = [(path, task) for path, task in finite if action_on("TaskCompleted", spec, task) == "CompleteJob"]
    ends_early = leads or 0 < spec.get("minSuccess", 0) <= total([task for _, task in finite])
    if not ends_early:
        for path, task in programs:
            if restart_policy(task) == "Always":
                _advise_on_always(task, path, report)
        has_policy = any(action_on("TaskCompleted", spec, task) == "CompleteJob" for _, task in programs)
        if servers and programs and not has_policy:
            lead = next(
                (path for path, task in programs if task["name"] == plan.roles[0].name), programs[0][0]
            )
            message = (
                f"has no TaskCompleted policy, and {servers[0]} never ends by itself, so the job keeps its "
                "resources after the work is done; add {event: TaskCompleted, action: CompleteJob}"
            )
            report.warn(lead / "policies", "never_ends", message)
    for path, task in leads if servers else ():
        if restart_policy(task) == "Never" and not _answers_failure(spec, task):
            message = (
                f"has no PodFailed policy, so if {task['name']} fails, {servers[0]} keeps the job running "
                "for ever; add {event: PodFailed, action: TerminateJob}, or RestartJob"
            )
            report.warn(path / "policies", "hangs_on_failure", message)


def _answers_failure(spec: Json, task: Json) -> bool:
    return bool(action_on("PodFailed", spec, task)) or any(
        "exitCode" in each for each in policies_for(spec, task)
    )


def _advise_on_always(task: Json, path: FieldPath, report: Report) -> None:
    cause = "is Always" if "restartPolicy" in task["template"]["spec"] else "is not set, which means Always"
    message = f"{cause}: the program starts again when it ends, so the job cannot succeed; use OnFailure"
    report.warn(path / "template" / "spec" / "restartPolicy", "never_ends", message)


def _advise_on_cause(policy: Json, path: FieldPath, tasks: list[Json], report: Report) -> None:
    events, restarts = events_of(policy, path), {restart_policy(task) for task in tasks}
    if "Never" not in restarts and ("PodFailed" in events or "exitCode" in policy):
        message = (
            "does not follow a crash: unless restartPolicy is Never, the container restarts in place and the "
            "pod does not fail; set that, or use the event TaskFailed"
        )
        report.warn(events.get("PodFailed", path / "exitCode"), "never_fires", message)
    if restarts == {"Never"} and "TaskFailed" in events and "PodFailed" not in events:
        message = "counts containers' restarts, and with restartPolicy: Never there are none; use PodFailed"
        report.warn(events["TaskFailed"], "never_fires", message)
    if "PodPending" in events and "timeout" not in policy:
        report.warn(
            path / "timeout", "never_fires", "is needed for PodPending to have any effect, such as 10m"
        )
    if not 0 <= policy.get("exitCode", 0) <= 255:
        report.warn(path / "exitCode", "never_fires", "never occurs on Linux, where codes are from 1 to 255")


def _advise_on_action(policy: Json, path: FieldPath, spec: Json, tasks: list[Json], report: Report) -> None:
    events, action = events_of(policy, path), policy["action"]
    if action == "CompleteJob":
        if events.keys() & {"*", "PodFailed", "PodEvicted", "TaskFailed"}:
            message = "CompleteJob reports this failure as a success; use TerminateJob to fail the job"
            report.warn(path / "action", "hides_failure", message)
    elif "*" in events and not any(action_on("TaskCompleted", spec, task) == "CompleteJob" for task in tasks):
        message = f"* includes TaskCompleted, so {action} follows success too; use PodFailed and PodEvicted"
        report.warn(events["*"], "undoes_success", message)
    if action == "RestartJob" and spec["maxRetry"] == 1:
        message = "counts the first run too, so with 1, RestartJob fails the job; write 2 for one retry"
        report.warn(SPEC / "maxRetry", "never_restarts", message)
