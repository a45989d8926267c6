"""The `operator` backend's verdict: the controller's word, checked against what happened to the pods."""

from collections.abc import Sequence
from dataclasses import replace

from jobsvc.specs.plan import Action, Plan, Trigger
from jobsvc.specs.status.endings import BY_KUEUE, final_stop, loss_of
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.progress import SUCCEEDED, live_phase, quorum_reached_at
from jobsvc.specs.status.reactions import PHASE_AFTER, reaction_to
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.retries import CRASHES, out_of_retries, retry_together
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.status.view import GangHold


def judge_operator(
    plan: Plan, reported: Verdict, pods: Sequence[Pod], spent: int = 0, hold: GangHold | None = None
) -> Verdict:
    """`spent` is the retries that earlier attempts have used."""
    eviction = hold.eviction if hold else ""
    pods = [_evicted(pod, eviction) for pod in pods] if eviction else pods
    if reported.phase is Phase.SUCCEEDED:
        return _checked_success(plan, pods)
    if reported.phase is Phase.FAILED:
        is_vague = reported.reason in (None, *CRASHES)
        lost = _loss_behind_failure(plan, pods) if is_vague else None
        return loss_of(lost) if lost else retry_together(plan, reported, spent)
    if reported.phase not in (Phase.STARTING, Phase.RUNNING):
        return reported
    # Kueue has the controller take all the pods away, and make them anew once the job is admitted again.
    is_requeued = eviction or reported.reason is Reason.WAITING_FOR_ADMISSION
    if not is_requeued and not _has_succeeded(plan, pods) and (lost := _lost_rank(plan, pods)):
        return loss_of(lost)
    return final_stop(pods) or out_of_retries(plan, pods, spent) or _checked_progress(plan, reported, pods)


def _evicted(pod: Pod, eviction: str) -> Pod:
    """A controller that is told to suspend its job deletes the pods without a word of why."""
    is_unexplained = pod.lost and not pod.disrupted
    return replace(pod, disruption=f"{BY_KUEUE}EvictedDueTo{eviction}") if is_unexplained else pod


def _has_succeeded(plan: Plan, pods: Sequence[Pod]) -> bool:
    return plan.succeeds_when is not None and quorum_reached_at(plan.succeeds_when, pods) is not None


def _checked_success(plan: Plan, pods: Sequence[Pod]) -> Verdict:
    """A controller takes exit code 0 for success, even from a pod that was told to stop."""
    if _has_succeeded(plan, pods):
        return SUCCEEDED
    if plan.pods_work_together and plan.succeeds_when:
        deciding = [pod for pod in _latest(pods) if plan.succeeds_when.counts(pod.role, pod.name)]
        suspects = [pod for pod in deciding if pod.interrupted]
    else:
        # Such a controller itself deletes the pods that a success leaves running.
        suspects = [pod for pod in pods if pod.lost and pod.disrupted and _is_unreplaced(pod, pods)]
        suspects = [pod for pod in suspects if pod.phase == "Succeeded"]
    for pod in suspects:
        if pod.phase == "Succeeded" or (pod.gone_at and not pod.ended):
            return loss_of(pod)
    # The controller may have seen an end that we are about to.
    return Verdict(Phase.RUNNING) if any(pod.active for pod in suspects) else SUCCEEDED


def _lost_rank(plan: Plan, pods: Sequence[Pod]) -> Pod | None:
    """The controller replaces it, but the program cannot take it back."""
    needed = {role.name for role in plan.roles if reaction_to(role, Trigger.POD_LOST) is None}
    lost = (pod for pod in _latest(pods) if pod.interrupted and pod.started and pod.role in needed)
    return next(lost, None) if plan.pods_work_together else None


def _loss_behind_failure(plan: Plan, pods: Sequence[Pod]) -> Pod | None:
    after_loss = {role.name: reaction_to(role, Trigger.POD_LOST) for role in plan.roles}
    for pod in pods:
        action = after_loss.get(pod.role)
        # Where the job's own policy says what a loss leads to, the controller has done just that.
        if not pod.interrupted or action in PHASE_AFTER or _deleted_by_controller(plan, pod, pods):
            continue
        is_needed = plan.pods_work_together and action is None
        if _is_unreplaced(pod, pods) or (is_needed and _killed_a_peer(pod, pods)):
            return pod
    return None


def _deleted_by_controller(plan: Plan, pod: Pod, pods: Sequence[Pod]) -> bool:
    """In clearing up after a failure, or for a restart, where the pod that failed goes too."""
    if pod.disrupted:
        return False
    if any(each.action is Action.RESTART_JOB for role in plan.roles for each in role.reactions):
        return True
    crashes = [
        run.finished_at
        for other in _latest(pods)
        for run in other.runs
        if run.failed and (not other.lost or run.finished_at < other.lost_at)
    ]
    # Times have whole seconds, and ranks die within one of the peer that they have lost.
    return any(at < pod.lost_at or (at == pod.lost_at and not plan.pods_work_together) for at in crashes)


def _killed_a_peer(lost: Pod, pods: Sequence[Pod]) -> bool:
    """A pod has failed whose last run was under way at the time of the loss."""
    runs = (each.run for pod in _latest(pods) if not pod.lost for each in pod.containers)
    return any(run and run.failed and run.started_at <= lost.lost_at <= run.finished_at for run in runs)


def _is_unreplaced(lost: Pod, pods: Sequence[Pod]) -> bool:
    return all(pod.created_at <= lost.lost_at for pod in pods)


def _latest(pods: Sequence[Pod]) -> list[Pod]:
    return list({pod.name: pod for pod in pods}.values())


def _checked_progress(plan: Plan, reported: Verdict, pods: Sequence[Pod]) -> Verdict:
    """A controller counts no pod as ready or as done in the moment after its program has ended."""
    kept = [pod for pod in _latest(pods) if not pod.lost]
    is_finishing = any(pod.phase != "Pending" and pod.finished_at for pod in kept)
    return (
        Verdict(live_phase(plan, kept)) if reported == Verdict(Phase.STARTING) and is_finishing else reported
    )
