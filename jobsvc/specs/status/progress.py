"""What an attempt has come to and what to do about it, as a pure function of the plan and the pods.

The pods are all that the attempt ever had, oldest first, each as it was last seen. Retries are counted from
them, so there is no counter that a crash could leave wrong.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jobsvc.specs.plan import Action, Plan, Prerequisite, Quorum, Role, Trigger
from jobsvc.specs.render import pod_name
from jobsvc.specs.status.endings import failure_of, loss_of
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict

# A node that turns a pod away every time would otherwise have it replaced without end.
MAX_LOSSES_PER_REPLICA = 10
SUCCEEDED = Verdict(Phase.SUCCEEDED, Reason.COMPLETED, "The job completed successfully.")
PHASE_AFTER = {
    Action.FAIL: Phase.FAILED,
    Action.SUCCEED: Phase.SUCCEEDED,
    Action.SUSPEND: Phase.SUSPENDED,
    Action.RESTART_JOB: Phase.RESTARTING,
}
# Stand-ins for times that are not known, which sort before and after every real one.
EARLIEST, LATEST = "", "~"

Ending = tuple[str, Verdict]


@dataclass(frozen=True)
class Progress:
    verdict: Verdict
    create: tuple[tuple[Role, int], ...] = ()
    # Pods that have to go, so that their replacements can have their names.
    delete: tuple[Pod, ...] = ()


def judge_pods(plan: Plan, pods: Sequence[Pod]) -> Progress:
    """For the `pods` backend."""
    roles = {role.name: role for role in plan.roles}
    pods = [pod for pod in pods if pod.role in roles]
    current = {pod.name: pod for pod in pods}
    replaced = {pod.uid for pod in pods if _action_for(roles[pod.role], pod) is Action.REPLACE_POD}
    kept = [pod for pod in current.values() if pod.uid not in replaced]

    failures = [pod for pod in pods if pod.uid in replaced and not pod.lost]
    endings = [
        *_successes(plan, kept),
        *(ending for pod in kept for ending in _pod_endings(roles[pod.role], pod)),
        *(ending for role in plan.roles for ending in _role_endings(role, kept)),
        *_retries_used_up(plan, pods, failures),
        *_repeated_losses(pods),
    ]
    if endings:
        return Progress(_first_of(endings))
    if len(kept) == plan.replicas and all(pod.ended for pod in kept):
        return Progress(_final_count(plan, kept))

    create = []
    for role in plan.roles:
        if role.starts_after and not _may_start(role, role.starts_after, kept, current):
            if not any(pod.active for pod in current.values()) and _all_ended(plan, role, kept):
                return Progress(_never_started(role))
            continue
        for index in range(role.replicas):
            pod = current.get(pod_name(plan, role, index))
            if pod is None or (pod.uid in replaced and pod.gone_at):
                create.append((role, index))
    delete = tuple(pod for pod in current.values() if pod.uid in replaced and not pod.gone_at)
    return Progress(Verdict(_live_phase(plan, kept)), tuple(create), delete)


def judge_operator(plan: Plan, reported: Verdict, pods: Sequence[Pod]) -> Verdict:
    """For the `operator` backend: the controller's word, corrected by what the pods show."""
    if reported.phase is Phase.SUCCEEDED:
        return SUCCEEDED
    if reported.phase is Phase.FAILED:
        newest = max((pod.created_at for pod in pods), default=EARLIEST)
        # Where the job's own policy says what a loss leads to, the controller has done just that.
        ruled = {role.name for role in plan.roles if _reaction(role, Trigger.POD_LOST) in PHASE_AFTER}
        # A disruption that the controller answered with a new pod is not what ended the job.
        for pod in (pod for pod in pods if pod.role not in ruled):
            if pod.disrupted and (pod.disrupted_at or pod.finished_at or pod.created_at) >= newest:
                return loss_of(pod)
    elif reported.phase in (Phase.STARTING, Phase.RUNNING):
        # Not every controller limits the restarts of containers.
        for _, verdict in _retries_used_up(plan, pods, []):
            return verdict
    return reported


def _first_of(endings: list[Ending]) -> Verdict:
    """What happened first, so that the result does not depend on how often we looked."""
    _, first = min(endings, key=lambda ending: (ending[0], ending[1].phase is not Phase.SUCCEEDED))
    succeeded = any(verdict.phase is Phase.SUCCEEDED for _, verdict in endings)
    # A job that finished without its lost pod has no need to run again.
    return SUCCEEDED if succeeded and first.phase is Phase.DISRUPTED else first


def _exit_code(role: Role, pod: Pod) -> int | None:
    main = pod.container(role.main_container)
    return main.run.exit_code if main and main.run else None


def _reaction(role: Role, trigger: Trigger, exit_code: int | None = None) -> Action | None:
    for reaction in role.reactions:
        if reaction.trigger is trigger and (reaction.exit_codes is None or exit_code in reaction.exit_codes):
            return reaction.action
    return None


def _action_for(role: Role, pod: Pod) -> Action | None:
    """What the plan asks for, if this pod was lost or has failed."""
    if pod.lost:
        return _reaction(role, Trigger.POD_LOST)
    exit_code = _exit_code(role, pod)
    action = _reaction(role, Trigger.POD_FAILED, exit_code) or Action.FAIL
    if pod.phase == "Failed":
        return action
    # A sidecar can keep a pod `Running` long after its work has died.
    is_dead = bool(exit_code) and pod.restart_policy == "Never"
    return action if is_dead and action is not Action.REPLACE_POD else None


