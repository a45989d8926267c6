"""A running attempt whose pods have all gone silent: telling so, and ending it if it has a timeout."""

import logging
from collections.abc import Sequence
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from jobsvc.jobs.logs.reading import last_lines
from jobsvc.jobs.logs.writing import writing_of
from jobsvc.jobs.models import Attempt
from jobsvc.jobs.states import State
from jobsvc.specs.status.log_text import plain
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.silence import Writing, first_quiet_pod, first_quiet_rank, silence_of
from jobsvc.specs.status.stall_retries import phase_after_stall
from jobsvc.specs.status.verdict import Verdict
from workers.logs.silence import is_stall
from workers.reconcile.attempt import conclude, mark_stalled
from workers.reconcile.lease import Lease

logger = logging.getLogger(__name__)

LINES_READ = 2000


def handle_stall(lease: Lease, attempt: Attempt, pods: Sequence[Pod], *, may_report: bool) -> bool:
    """True if the job has been told of one, or the attempt ended for it."""
    age = (timezone.now() - attempt.created_at).total_seconds()
    if age < min(settings.STALL_SECONDS, attempt.stall_seconds or settings.STALL_SECONDS):
        return False
    logs = writing_of([attempt])[attempt.id]
    # Ranks that wait for a pod which has no node or no image yet are not hung.
    silence = None if any(pod.active and pod.phase == "Pending" for pod in pods) else silence_of(logs)
    is_over = silence is not None and silence.exceeds(attempt.stall_seconds)
    mark_stalled(lease, attempt, silence.since if silence and (is_over or is_stall(silence)) else None)
    if not attempt.stalled_since or not (is_over or may_report):
        return False
    first, pod_uid = _first_quiet(attempt, pods, logs)
    if is_over:
        message = f"No pod wrote for {attempt.stall_seconds} s, the job's stall timeout.{first}"
        phase = phase_after_stall(attempt.plan, pods, lease.job.retries_spent)
        conclude(lease, attempt, Verdict(phase, Reason.STALLED, message, pod_uid), grace=False)
    else:
        message = (
            f"No pod has written since {attempt.stalled_since:%Y-%m-%d %H:%M} UTC, which is far longer than "
            f"is usual for this job.{first} It keeps running; cancel it if it hangs."
        )
        lease.report(State.RUNNING, Reason.STALLED, message)
    return True


def _first_quiet(attempt: Attempt, pods: Sequence[Pod], logs: Sequence[Writing]) -> tuple[str, str]:
    """A sentence to append, and the UID of the pod whose log it points to. Both may be empty."""
    running = {pod.name: pod for pod in pods if pod.active}
    writers = {log.pod_name for log in logs if log.is_running and log.seconds_written > 1}
    name = first_quiet_pod(logs) or (writers.pop() if len(writers) == 1 else "")
    if not (pod := running.get(name)):
        return "", ""
    if (rank := _first_quiet_rank(attempt, pod)) is not None:
        return f" Rank {rank}, in the log of pod {pod.name}, went quiet first.", pod.uid
    return f" Pod {pod.name} went quiet first." if writers else "", pod.uid


def _first_quiet_rank(attempt: Attempt, pod: Pod) -> int | None:
    main = next((role.main_container for role in attempt.plan.roles if role.name == pod.role), "")
    container = pod.container(main)
    run_id = container.run.container_id if container and container.run else ""
    try:
        lines = last_lines(attempt, pod, main, LINES_READ, container_id=run_id)
    except Exception:
        # Each storage backend has errors of its own, and the stall matters more than its rank.
        logger.exception("The log of pod %s could not be read", pod.name)
        return None
    return first_quiet_rank([(datetime.fromisoformat(at), plain(text)) for at, text in lines])
