"""An attempt's phases, each of which is entered here and nowhere else, and what its end means for its job."""

import random
from dataclasses import asdict
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from jobsvc.jobs.models import Attempt, AttemptOutcome, AttemptPhase, Job
from jobsvc.jobs.resuming import seconds_run
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import begin_stopping, change_state
from jobsvc.jobs.usage.metering import meter
from jobsvc.specs.avoidance import Avoidance
from jobsvc.specs.plan import Plan
from jobsvc.specs.stall_timeout import STALL_TIMEOUT
from jobsvc.specs.status.hardware import WHAT_FAILED
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.retries import count_crashes
from jobsvc.specs.status.verdict import Phase, Verdict
from workers.backoff import backoff
from workers.reconcile.lease import Lease

# Lets the peers of a failed pod write why they are dying too.
FAILURE_GRACE_SECONDS = 2
FIRST_BACKOFF_SECONDS = 2
LONGEST_BACKOFF_SECONDS = 300
# A century, for deadlines and TTLs: a manifest may give more than a date can hold.
LONGEST_WAIT_SECONDS = 100 * 365 * 24 * 3600
DEFAULT_REASONS = {Phase.SUCCEEDED: Reason.COMPLETED, Phase.SUSPENDED: Reason.SUSPENDED}
OUTCOMES = {Phase.SUCCEEDED: State.SUCCEEDED, Phase.SUSPENDED: State.SUSPENDED}
ATTEMPT_OUTCOMES = {
    Phase.SUCCEEDED: AttemptOutcome.SUCCEEDED,
    Phase.SUSPENDED: AttemptOutcome.STOPPED,
    Phase.DISRUPTED: AttemptOutcome.DISRUPTED,
}


def begin_attempt(lease: Lease, plan: Plan, avoidance: Avoidance | None = None) -> Attempt:
    job = lease.job
    attempt = Attempt(
        job=job,
        number=job.attempt + 1,
        placement=lease.placement,
        target=asdict(plan.target),
        resource=asdict(plan.owner),
        stall_seconds=STALL_TIMEOUT.read(plan.metadata) or job.tenant.stall_timeout,
        avoidance=asdict(avoidance) if avoidance else None,
        retries_before=job.retries_spent,
        restarts_before=job.restarts,
    )
    attempt.plan = plan
    deadline_at = job.deadline_at
    if job.deadline_seconds is not None and not deadline_at:
        deadline_at = _in(job.deadline_seconds - seconds_run(job))
    with transaction.atomic():
        lease.save(attempt=attempt.number, deadline_at=deadline_at, backend=plan.backend)
        attempt.save()
    return attempt


def mark_launched(lease: Lease, attempt: Attempt) -> None:
    _enter(lease, attempt, AttemptPhase.LAUNCHED)


def mark_stuck(lease: Lease, attempt: Attempt, is_stuck: bool) -> None:
    """Starts or clears the clock on something that waiting will not mend."""
    if is_stuck != bool(attempt.stuck_since):
        attempt.stuck_since = timezone.now() if is_stuck else None
        with lease.guarded():
            attempt.save(update_fields=["stuck_since"])


def mark_stalled(lease: Lease, attempt: Attempt, since: datetime | None) -> None:
    """Begins a stall at that time or, with None, ends the one that is open."""
    if since != attempt.stalled_since:
        if attempt.stalled_since:
            attempt.stalls[-1][1] = (since or timezone.now()).isoformat()
        if since:
            # Spans never overlap, though a silence may go on after it had ceased to count.
            for span in attempt.stalls[-1:]:
                span[1] = min(datetime.fromisoformat(span[1]), since).isoformat()
            attempt.stalls.append([since.isoformat(), None])
        with lease.guarded():
            attempt.save(update_fields=["stalls"])


def give_back_retries(lease: Lease, attempt: Attempt) -> None:
    lease.save(retries_spent=attempt.retries_before, restarts=attempt.restarts_before)


def end_attempt(lease: Lease, attempt: Attempt, *, grace_seconds: float = 0) -> None:
    """Its pods are stopped after the grace. Does nothing to one that has ended already."""
    times = {"ended_at": timezone.now(), "halt_at": _in(grace_seconds)}
    outcome = AttemptOutcome.DISRUPTED if lease.job.outcome == State.QUEUED else AttemptOutcome.STOPPED
    _enter(lease, attempt, AttemptPhase.STOPPING, outcome=outcome, reason=lease.job.reason, **times)


def mark_stopped(lease: Lease, attempt: Attempt, keep_seconds: float) -> None:
    """Once no pod runs and the logs are stored. Its usage is final from here on."""
    if not attempt.has_reached(AttemptPhase.STOPPED):
        with lease.guarded():
            meter([attempt.id])
            _enter(lease, attempt, AttemptPhase.STOPPED, remove_at=_in(keep_seconds), events_due=True)


