"""An attempt that fails of its nodes: noting them, and giving the job another that costs it no retry."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from jobsvc.jobs.models import Attempt, AttemptOutcome, Log
from jobsvc.jobs.states import State
from jobsvc.jobs.usage.metering import meter
from jobsvc.nodes.faults import discount_faults, record_faults
from jobsvc.specs.status.hardware import Fault, disruption_by, logged_faults, lost_nodes, shows_fault
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.progress import late_loss
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.retries import CRASHES
from jobsvc.specs.status.root_cause import Death, own_deaths
from jobsvc.specs.status.verdict import Verdict
from workers.reconcile.attempt import conclude, give_back_retries
from workers.reconcile.diagnose import suspects_among
from workers.reconcile.lease import Lease

logger = logging.getLogger(__name__)

# A job that has run on for this long since a crash has got over it.
RECENT = timedelta(minutes=5)
# An attempt that ended for any other reason did not die of what its logs say.
DEATHS = (*CRASHES, Reason.CRASH_LOOP, Reason.GPU_FAULT, Reason.NETWORK_FAULT)


def heal_running(lease: Lease, attempt: Attempt, pods: Sequence[Pod]) -> bool:
    """Where crashed pods are restarted, they meet the same node again. True if the attempt was ended."""
    _note(lease, attempt, list(lost_nodes(pod for pod in pods if pod.disrupted)))
    # A new attempt would do the work of pods that have finished over again.
    has_results = not attempt.plan.pods_work_together and any(pod.succeeded for pod in pods)
    if has_results or not _may_heal(lease):
        return False
    now = timezone.now()
    deaths = [death for death in own_deaths(pods, now) if death.at > now - RECENT]
    faults = _logged_faults(attempt, pods, deaths)
    dead = {death.pod.uid for death in deaths}
    # The survivors of a crash report a failed transfer too, and may do so before the crash shows.
    is_too_soon = any(pod.active and pod.uid not in dead for pod in pods)
    if not faults or (faults[0].reason is Reason.NETWORK_FAULT and is_too_soon):
        return False
    with lease.guarded():
        _note(lease, attempt, faults)
        conclude(lease, attempt, disruption_by(faults))
    return True


def heal_ended(lease: Lease, attempt: Attempt) -> bool:
    """Once its logs are stored. True if what looked like its own failure was a node's, and is now told so."""
    if attempt.outcome not in (AttemptOutcome.FAILED, AttemptOutcome.DISRUPTED):
        return False
    assert attempt.halt_at
    pods, has_died = attempt.pods(), attempt.reason in DEATHS
    loss = _late_loss(attempt, pods) if attempt.reason in CRASHES else None
    # The peers of a lost pod report failed transfers.
    logged = _logged_faults(attempt, pods, own_deaths(pods, attempt.halt_at)) if has_died and not loss else []
    _note(lease, attempt, [*lost_nodes(pods), *logged])
    if attempt.outcome == AttemptOutcome.DISRUPTED or not (loss or logged):
        return False
    if not _may_heal(lease) and logged:
        discount_faults(lease.job)
        return False
    if not _may_heal(lease) and lease.job.state != State.STOPPING:
        return False  # It goes on with a retry of its own.
    with lease.guarded():
        give_back_retries(lease, attempt)
        conclude(lease, attempt, loss or disruption_by(logged))
        meter([attempt.id])
    return True


def _may_heal(lease: Lease) -> bool:
    return lease.job.disruptions < lease.placement.cluster.max_disruptions


def _late_loss(attempt: Attempt, pods: Sequence[Pod]) -> Verdict | None:
    # The plan is read only if need be: a job whose plan is unreadable must still be able to end.
    return late_loss(attempt.plan, pods) if any(pod.disrupted or pod.node_silent for pod in pods) else None


def _logged_faults(attempt: Attempt, pods: Sequence[Pod], deaths: list[Death]) -> list[Fault]:
    if not deaths or not (
        any(death.run and shows_fault(death.run.message) for death in deaths) or _marked(attempt)
    ):
        return []
    try:
        return logged_faults(attempt.plan, pods, suspects_among(attempt, deaths))
    except Exception:
        # A log store that is down must not keep the job from going on or from ending.
        logger.exception("The logs of job %s could not be examined for faults", attempt.job_id)
        return []


def _marked(attempt: Attempt) -> bool:
    return Log.objects.filter(pod__attempt=attempt, shows_fault=True).exists()


def _note(lease: Lease, attempt: Attempt, faults: Sequence[Fault]) -> None:
    known = attempt.faulty_nodes or []
    if new := {fault.node: fault for fault in faults if fault.node not in known}:
        with lease.guarded():
            attempt.faulty_nodes = [*known, *new]
            attempt.save(update_fields=["faulty_nodes"])
            record_faults(attempt, new.values())
