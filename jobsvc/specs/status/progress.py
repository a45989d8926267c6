"""What an attempt has come to and what to do about it, as a pure function of the plan and the pods.

The pods are all that the attempt ever had, oldest first, each as it was last seen. Retries are counted from
them, so there is no counter that a crash could leave wrong.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from jobsvc.specs.gang import places_replacements
from jobsvc.specs.plan import Action, Plan, Prerequisite, Quorum, Role, Trigger
from jobsvc.specs.render import pod_name
from jobsvc.specs.status.endings import failure_of, final_stop, loss_of, outlived_peer
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reactions import PHASE_AFTER, action_for, reaction_to
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.retries import out_of_retries, retry_together, role_out_of_retries
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.target import Backend

# A node that turns a pod away every time would otherwise have it replaced without end.
MAX_LOSSES_PER_REPLICA = 10
SUCCEEDED = Verdict(Phase.SUCCEEDED, Reason.COMPLETED, "The job completed successfully.")
# The reasons of a `DisruptionTarget` condition that come of a node, and late.
NODE_DISRUPTIONS = ("TerminationByKubelet", "DeletionByTaintManager", "DeletionByPodGC")
# Stands in for a time that is not known, and sorts after every real one.
LATEST = "~"

Ending = tuple[str, Verdict]


@dataclass(frozen=True)
class Progress:
    verdict: Verdict
    create: tuple[tuple[Role, int], ...] = ()
    # Pods that have to go, so that their replacements can have their names.
    delete: tuple[Pod, ...] = ()


def judge_pods(plan: Plan, pods: Sequence[Pod], spent: int = 0) -> Progress:
    """For the `pods` backend. `spent` is the retries that earlier attempts have used."""
    roles = {role.name: role for role in plan.roles}
    pods = [pod for pod in pods if pod.role in roles]
    current = {pod.name: pod for pod in pods}
    replaced = {pod.uid for pod in pods if action_for(roles[pod.role], pod) is Action.REPLACE_POD}
    kept = [pod for pod in current.values() if pod.uid not in replaced]

    endings = [
        *_successes(plan, kept),
        *(ending for pod in kept for ending in _pod_endings(roles[pod.role], pod)),
        *(ending for role in plan.roles for ending in _role_endings(role, kept)),
        *((LATEST, verdict) for verdict in [out_of_retries(plan, pods, spent)] if verdict),
        *_roles_out_of_retries(plan, pods),
        *_repeated_losses(pods),
    ]
    verdict = _first_of(endings) if endings else _stranded_replacement(plan, pods, replaced)
    if verdict is not SUCCEEDED:
        verdict = final_stop(pods) or outlived_peer(plan, pods) or verdict
    if verdict:
        return Progress(retry_together(plan, verdict, spent))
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
    return Progress(Verdict(live_phase(plan, kept)), tuple(create), delete)


def late_loss(plan: Plan, pods: Sequence[Pod]) -> Verdict | None:
    """For an attempt that failed and has been stopped: a node's fault that its pods most likely died of.

    A node marks a pod that it evicts only once that has ended. A dead node's are marked minutes later.
    """
    if plan.backend is Backend.OPERATOR and not plan.pods_work_together:
        return None
    needed = {role.name for role in plan.roles if reaction_to(role, Trigger.POD_LOST) is None}
    for pod in {pod.name: pod for pod in pods}.values():
        is_by_node = pod.disrupted and pod.disruption in ("", *NODE_DISRUPTIONS)
        if pod.role in needed and (is_by_node or (pod.node_silent and not pod.ended)):
            return loss_of(pod)
    return None


def _first_of(endings: list[Ending]) -> Verdict:
    """What happened first, so that the result does not depend on how often we looked."""
    _, first = min(endings, key=lambda ending: (ending[0], ending[1].phase is not Phase.SUCCEEDED))
    succeeded = any(verdict.phase is Phase.SUCCEEDED for _, verdict in endings)
    # A job that finished without its lost pod has no need to run again.
    is_loss = first.phase is Phase.DISRUPTED or first.reason in (Reason.DEACTIVATED, Reason.DEADLINE_EXCEEDED)
    return SUCCEEDED if succeeded and is_loss else first


def _stranded_replacement(plan: Plan, pods: Sequence[Pod], replaced: set[str]) -> Verdict | None:
    """A new attempt, where the gang's scheduler would never place a pod that takes another's name."""
    in_gang = {role.name for role in plan.roles if not role.starts_after}
    current = {pod.name: pod for pod in pods if pod.role in in_gang}
    returning = {pod.name: pod for pod in pods if pod.uid in replaced and pod.role in in_gang}
    waiting = {name: pod for name, pod in returning.items() if current[name] is pod or not current[name].node}
    live = sum(pod.active and not pod.lost for name, pod in current.items() if name not in waiting)
    if not waiting or places_replacements(plan, live, len(waiting)):
        return None
    *_, last = waiting.values()
    return loss_of(last) if last.lost else replace(failure_of(last), phase=Phase.RETRYING)


def _pod_endings(role: Role, pod: Pod) -> Iterator[Ending]:
    action = action_for(role, pod)
    # A loss goes before the failures that may be its peers dying of it.
    if pod.lost and action not in PHASE_AFTER:
        yield pod.undisturbed_until, loss_of(pod)
    elif action in PHASE_AFTER:
        cause = loss_of(pod) if pod.lost else failure_of(pod)
        yield (
            pod.undisturbed_until if pod.lost else pod.finished_at,
            _outcome(action, cause.reason, cause.message, cause.pod_uid),
        )


def _role_endings(role: Role, pods: Sequence[Pod]) -> Iterator[Ending]:
    own = [pod for pod in pods if pod.role == role.name]
    action = reaction_to(role, Trigger.ROLE_SUCCEEDED)
    for group in _groups(role, own) if action in PHASE_AFTER else ():
        if action and (at := quorum_reached_at(Quorum(role.group_size or role.replicas), group)) is not None:
            yield at, _outcome(action, Reason.ROLE_COMPLETED, f"Every {role.name} pod completed.")
    action = reaction_to(role, Trigger.ROLE_CRASHING)
    restarts = sum(pod.restarts for pod in own)
    if action in PHASE_AFTER and role.restart_limit is not None and restarts >= max(role.restart_limit, 1):
        yield LATEST, _outcome(action, Reason.CRASH_LOOP, f"The {role.name} pods restarted {restarts} times.")


def _groups(role: Role, pods: Sequence[Pod]) -> list[list[Pod]]:
    groups: dict[str, list[Pod]] = {}
    for pod in pods:
        groups.setdefault(pod.name.rpartition("-")[0] if role.group_size else "", []).append(pod)
    return list(groups.values())


def _roles_out_of_retries(plan: Plan, pods: Sequence[Pod]) -> Iterator[Ending]:
    for role in plan.roles:
        if failure := role_out_of_retries(plan, role, pods):
            action = reaction_to(role, Trigger.ROLE_OUT_OF_RETRIES) or Action.FAIL
            yield LATEST, replace(failure, phase=PHASE_AFTER[action])


def _outcome(action: Action, reason: Reason | None, message: str, pod_uid: str = "") -> Verdict:
    return SUCCEEDED if action is Action.SUCCEED else Verdict(PHASE_AFTER[action], reason, message, pod_uid)


def _successes(plan: Plan, pods: Sequence[Pod]) -> Iterator[Ending]:
    if plan.succeeds_when and (at := quorum_reached_at(plan.succeeds_when, pods)) is not None:
        yield at, SUCCEEDED


def _members(quorum: Quorum, pods: Sequence[Pod]) -> list[Pod]:
    return [pod for pod in pods if quorum.counts(pod.role, pod.name)]


def quorum_reached_at(quorum: Quorum, pods: Sequence[Pod]) -> str | None:
    times = sorted(pod.finished_at for pod in _members(quorum, pods) if pod.succeeded)
    return times[quorum.pods - 1] if 0 < quorum.pods <= len(times) else None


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
        sum(pod.succeeded or (pod.ready and not quorum.must_succeed) for pod in _members(quorum, kept))
        >= quorum.pods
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


def live_phase(plan: Plan, pods: Sequence[Pod]) -> Phase:
    up = [pod for pod in pods if pod.phase in ("Running", "Succeeded", "Failed")]
    lead = next(role for role in plan.roles if role.replicas)
    is_up = len(up) >= plan.gang.min_members and any(pod.role == lead.name for pod in up)
    return Phase.RUNNING if is_up else Phase.STARTING
