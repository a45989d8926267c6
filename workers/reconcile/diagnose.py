"""Naming the pod that a failed job is blamed on, once its logs are stored."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from jobsvc.cluster.errors import ClusterError
from jobsvc.jobs.logs.reading import last_lines
from jobsvc.jobs.models import Attempt, Failure, Job
from jobsvc.jobs.states import State
from jobsvc.specs.forms.wording import Wording
from jobsvc.specs.status.causes import signal_of, status_lines
from jobsvc.specs.status.endings import LOSS_REMEDIES
from jobsvc.specs.status.exceptions import Raised
from jobsvc.specs.status.log_text import LogLine, plain
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason, known_reason
from jobsvc.specs.status.retries import CRASHES
from jobsvc.specs.status.root_cause import (
    Death,
    Suspect,
    account_of,
    examine,
    first_to_fail,
    lead_with,
    own_deaths,
)
from jobsvc.specs.status.signs import Cause
from workers.observe.events import catch_events

logger = logging.getLogger(__name__)

DEADLINE_REMEDY = "raise activeDeadlineSeconds, or see from the last log lines whether the job had hung"
REMEDIES = LOSS_REMEDIES | {
    Reason.DEADLINE_EXCEEDED: DEADLINE_REMEDY,
    Reason.STALLED: "see from the last log lines where it hung, or raise the stall timeout if it was at work",
}
OTHER_REMEDY = "see the job's message for the cause, and these log lines for how far it got"
ABSENT_REMEDY = "see the job's events for what held it up, or ask for a gang, whose pods are placed together"
# Every other rank's traceback, and then the launcher's summary, follow the error that matters.
LINES_READ = 2000
TEXT_PER_LOG = 200_000
# Of a large job, more logs than this are read only while none shows a cause, and within a limit.
LOGS_READ = 32
MOST_LOGS_READ, MOST_TEXT_READ = 256, 8_000_000


@dataclass(frozen=True)
class Diagnosis:
    reason: Reason
    message: str
    # Not yet saved.
    failure: Failure | None = None
    exception: Raised | None = None


def diagnose(job: Job, attempts: Sequence[Attempt]) -> Diagnosis:
    """What a stopping job will say in its next state."""
    so_far = Diagnosis(known_reason(job.reason) or Reason.POD_FAILED, job.message)
    if job.outcome == State.FAILED and attempts:
        try:
            return _in_users_terms(_blame(attempts[-1], so_far), Wording.of(job.spec.source))
        except Exception:
            # The job holds its quota until it has its final state, which matters more than the explanation.
            logger.exception("The failure of job %s could not be explained", job.id)
    return so_far


def _in_users_terms(found: Diagnosis, wording: Wording) -> Diagnosis:
    if found.failure:
        found.failure.hint = wording.reword(found.failure.hint)
    return replace(found, message=lead_with(found.exception, wording.reword(found.message)))


def _blame(attempt: Attempt, so_far: Diagnosis) -> Diagnosis:
    plan, pods, reason = attempt.plan, attempt.pods(), so_far.reason
    assert attempt.halt_at
    if lost := next((pod for pod in pods if pod.uid == attempt.ended_by and reason in LOSS_REMEDIES), None):
        return replace(so_far, failure=_bystander(attempt, lost, LOSS_REMEDIES[reason]))
    if reason is not Reason.STALLED and (deaths := own_deaths(pods, attempt.halt_at)):
        first, uncertain = first_to_fail(suspects_among(attempt, deaths))
        # Only an event tells that a probe had the container killed.
        _catch_events(attempt, first.death.pod)
        first = examine(plan, first.death, first.lines, attempt.notices())
        failure = _failure(attempt, first, uncertain)
        if reason not in CRASHES:
            return replace(so_far, failure=failure)
        absent = next((pod for pod in pods if not pod.started_at), None)
        if absent and first.cause.reason is Reason.PEER_MISSING:
            what = f"Pod {absent.name} had not started when pod {first.death.pod.name} gave up waiting for it"
            failure = _bystander(attempt, absent, ABSENT_REMEDY)
            return Diagnosis(Reason.PEER_MISSING, f"{what}; {ABSENT_REMEDY}.", failure)
        others = len({death.pod.name for death in deaths}) > 1
        retried = reason is Reason.BACKOFF_LIMIT_EXCEEDED or attempt.job.restarts > 0
        message = account_of(first, among_others=others, uncertain=uncertain, retried=retried)
        return Diagnosis(first.cause.reason or reason, message, failure, first.cause.exception)
    started = [pod for role in plan.roles for pod in pods if pod.role == role.name and pod.started]
    named = (pod for pod in started if pod.uid == attempt.ended_by)
    remedy = REMEDIES.get(reason, OTHER_REMEDY)
    return (
        replace(so_far, failure=_bystander(attempt, next(named, started[0]), remedy)) if started else so_far
    )


def suspects_among(attempt: Attempt, deaths: list[Death]) -> list[Suspect]:
    suspects = [examine(attempt.plan, death, _status_lines(death)) for death in deaths]
    likeliest = sorted(range(len(deaths)), key=lambda index: suspects[index].cause.secondary)
    read: set[int] = set()
    size, has_cause = 0, False
    for index in likeliest[:MOST_LOGS_READ]:
        if size > MOST_TEXT_READ or (has_cause and len(read) >= LOGS_READ):
            break
        suspects[index] = examine(attempt.plan, deaths[index], _log_lines(attempt, deaths[index]))
        read.add(index)
        size += sum(len(text) for _, text in suspects[index].lines)
        has_cause = has_cause or not suspects[index].cause.secondary
    # The few lines in a pod's status are often just its launcher's summary, which hides that it is a victim.
    return [
        each
        for index, each in enumerate(suspects)
        if index in read or each.cause.reason or each.cause.exception or each.death.exit_code != 1
    ]


def _bystander(attempt: Attempt, pod: Pod, remedy: str) -> Failure:
    """A pod that was ended from outside. Its exit code says nothing, but its log shows how far it got."""
    _catch_events(attempt, pod)
    main = next((role.main_container for role in attempt.plan.roles if role.name == pod.role), "")
    death = Death(pod, pod.container(main))
    return _failure(attempt, Suspect(death, Cause("", remedy), _log_lines(attempt, death)), uncertain=False)


def _catch_events(attempt: Attempt, pod: Pod) -> None:
    with suppress(ClusterError):  # The poll gets them later.
        catch_events(attempt, pod.uid)


def _log_lines(attempt: Attempt, death: Death) -> list[LogLine]:
    if death.container is None:
        return []
    container_id = death.run.container_id if death.run else ""
    stored = last_lines(attempt, death.pod, death.container.name, LINES_READ, container_id=container_id)
    lines: list[LogLine] = []
    room = TEXT_PER_LOG
    for at, text in reversed(stored):
        lines.append((datetime.fromisoformat(at), plain(text)))
        if (room := room - len(lines[-1][1])) < 0:
            break
    return lines[::-1] or _status_lines(death)


def _status_lines(death: Death) -> list[LogLine]:
    return status_lines(death.run) if death.run else []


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
        exception=suspect.cause.exception.text if suspect.cause.exception else "",
        last_lines=suspect.last_lines,
        hint=f"{remedy[0].upper()}{remedy[1:]}.",
        order_uncertain=uncertain,
    )
