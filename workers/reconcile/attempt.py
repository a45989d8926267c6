"""What becomes of a job when an attempt ends: it stops, or gets another attempt."""

from datetime import datetime, timedelta

from django.utils import timezone

from jobsvc.jobs.models import Attempt, Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import begin_stopping, change_state
from jobsvc.specs.status.verdict import Phase, Verdict
from workers.reconcile.lease import Turn

# Lets the peers of a failed pod write why they are dying too.
FAILURE_GRACE_SECONDS = 2
FIRST_BACKOFF_SECONDS = 2
LONGEST_BACKOFF_SECONDS = 300
OUTCOMES = {Phase.SUCCEEDED: State.SUCCEEDED, Phase.SUSPENDED: State.SUSPENDED}


def conclude(turn: Turn, attempt: Attempt | None, verdict: Verdict, *, grace: bool = True) -> None:
    job, now = turn.job, timezone.now()
    seconds = {Phase.SUCCEEDED: turn.cluster.finish_grace_seconds, Phase.FAILED: FAILURE_GRACE_SECONDS}
    reason, message = verdict.reason or verdict.phase.value, verdict.message or f"The job {verdict.phase}."
    with turn.guarded():
        if attempt and not attempt.ended_at:
            halt_at = now + timedelta(seconds=seconds.get(verdict.phase, 0) if grace else 0)
            turn.save(attempt, ended_at=now, halt_at=halt_at)
            if not job.started_at:
                _note_start(job, attempt)

        if verdict.phase is Phase.DISRUPTED and job.disruptions < turn.cluster.max_disruptions:
            backoff = min(FIRST_BACKOFF_SECONDS * 2**job.disruptions, LONGEST_BACKOFF_SECONDS)
            launch_after = now + timedelta(seconds=backoff)
            _restart(turn, reason, message, disruptions=job.disruptions + 1, launch_after=launch_after)
        elif verdict.phase is Phase.RESTARTING and job.restarts + 1 < turn.plan.run.max_runs:
            _restart(turn, reason, message, restarts=job.restarts + 1)
        else:
            if verdict.phase in (Phase.DISRUPTED, Phase.RESTARTING):
                message += f" No attempts are left after {job.attempt}."
            begin_stopping(job, OUTCOMES.get(verdict.phase, State.FAILED), reason, message)
    turn.look_again(0)


def _note_start(job: Job, attempt: Attempt) -> None:
    """For a job that ended before we saw it run."""
    if starts := [pod.started_at for pod in attempt.pods() if pod.started_at]:
        # A node's times have whole seconds, and its own clock.
        job.started_at = min(max(datetime.fromisoformat(min(starts)), attempt.created_at), timezone.now())
        job.save(update_fields=["started_at"])


def _restart(turn: Turn, reason: str, message: str, **fields: object) -> None:
    change_state([turn.job], State.STARTING, reason, f"{message} Starting a new attempt.", actor="", **fields)
