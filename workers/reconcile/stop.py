"""Ending an attempt: stop its pods, store the evidence, and only then delete anything that has a log."""

import logging
from datetime import timedelta

from django.db import DatabaseError
from django.utils import timezone

from jobsvc.cluster.errors import ClusterError
from jobsvc.jobs.models import Attempt
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.jobs.usage.metering import meter
from jobsvc.specs.plan import CleanPods
from jobsvc.specs.status.pods import HALT_DEADLINE, Pod
from jobsvc.specs.status.verdict import Phase
from jobsvc.specs.target import POD, Backend
from workers.logs.wait import logs_are_stored, present_pods
from workers.reconcile.cleanup import delete_pods, recover_owner, remove_objects
from workers.reconcile.diagnose import post_mortem
from workers.reconcile.lease import LONGEST_WAIT_SECONDS, Turn, TurnOverError

logger = logging.getLogger(__name__)

# A pod that is still there this long after its own grace period is on a node that does not answer.
SILENT_NODE_SECONDS = 120


def stop_job(turn: Turn) -> None:
    job = turn.job
    for attempt in turn.attempts:
        if not attempt.ended_at:
            turn.save(attempt, ended_at=timezone.now(), halt_at=timezone.now())
        if not attempt.removed_at and not _stop_attempt(turn, attempt):
            return
    conclusion = post_mortem(turn)
    with turn.guarded():
        if conclusion.failure:
            conclusion.failure.save()
        change_state([job], State(job.outcome), conclusion.reason, conclusion.message, outcome="")
    for attempt in turn.attempts:
        if attempt.remove_at and not attempt.removed_at:
            turn.look_again(attempt.remove_at)


def _stop_attempt(turn: Turn, attempt: Attempt) -> bool:
    has_result = turn.job.outcome in (State.SUCCEEDED, State.FAILED)
    try:
        return wind_down(turn, attempt, discard=not has_result or turn.plan.run.clean_pods is CleanPods.ALL)
    except (ClusterError, DatabaseError, TurnOverError):
        raise
    except Exception:
        # A job that cannot be stopped would hold its tenant's quota for ever, and deleting needs no plan.
        logger.exception(
            "Job %s could not be stopped in the usual way, so its objects are deleted", turn.job.id
        )
    present = attempt.remaining_pods()
    if not (logs_are_stored(turn, attempt, present) and remove_objects(turn, attempt)):
        return False
    meter([attempt.id])
    turn.save(attempt, stopped_at=timezone.now())
    return True


def wind_down(turn: Turn, attempt: Attempt, *, discard: bool) -> bool:
    """Takes an ended attempt a step further. True once nothing runs and, with `discard`, nothing is left."""
    present = present_pods(turn, attempt)
    active = [pod for pod in present if pod.active]
    _give_up_on_silent_pods(turn, attempt, present)
    if not attempt.stopped_at:
        if _within_grace(turn, attempt, active):
            return False
        if _controller_is_at_work(turn, attempt):
            # It would replace every pod that we stopped, so its object has to go instead.
            return logs_are_stored(turn, attempt, present) and _remove(turn, attempt)
        if active:
            _halt(turn, active)
            return False
        if not logs_are_stored(turn, attempt, present):
            return False
        if turn.plan.run.clean_pods is CleanPods.RUNNING and not discard:
            delete_pods(turn, [pod for pod in present if pod.halted])
        _mark_stopped(turn, attempt)
    return not discard or remove_objects(turn, attempt)


def _remove(turn: Turn, attempt: Attempt) -> bool:
    if not remove_objects(turn, attempt):
        return False
    _mark_stopped(turn, attempt)
    return True


def _mark_stopped(turn: Turn, attempt: Attempt) -> None:
    meter([attempt.id])
    ttl, now = turn.plan.run.ttl_seconds, timezone.now()
    keep = turn.cluster.leftover_seconds if ttl is None else min(ttl, LONGEST_WAIT_SECONDS)
    turn.save(attempt, stopped_at=now, remove_at=now + timedelta(seconds=keep), events_due=True)


def _within_grace(turn: Turn, attempt: Attempt, active: list[Pod]) -> bool:
    assert attempt.halt_at
    servers = {role.name for role in turn.plan.roles if role.serves_others}
    if attempt.halt_at > timezone.now() and any(pod.node and pod.role not in servers for pod in active):
        turn.look_again(attempt.halt_at)
        return True
    return False


def _controller_is_at_work(turn: Turn, attempt: Attempt) -> bool:
    if turn.plan.backend is Backend.PODS:
        return False
    owner = recover_owner(turn, attempt)
    return owner is None or owner.verdict.phase not in (Phase.SUCCEEDED, Phase.FAILED)


def _halt(turn: Turn, active: list[Pod]) -> None:
    # A pod that has not started has no log to keep, and may not heed a deadline.
    delete_pods(turn, [pod for pod in active if not pod.started and not pod.deleting])
    changes = {"spec": {"activeDeadlineSeconds": HALT_DEADLINE}}
    for pod in active:
        if pod.started and not pod.halted and not pod.deleting and turn.has_time():
            turn.client.patch(POD, turn.tenant.namespace, pod.name, pod.uid, changes)


def _give_up_on_silent_pods(turn: Turn, attempt: Attempt, present: list[Pod]) -> None:
    """Without this, a dead node would hold the job's name and quota for ever."""
    assert attempt.halt_at
    for pod in present:
        overdue_at = attempt.halt_at + timedelta(seconds=pod.grace_seconds + SILENT_NODE_SECONDS)
        if overdue_at > timezone.now():
            turn.look_again(overdue_at)
        elif pod.deleting or (pod.halted and pod.active):
            delete_pods(turn, [pod], force=True)
