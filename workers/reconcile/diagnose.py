"""Naming the pod that a failed job is blamed on, once its logs are stored."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from jobsvc.cluster.errors import ClusterError
from jobsvc.jobs.logs.reading import last_lines
from jobsvc.jobs.models import Attempt, Failure
from jobsvc.jobs.states import State
from jobsvc.specs.status.causes import Cause, signal_of
from jobsvc.specs.status.endings import LOSS_REMEDIES, loss_of
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.root_cause import (
    Death,
    LogLine,
    Suspect,
    account_of,
    examine,
    first_to_fail,
    own_deaths,
)
from workers.observe.events import catch_events
from workers.reconcile.lease import Turn

logger = logging.getLogger(__name__)

# Reasons that say only that a pod failed, which its cause then replaces.
VAGUE = ("pod_failed", "backoff_limit_exceeded")
DEADLINE_REMEDY = "raise activeDeadlineSeconds, or see from the last log lines whether the job had hung"
# torchrun prints a long summary after the error that matters.
LINES_READ = 200
LINES_KEPT = 20
# Of a large job's other pods, the few lines in their status have to do.
LOGS_READ = 32


@dataclass(frozen=True)
class Conclusion:
    reason: str
    message: str
    # Not yet saved.
    failure: Failure | None = None


def post_mortem(turn: Turn) -> Conclusion:
    job = turn.job
    if job.outcome == State.FAILED and turn.attempts:
        try:
            if conclusion := _conclude(turn, turn.attempts[-1]):
                return conclusion
        except Exception:
            # The job holds its quota until it has its final state, which matters more than the explanation.
            logger.exception("The failure of job %s could not be explained", job.id)
    return Conclusion(job.reason, job.message)


def _conclude(turn: Turn, attempt: Attempt) -> Conclusion | None:
    job, pods = turn.job, attempt.pods()
    assert attempt.halt_at
    if job.reason in LOSS_REMEDIES:
        lost = (pod for pod in reversed(pods) if pod.lost and job.message.startswith(loss_of(pod).message))
        return _bystander(turn, attempt, next(lost, None), LOSS_REMEDIES[Reason(job.reason)])
    if deaths := own_deaths(pods, attempt.halt_at):
        first, uncertain = first_to_fail(_suspects(turn, attempt, deaths))
        # Only an event tells that a probe had the container killed.
        _catch_events(turn, attempt, first.death.pod)
        first = examine(turn.plan, first.death, first.lines, attempt.notices())
        failure = _failure(attempt, first, uncertain)
        if job.reason not in VAGUE:
            return Conclusion(job.reason, job.message, failure)
        others = len({death.pod.name for death in deaths}) > 1
        retried = job.reason == "backoff_limit_exceeded" or job.restarts > 0
        message = account_of(first, among_others=others, uncertain=uncertain, retried=retried)
        return Conclusion(first.cause.reason or job.reason, message, failure)
    if job.reason == "deadline_exceeded":
        lead = (pod for role in turn.plan.roles for pod in pods if pod.role == role.name and pod.started)
        return _bystander(turn, attempt, next(lead, None), DEADLINE_REMEDY)
    return None


def _suspects(turn: Turn, attempt: Attempt, deaths: list[Death]) -> list[Suspect]:
    suspects = [examine(turn.plan, death, _status_lines(death)) for death in deaths]
    likeliest = sorted(range(len(deaths)), key=lambda index: suspects[index].cause.secondary)
    for index in likeliest[:LOGS_READ]:
        suspects[index] = examine(turn.plan, deaths[index], _log_lines(attempt, deaths[index]))
    return suspects


def _bystander(turn: Turn, attempt: Attempt, pod: Pod | None, remedy: str) -> Conclusion | None:
    """A pod that was ended from outside. Its exit code says nothing, but its log shows how far it got."""
    if pod is None:
        return None
    _catch_events(turn, attempt, pod)
    main = next((role.main_container for role in turn.plan.roles if role.name == pod.role), "")
    death = Death(pod, pod.container(main))
    suspect = Suspect(death, Cause("", remedy), _log_lines(attempt, death))
    return Conclusion(turn.job.reason, turn.job.message, _failure(attempt, suspect, uncertain=False))


def _catch_events(turn: Turn, attempt: Attempt, pod: Pod) -> None:
    with suppress(ClusterError):  # The poll gets them later.
        catch_events(turn.cluster, turn.tenant.namespace, attempt, pod.uid)


def _log_lines(attempt: Attempt, death: Death) -> list[LogLine]:
    if death.container is None:
        return []
    container_id = death.run.container_id if death.run else ""
    stored = last_lines(attempt, death.pod, death.container.name, LINES_READ, container_id=container_id)
    return [(datetime.fromisoformat(at), text) for at, text in stored] or _status_lines(death)


def _status_lines(death: Death) -> list[LogLine]:
    return [(None, text) for text in death.run.message.splitlines()] if death.run else []


def _failure(attempt: Attempt, suspect: Suspect, uncertain: bool) -> Failure:
    death, remedy = suspect.death, suspect.cause.remedy
    return Failure(
        job_id=attempt.job_id,
        attempt=attempt.number,
        pod=death.pod.name,
        container=death.container.name if death.container else "",
        node=death.pod.node,
        exit_code=death.exit_code,
        signal=signal_of(death.exit_code),
        last_lines=[text for _, text in suspect.lines[-LINES_KEPT:]],
        hint=f"{remedy[0].upper()}{remedy[1:]}.",
        order_uncertain=uncertain,
    )
