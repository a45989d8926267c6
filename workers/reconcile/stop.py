"""Ending an attempt: stop its pods, store the evidence, and only then delete anything that has a log."""

import logging
from datetime import timedelta

from django.db import DatabaseError
from django.utils import timezone

from jobsvc.cluster.errors import ClusterError
from jobsvc.jobs.models import Attempt, AttemptPhase
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.identity import ATTEMPT_LABEL, JOB_LABEL
from jobsvc.specs.plan import CleanPods
from jobsvc.specs.status.pods import HALT_DEADLINE, Pod
from jobsvc.specs.status.progress import late_loss
from jobsvc.specs.status.retries import CRASHES
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import POD
from workers.observe.store import record_seen
from workers.reconcile.attempt import conclude, end_attempt, mark_stopped
from workers.reconcile.backends import backend_of
from workers.reconcile.cleanup import delete_pods, logs_are_stored, remove_objects
from workers.reconcile.diagnose import diagnose
from workers.reconcile.lease import Lease, LeaseLostError

logger = logging.getLogger(__name__)

# A pod that is still there this long after its own grace period is on a node that does not answer.
SILENT_NODE_SECONDS = 120


def stop_job(lease: Lease) -> None:
    job = lease.job
    has_result = job.outcome in (State.SUCCEEDED, State.FAILED)
    if not all(stop_attempt(lease, attempt, discard=not has_result) for attempt in lease.attempts):
        return
    if job.outcome == State.FAILED and job.reason in CRASHES and (loss := _late_loss(lease.attempts[-1])):
        conclude(lease, lease.attempts[-1], loss)
        return
    diagnosis = diagnose(job, lease.attempts)
    with lease.guarded():
        if diagnosis.failure:
            diagnosis.failure.save()
        change_state([job], State(job.outcome), diagnosis.reason, diagnosis.message, outcome="")
    for attempt in lease.attempts:
        if attempt.remove_at and attempt.phase == AttemptPhase.STOPPED:
            lease.look_again(attempt.remove_at)


def _late_loss(attempt: Attempt) -> Verdict | None:
    pods = attempt.pods()
    # The plan is read only if need be: a job whose plan is unreadable must still be able to end.
    return late_loss(attempt.plan, pods) if any(pod.disrupted or pod.node_silent for pod in pods) else None


def stop_attempt(lease: Lease, attempt: Attempt, *, discard: bool) -> bool:
    """Takes it a step further. True once nothing runs and, with `discard`, nothing is left."""
    if attempt.phase == AttemptPhase.REMOVED:
        return True
    end_attempt(lease, attempt)
    try:
        return _wind_down(lease, attempt, discard or attempt.plan.run.clean_pods is CleanPods.ALL)
    except (ClusterError, DatabaseError, LeaseLostError):
        raise
    except Exception:
        # A job that cannot be stopped would hold its tenant's quota for ever, and deleting needs no plan.
        logger.exception("Job %s could not be stopped in the usual way, so its objects go", attempt.job_id)
    return logs_are_stored(lease, attempt, attempt.remaining_pods()) and remove_objects(lease, attempt)


def _wind_down(lease: Lease, attempt: Attempt, discard: bool) -> bool:
    present = _present_pods(attempt)
    active = [pod for pod in present if pod.active]
    _give_up_on_silent_pods(lease, attempt, present)
    if attempt.phase == AttemptPhase.STOPPING:
        if _within_grace(lease, attempt, active):
            return False
        if backend_of(attempt).replaces_stopped_pods(attempt):
            return logs_are_stored(lease, attempt, present) and remove_objects(lease, attempt)
        if active:
            _halt(lease, attempt, active)
            return False
        if not logs_are_stored(lease, attempt, present):
            return False
        run = attempt.plan.run
        if run.clean_pods is CleanPods.RUNNING and not discard:
            delete_pods(lease, attempt, [pod for pod in present if pod.halted])
        keep_seconds = attempt.cluster.leftover_seconds if run.ttl_seconds is None else run.ttl_seconds
        mark_stopped(lease, attempt, 0 if discard else keep_seconds)
    return not discard or remove_objects(lease, attempt)


def _present_pods(attempt: Attempt) -> list[Pod]:
    """One that we think has no log yet may have started since the last poll."""
    pods = attempt.remaining_pods()
    may_have_started = any(pod.active and not pod.started and not pod.deleting for pod in pods)
    is_uncertain = may_have_started or backend_of(attempt).may_have_unseen_pods(pods)
    if attempt.phase == AttemptPhase.STOPPED or not is_uncertain:
        return pods
    selector = f"{JOB_LABEL}={attempt.job_id},{ATTEMPT_LABEL}={attempt.number}"
    for page in attempt.client.pages(POD, attempt.namespace, labels=selector):
        record_seen(attempt.cluster, POD, page)
    return attempt.remaining_pods()


def _within_grace(lease: Lease, attempt: Attempt, active: list[Pod]) -> bool:
    assert attempt.halt_at
    servers = {role.name for role in attempt.plan.roles if role.serves_others}
    if attempt.halt_at > timezone.now() and any(pod.node and pod.role not in servers for pod in active):
        lease.look_again(attempt.halt_at)
        return True
    return False


def _halt(lease: Lease, attempt: Attempt, active: list[Pod]) -> None:
    # A pod that has not started has no log to keep, and may not heed a deadline.
    delete_pods(lease, attempt, [pod for pod in active if not pod.started and not pod.deleting])
    changes = {"spec": {"activeDeadlineSeconds": HALT_DEADLINE}}
    for pod in active:
        if not pod.started or pod.halted or pod.deleting or not lease.has_time():
            continue
        # The kubelet deletes the log of the run before a restart as soon as the present run ends.
        if not pod.restarts or logs_are_stored(lease, attempt, [pod], ended_only=True):
            attempt.client.patch(POD, attempt.namespace, pod.name, pod.uid, changes)


def _give_up_on_silent_pods(lease: Lease, attempt: Attempt, present: list[Pod]) -> None:
    """Without this, a dead node would hold the job's name and quota for ever."""
    assert attempt.halt_at
    for pod in present:
        overdue_at = attempt.halt_at + timedelta(seconds=pod.grace_seconds + SILENT_NODE_SECONDS)
        if overdue_at > timezone.now():
            lease.look_again(overdue_at)
        elif pod.deleting or (pod.halted and pod.active):
            delete_pods(lease, attempt, [pod], force=True)
