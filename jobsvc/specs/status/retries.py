"""Counting a job's crashes against its backoff limit.

One crash is one retry, however many ranks it takes down. It takes down each replica at most once, so the
count is that of the replica which has crashed most often.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from jobsvc.specs.plan import Action, Plan, Role, Trigger
from jobsvc.specs.status.endings import failure_of
from jobsvc.specs.status.pods import Container, Pod
from jobsvc.specs.status.reactions import action_for, reaction_to
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.target import Backend

# These say only that a pod failed, and not why.
CRASHES = (Reason.POD_FAILED, Reason.BACKOFF_LIMIT_EXCEEDED)


def count_crashes(plan: Plan, pods: Sequence[Pod]) -> int:
    return max(_crashes_by_replica(plan, pods).values(), default=0)


def out_of_retries(plan: Plan, pods: Sequence[Pod], spent: int) -> Verdict | None:
    """`spent` is the retries that earlier attempts have used."""
    return _past_limit(plan, pods, plan.run.backoff_limit, spent)


def role_out_of_retries(plan: Plan, role: Role, pods: Sequence[Pod]) -> Verdict | None:
    if role.backoff_limit is None:
        return None
    return _past_limit(plan, [pod for pod in pods if pod.role == role.name], role.backoff_limit, 0)


def _past_limit(plan: Plan, pods: Sequence[Pod], limit: int | None, spent: int) -> Verdict | None:
    crashes = _crashes_by_replica(plan, pods)
    most = max(crashes.values(), default=0)
    if limit is None or not most or spent + most <= limit:
        return None
    worst = [pod for pod in pods if crashes[pod.name] == most]
    with_cause = (pod for pod in reversed(worst) if any(run.failed for run in pod.runs))
    return _limit_reached(limit, failure_of(next(with_cause, worst[-1])))


def retry_together(plan: Plan, verdict: Verdict, spent: int) -> Verdict:
    """For a job whose retry restarts all its pods, makes a crash a new attempt while it has retries left."""
    limit = plan.run.backoff_limit
    if not (plan.run.restart_all and limit and verdict.phase is Phase.FAILED and verdict.reason in CRASHES):
        return verdict
    if spent >= limit:
        return _limit_reached(limit, verdict)
    return replace(verdict, phase=Phase.RETRYING, reason=Reason.POD_FAILED)


def _limit_reached(limit: int, failure: Verdict) -> Verdict:
    message = f"The backoff limit of {limit} was reached. {failure.message}"
    return replace(failure, reason=Reason.BACKOFF_LIMIT_EXCEEDED, message=message)


def _crashes_by_replica(plan: Plan, pods: Sequence[Pod]) -> Counter[str]:
    roles, latest = {role.name: role for role in plan.roles}, {pod.name: pod for pod in pods}
    crashes: Counter[str] = Counter()
    for pod in pods:
        if role := roles.get(pod.role):
            crashes[pod.name] += max((_crashes_of(pod, each) for each in pod.containers), default=0)
            if not pod.lost:
                crashes[pod.name] += action_for(role, pod) is Action.REPLACE_POD
            elif plan.backend is Backend.OPERATOR and pod is not latest[pod.name]:
                crashes[pod.name] += _was_replaced_unseen(role, pod)
    return crashes


def _crashes_of(pod: Pod, container: Container) -> int:
    """The node counts a restart only once it has made it, which may be minutes after the crash."""
    latest = container.run or container.previous_run
    is_due = pod.restart_policy != "Never" and pod.active and not (pod.lost or pod.halted)
    return container.restarts + bool(is_due and latest and latest.failed)


def _was_replaced_unseen(role: Role, pod: Pod) -> bool:
    """A controller deletes a failed pod within a second, so a poll may never see that it failed."""
    is_replaced_on_failure = reaction_to(role, Trigger.POD_FAILED) is Action.REPLACE_POD
    may_shrink = reaction_to(role, Trigger.POD_LOST) is Action.REPLACE_POD
    return is_replaced_on_failure and pod.restart_policy == "Never" and not (pod.interrupted or may_shrink)
