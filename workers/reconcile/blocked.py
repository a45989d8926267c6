"""Telling what holds a live attempt up, and giving up on it when waiting will not help."""

import random
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from jobsvc.cluster.errors import RefusedError
from jobsvc.jobs.models import Attempt, NodeSurvey
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.status.nodes import NodeGroup
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.refusals import lacks_room
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.status.view import AttemptView, GangHold, Obstacle, pods_needed
from jobsvc.specs.target import Resource
from workers.reconcile.attempt import LONGEST_BACKOFF_SECONDS, conclude
from workers.reconcile.lease import Turn

QUOTA = Resource("v1", "ResourceQuota", "resourcequotas")
QUOTA_RECHECK_SECONDS = 5
# Added to the grace period while the cluster is in the middle of another try, such as a long download.
RETRY_PATIENCE = timedelta(minutes=30)


def view_of(turn: Turn, attempt: Attempt, pods: list[Pod]) -> AttemptView:
    job, now, nodes = turn.job, timezone.now(), []
    if any(pod.active and pod.unscheduled_reason for pod in pods):
        survey = NodeSurvey.objects.filter(cluster=turn.cluster).first()
        nodes = [NodeGroup(**group) for group in survey.groups] if survey and not survey.is_stale else []
    return AttemptView(
        plan=turn.plan,
        pods=pods,
        now=now,
        notices=[] if attempt.is_new else attempt.notices(),
        nodes=nodes,
        gang_hold=GangHold(**attempt.gang_hold) if attempt.gang_hold else None,
        previous=Obstacle(Reason(job.reason), job.message, hopeless=True) if attempt.stuck_since else None,
    )


def report_obstacle(turn: Turn, attempt: Attempt, state: State, obstacle: Obstacle) -> None:
    if obstacle.reason == Reason.RESOURCE_QUOTA and not obstacle.hopeless and _is_half_created(turn, attempt):
        _step_back(turn, attempt, obstacle)
        return
    now = timezone.now()
    stuck_since = (attempt.stuck_since or now) if obstacle.hopeless else None
    if stuck_since != attempt.stuck_since:
        turn.save(attempt, stuck_since=stuck_since)
    turn.report(state, obstacle.reason, obstacle.message)
    if obstacle.until:
        turn.look_again(obstacle.until)
    if stuck_since:
        give_up_at = stuck_since + timedelta(seconds=turn.cluster.start_grace_seconds)
        give_up_at += RETRY_PATIENCE * obstacle.retrying
        turn.look_again(give_up_at)
        if give_up_at <= now:
            conclude(turn, attempt, Verdict(Phase.FAILED, obstacle.reason, obstacle.message), grace=False)


def waits_for_resource_quota(turn: Turn) -> bool:
    """A job that has stepped back stays out until there is room for the whole of it."""
    if turn.job.reason != Reason.RESOURCE_QUOTA:
        return False
    with suppress(RefusedError):  # If we may not read quotas, only trying tells.
        if lacks_room(
            turn.plan, (quota for page in turn.client.pages(QUOTA, turn.tenant.namespace) for quota in page)
        ):
            turn.look_again(QUOTA_RECHECK_SECONDS)
            return True
    return False


def _is_half_created(turn: Turn, attempt: Attempt) -> bool:
    pods = attempt.pods()
    return len(pods) < pods_needed(turn.plan) and any(pod.active for pod in pods)


def _step_back(turn: Turn, attempt: Attempt, obstacle: Obstacle) -> None:
    """Ends the attempt without using a retry. Two jobs that each kept half their pods would never start."""
    now = timezone.now()
    # Random, so that two jobs which met do not meet again.
    pause = min(2 ** min(attempt.number, 10), LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1.5)
    with turn.guarded():
        turn.save(attempt, ended_at=now, halt_at=now)
        launch_after = now + timedelta(seconds=pause)
        change_state([turn.job], State.STARTING, obstacle.reason, obstacle.message, launch_after=launch_after)
    turn.look_again(0)
