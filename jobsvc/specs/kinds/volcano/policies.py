"""Lifecycle policies: their rules, and what they mean in a plan."""

from collections.abc import Iterator

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano.tasks import tasks_of
from jobsvc.specs.plan import Action, Reaction, Trigger
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report

TRIGGERS = {
    "PodFailed": Trigger.POD_FAILED,
    "PodEvicted": Trigger.POD_LOST,
    "TaskCompleted": Trigger.ROLE_SUCCEEDED,
    "TaskFailed": Trigger.ROLE_CRASHING,
}
ACTIONS = {
    "AbortJob": Action.SUSPEND,
    "CompleteJob": Action.SUCCEED,
    "RestartJob": Action.RESTART_JOB,
    "TerminateJob": Action.FAIL,
}


def events_of(policy: Json, path: FieldPath = SPEC) -> dict[str, FieldPath]:
    """Each of the policy's events, with where it is written."""
    events = {event: path / "events" / index for index, event in enumerate(policy.get("events", ()))}
    return events | ({policy["event"]: path / "event"} if "event" in policy else {})


def policy_owners(spec: Json) -> list[tuple[FieldPath, Json]]:
    """The job and its tasks: each has a list of its own."""
    return [(SPEC, spec), *tasks_of(spec)]


def policies_for(spec: Json, task: Json) -> list[Json]:
    """In the order in which Volcano searches them."""
    return [*task.get("policies", ()), *spec.get("policies", ())]


def action_on(event: str, spec: Json, task: Json) -> str | None:
    matches = (policy for policy in policies_for(spec, task) if events_of(policy).keys() & {event, "*"})
    return next((policy["action"] for policy in matches), None)


def reactions(spec: Json, task: Json) -> Iterator[Reaction]:
    for policy in policies_for(spec, task):
        if action := ACTIONS.get(policy["action"]):
            if "exitCode" in policy:
                yield Reaction(Trigger.POD_FAILED, action, exit_codes=(policy["exitCode"],))
            events = events_of(policy)
            for event, trigger in TRIGGERS.items():
                if event in events or "*" in events:
                    yield Reaction(trigger, action)
    # Without a policy, the other pods run on and the count at the end decides.
    yield Reaction(Trigger.POD_FAILED, Action.IGNORE)


def check_policies(owner: Json, owner_path: FieldPath, report: Report) -> None:
    """Of the job or of one task."""
    seen: dict[str | int, FieldPath] = {}
    for path, policy in entries(owner, "policies", owner_path):
        causes: dict[str | int, FieldPath] = {
            event: at for event, at in events_of(policy, path).items() if event
        }
        if "exitCode" in policy:
            if causes:
                report.error(
                    path / "exitCode", "conflict", "cannot be given together with an event; keep one"
                )
            elif policy["exitCode"] == 0:
                message = "cannot be 0, which is success; for that, use the event TaskCompleted"
                report.error(path / "exitCode", "invalid_value", message)
            causes[policy["exitCode"]] = path / "exitCode"
        elif not causes and report.intact(path):
            report.error(path / "event", "required", "is required, unless events or exitCode is given")
        for cause, at in causes.items():
            if seen.setdefault(cause, at) != at:
                report.error(at, "duplicate", f"{cause} already has a policy in this list; keep one")
    if "*" in seen and any(isinstance(cause, str) and cause != "*" for cause in seen):
        message = "* stands for every event, so the list can have no other; name the events instead"
        report.error(seen["*"], "conflict", message)