def mark_removed(lease: Lease, attempt: Attempt) -> None:
    with lease.guarded():
        mark_stopped(lease, attempt, 0)
        _enter(lease, attempt, AttemptPhase.REMOVED)


def conclude(lease: Lease, attempt: Attempt | None, verdict: Verdict, *, grace: bool = True) -> None:
    """Ends the attempt, and either stops the job or gives it another."""
    job, cluster = lease.job, lease.placement.cluster
    seconds = {
        Phase.SUCCEEDED: cluster.finish_grace_seconds,
        Phase.FAILED: FAILURE_GRACE_SECONDS,
        Phase.RETRYING: FAILURE_GRACE_SECONDS,
    }
    reason = verdict.reason or DEFAULT_REASONS.get(verdict.phase, Reason.POD_FAILED)
    message = verdict.message or f"The job {verdict.phase}."
    with lease.guarded():
        if attempt:
            # A pod on a second faulty node gets the time to show it.
            phase = Phase.FAILED if reason in WHAT_FAILED else verdict.phase
            grace_seconds = seconds.get(phase, 0) if grace else 0
            end_attempt(lease, attempt, grace_seconds=grace_seconds)
            attempt.ended_by, attempt.reason = verdict.pod_uid, reason
            attempt.outcome = ATTEMPT_OUTCOMES.get(verdict.phase, AttemptOutcome.FAILED)
            attempt.save(update_fields=["ended_by", "outcome", "reason"])
            if not job.started_at:
                _note_start(job, attempt)

        if verdict.phase is Phase.DISRUPTED and job.disruptions < cluster.max_disruptions:
            pause = backoff(FIRST_BACKOFF_SECONDS, job.disruptions, LONGEST_BACKOFF_SECONDS)
            _restart(job, reason, message, disruptions=job.disruptions + 1, launch_after=_in(pause))
        elif verdict.phase is Phase.RETRYING and attempt:
            crashes = count_crashes(attempt.plan, attempt.pods()) + (reason is Reason.STALLED)
            spent = job.retries_spent + max(crashes, 1)
            # A job's own policy may ask for retries without limit.
            is_limited = reason is Reason.STALLED or attempt.plan.run.backoff_limit is not None
            message += f" This is retry {spent}{f' of {attempt.plan.run.retries}' if is_limited else ''}."
            pause = backoff(1, job.retries_spent, LONGEST_BACKOFF_SECONDS)
            _restart(job, reason, message, retries_spent=spent, launch_after=_in(pause))
        elif verdict.phase is Phase.RESTARTING and attempt and job.restarts + 1 < attempt.plan.run.max_runs:
            _restart(job, reason, message, restarts=job.restarts + 1)
        else:
            if verdict.phase in (Phase.DISRUPTED, Phase.RESTARTING):
                message += f" No attempts are left after {job.attempt}."
            begin_stopping(job, OUTCOMES.get(verdict.phase, State.FAILED), reason, message)
    lease.look_again(0)


def start_over(lease: Lease, attempt: Attempt, reason: Reason, message: str) -> None:
    """Ends an attempt that never got going, and gives the job another without using a retry."""
    # Random, so that two jobs which met do not meet again.
    pause = backoff(1, attempt.number, LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1.5)
    with lease.guarded():
        change_state([lease.job], State.STARTING, reason, message, launch_after=_in(pause))
        end_attempt(lease, attempt)
    lease.look_again(0)


def _enter(lease: Lease, attempt: Attempt, phase: AttemptPhase, **fields: object) -> None:
    if attempt.has_reached(phase):
        return
    fields["phase"] = phase
    with lease.guarded():
        # A job's successor of the same name clears its leftovers too, so two workers can be here.
        Attempt.objects.filter(pk=attempt.pk, phase__in=phase.earlier).update(**fields)
    for name, value in fields.items():
        setattr(attempt, name, value)


def _in(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=min(seconds, LONGEST_WAIT_SECONDS))


def _note_start(job: Job, attempt: Attempt) -> None:
    """For a job that ended before we saw it run."""
    if starts := [pod.started_at for pod in attempt.pods() if pod.started_at]:
        # A node's times have whole seconds, and its own clock.
        job.started_at = min(max(datetime.fromisoformat(min(starts)), attempt.created_at), timezone.now())
        job.save(update_fields=["started_at"])


def _restart(job: Job, reason: Reason, message: str, **fields: object) -> None:
    message += " Starting a new attempt."
    change_state([job], State.STARTING, reason, message, actor="", outcome="", **fields)
