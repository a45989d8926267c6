"""Ending an attempt: stop its pods, store the evidence, and only then delete anything that has a log."""

import logging
from datetime import timedelta

from django.db import DatabaseError
from django.utils import timezone

from jobsvc.cluster.errors import BusyError, ClusterError, RefusedError, UnreachableError
from jobsvc.jobs.logs.health import unstorable_logs
from jobsvc.jobs.models import Attempt, AttemptPhase, Log
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.findings import Json
from jobsvc.specs.plan import CleanPods
from jobsvc.specs.status.pods import HALT_DEADLINE, Pod
from jobsvc.specs.target import POD
from workers.observe.store import record_pods_afresh, record_seen
from workers.reconcile.attempt import end_attempt, mark_stopped
from workers.reconcile.backends import backend_of
from workers.reconcile.batches import send_each
from workers.reconcile.cleanup import (
    awaits_log_store,
    delete_halted_pods,
    delete_pod_groups,
    freeze_endpoints,
    logs_are_stored,
    remove_objects,
)
from workers.reconcile.deletion import delete_pods, is_overdue
from workers.reconcile.diagnose import diagnose
from workers.reconcile.heal import heal_ended
from workers.reconcile.lease import Lease, LeaseLostError

logger = logging.getLogger(__name__)

# For this long a halting patch that fails is tried again, before the pod is deleted instead.
HALT_PATIENCE = timedelta(seconds=3)
# From here on, keeping its endpoints up to date costs the cluster more than stopping its pods.
WIDE_JOB_PODS = 100
STORE_FAILED = "The log store failed as the job ended, so its logs may be incomplete; tell a platform admin."


def stop_job(lease: Lease) -> None:
    job = lease.job
    has_result = job.outcome in (State.SUCCEEDED, State.FAILED)
    if STORE_FAILED not in job.message and unstorable_logs().filter(pod__attempt__in=lease.attempts).exists():
        lease.save(message=f"{job.message} {STORE_FAILED}")
    if not all(stop_attempt(lease, each, discard=not has_result, may_linger=True) for each in lease.attempts):
        return
    if job.outcome == State.FAILED and lease.attempts and heal_ended(lease, lease.attempts[-1]):
        return
    diagnosis = diagnose(job, lease.attempts)
    message = diagnosis.message.removesuffix(f" {STORE_FAILED}")
    if Log.objects.filter(pod__attempt__in=lease.attempts).exclude(store_error="").exists():
        message += f" {STORE_FAILED}"
    with lease.guarded():
        if diagnosis.failure:
            diagnosis.failure.save()
        change_state([job], State(job.outcome), diagnosis.reason, message, outcome="")
    for attempt in lease.attempts:
        if attempt.remove_at and attempt.phase == AttemptPhase.STOPPED:
            lease.look_again(attempt.remove_at)


def stop_attempt(lease: Lease, attempt: Attempt, *, discard: bool, may_linger: bool = False) -> bool:
    """Takes it a step further. True once nothing runs and, with `discard`, nothing is left.

    With `may_linger` nobody needs its names, so stopped pods whose logs the store does not take are left.
    """
    if attempt.phase == AttemptPhase.REMOVED:
        return True
    end_attempt(lease, attempt)
    try:
        return _wind_down(lease, attempt, discard or attempt.plan.run.clean_pods is CleanPods.ALL, may_linger)
    except (ClusterError, DatabaseError, LeaseLostError):
        raise
    except Exception:
        # A job that cannot be stopped would hold its tenant's quota for ever, and deleting needs no plan.
        logger.exception("Job %s could not be stopped in the usual way, so its objects go", attempt.job_id)
    return logs_are_stored(lease, attempt, attempt.remaining_pods()) and remove_objects(lease, attempt)


def _wind_down(lease: Lease, attempt: Attempt, discard: bool, may_linger: bool) -> bool:
    present = _present_pods(attempt)
    active = [pod for pod in present if pod.active]
    _give_up_on_silent_pods(lease, attempt, present)
    if attempt.phase == AttemptPhase.STOPPING:
        if _within_grace(lease, attempt, active):
            return False
        if backend_of(attempt).replaces_stopped_pods(attempt):
            return logs_are_stored(lease, attempt, present) and remove_objects(lease, attempt)
        if active:
            if discard and len(active) >= WIDE_JOB_PODS:
                freeze_endpoints(attempt)
            _halt(lease, attempt, active)
            return False
        is_stored = logs_are_stored(lease, attempt, present)
        lingers = may_linger and awaits_log_store(lease, attempt)
        if not is_stored and not lingers:
            return False
        if (lingers or not discard) and not delete_pod_groups(attempt):
            return is_stored and remove_objects(lease, attempt)
        if not discard:
            delete_halted_pods(lease, attempt, present)
        ttl_seconds = attempt.plan.run.ttl_seconds
        keep_seconds = attempt.cluster.leftover_seconds if ttl_seconds is None else ttl_seconds
        mark_stopped(lease, attempt, 0 if discard else keep_seconds)
    return not discard or (may_linger and awaits_log_store(lease, attempt)) or remove_objects(lease, attempt)


def _present_pods(attempt: Attempt) -> list[Pod]:
    pods = attempt.remaining_pods()
    if attempt.phase == AttemptPhase.STOPPED:
        return pods
    if backend_of(attempt).may_have_unseen_pods(pods):
        seen = record_pods_afresh(attempt)
    elif any(pod.active and not pod.started and not pod.deleting for pod in pods):
        # One that we think has no log yet may have started since the last poll, if it has a node.
        seen = record_pods_afresh(attempt, fields="spec.nodeName!=")
    else:
        return pods
    return attempt.remaining_pods() if seen else pods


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
    running = [pod for pod in active if pod.started and not pod.halted and not pod.deleting]
    # The kubelet deletes the log of the run before a restart as soon as the present run ends.
    ready = [
        pod for pod in running if not pod.restarts or logs_are_stored(lease, attempt, [pod], ended_only=True)
    ]
    client, namespace = attempt.client, attempt.namespace
    unhalted, answers = {pod.uid: pod for pod in ready}, []

    def halt(pod: Pod) -> tuple[str, Json | None]:
        changes = {"spec": {"activeDeadlineSeconds": HALT_DEADLINE}}
        return pod.uid, client.patch(POD, namespace, pod.name, pod.uid, changes)

    try:
        for uid, answer in send_each(lease, attempt, halt, ready):
            del unhalted[uid]
            answers += [answer] if answer else []
    except (RefusedError, BusyError, UnreachableError) as error:
        assert attempt.halt_at
        if not isinstance(error, RefusedError) and timezone.now() < attempt.halt_at + HALT_PATIENCE:
            raise
        # An admission webhook that is down refuses every update of a pod, but seldom its deletion.
        logger.warning("The pods of job %s cannot be halted, so they are deleted: %s", attempt.job_id, error)
        if logs_are_stored(lease, attempt, list(unhalted.values())):
            delete_pods(lease, attempt, unhalted.values())
    finally:
        record_seen(attempt.cluster, POD, answers)


def _give_up_on_silent_pods(lease: Lease, attempt: Attempt, present: list[Pod]) -> None:
    """Without this, a dead node would hold the job's name and quota for ever."""
    assert attempt.halt_at
    overdue = [pod for pod in present if is_overdue(lease, pod, attempt.halt_at)]
    silent = [pod for pod in overdue if pod.deleting or (pod.halted and pod.active)]
    delete_pods(lease, attempt, silent, force=True)