def _pod_endings(role: Role, pod: Pod) -> Iterator[Ending]:
    action = _action_for(role, pod)
    # A loss goes before failures, as those are most likely its peers dying of it.
    if pod.lost and action not in PHASE_AFTER:
        yield EARLIEST, loss_of(pod)
    elif action in PHASE_AFTER:
        cause = loss_of(pod) if pod.lost else failure_of(pod)
        yield (
            EARLIEST if pod.lost else pod.finished_at,
            _outcome(action, cause.reason, cause.message, cause.pod_uid),
        )


def _role_endings(role: Role, pods: Sequence[Pod]) -> Iterator[Ending]:
    own = [pod for pod in pods if pod.role == role.name]
    action = _reaction(role, Trigger.ROLE_SUCCEEDED)
    if action in PHASE_AFTER and (at := _reached_at(Quorum(role.replicas, role.name), own)) is not None:
        yield at, _outcome(action, Reason.ROLE_COMPLETED, f"Every {role.name} pod completed.")
    action = _reaction(role, Trigger.ROLE_CRASHING)
    restarts = sum(pod.restarts for pod in own)
    if action in PHASE_AFTER and role.restart_limit is not None and restarts >= max(role.restart_limit, 1):
        yield LATEST, _outcome(action, Reason.CRASH_LOOP, f"The {role.name} pods restarted {restarts} times.")


def _outcome(action: Action, reason: Reason | None, message: str, pod_uid: str = "") -> Verdict:
    return SUCCEEDED if action is Action.SUCCEED else Verdict(PHASE_AFTER[action], reason, message, pod_uid)


def _successes(plan: Plan, pods: Sequence[Pod]) -> Iterator[Ending]:
    if plan.succeeds_when and (at := _reached_at(plan.succeeds_when, pods)) is not None:
        yield at, SUCCEEDED


def _members(quorum: Quorum, pods: Sequence[Pod]) -> list[Pod]:
    return [pod for pod in pods if quorum.role in (None, pod.role)]


def _reached_at(quorum: Quorum, pods: Sequence[Pod]) -> str | None:
    times = sorted(pod.finished_at for pod in _members(quorum, pods) if pod.succeeded)
    return times[quorum.pods - 1] if 0 < quorum.pods <= len(times) else None


def _retries_used_up(plan: Plan, pods: Sequence[Pod], failures: Sequence[Pod]) -> Iterator[Ending]:
    limit = plan.run.backoff_limit
    restarts = sum(pod.restarts for pod in pods)
    retries = restarts + len(failures)
    # As the operators count: a restart that reaches the limit ends the job, a replaced pod has its run.
    if limit is not None and (retries > limit or (restarts and retries == limit)):
        culprit = failures[-1] if failures else max(pods, key=lambda pod: pod.restarts)
        message = f"The backoff limit of {limit} was reached. {failure_of(culprit).message}"
        yield LATEST, Verdict(Phase.FAILED, Reason.BACKOFF_LIMIT_EXCEEDED, message, culprit.uid)


def _repeated_losses(pods: Sequence[Pod]) -> Iterator[Ending]:
    losses: Counter[str] = Counter()
    for pod in pods:
        losses[pod.name] += pod.lost
        if losses[pod.name] > MAX_LOSSES_PER_REPLICA:
            yield LATEST, loss_of(pod)


def _final_count(plan: Plan, pods: Sequence[Pod]) -> Verdict:
    required = [*plan.required_successes, *([plan.succeeds_when] if plan.succeeds_when else [])]
    for quorum in required:
        failed = [pod for pod in _members(quorum, pods) if not pod.succeeded]
        if failed and len(_members(quorum, pods)) - len(failed) < quorum.pods:
            return failure_of(min(failed, key=lambda pod: pod.finished_at))
    return SUCCEEDED


def _may_start(role: Role, after: Prerequisite, kept: Sequence[Pod], current: dict[str, Pod]) -> bool:
    if any(pod.role == role.name for pod in current.values()):
        return True
    met = (
        sum(pod.ready or pod.succeeded for pod in _members(quorum, kept)) >= quorum.pods
        for quorum in after.quorums
    )
    return any(met) if after.any_one else all(met)


def _all_ended(plan: Plan, waiting: Role, pods: Sequence[Pod]) -> bool:
    """Whether the roles that `waiting` starts after have had all their pods."""
    assert waiting.starts_after
    names = {quorum.role for quorum in waiting.starts_after.quorums}
    expected = sum(role.replicas for role in plan.roles if role.name in names)
    return sum(pod.role in names and pod.ended for pod in pods) >= expected


def _never_started(role: Role) -> Verdict:
    return Verdict(Phase.FAILED, Reason.POD_FAILED, f"The pods that {role.name} starts after have failed.")


def _live_phase(plan: Plan, pods: Sequence[Pod]) -> Phase:
    up = [pod for pod in pods if pod.phase in ("Running", "Succeeded", "Failed")]
    lead = next(role for role in plan.roles if role.replicas)
    is_up = len(up) >= plan.gang.min_members and any(pod.role == lead.name for pod in up)
    return Phase.RUNNING if is_up else Phase.STARTING
