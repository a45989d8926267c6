"""What a person can be told, and the words for it."""

from dataclasses import dataclass
from enum import StrEnum

from django.utils import timezone

from jobsvc.jobs.models import Failure, Job
from jobsvc.jobs.states import State
from jobsvc.jobs.webhooks.outbox import job_data
from jobsvc.schedules.models import Schedule
from jobsvc.specs.findings import Json
from jobsvc.sweeps.models import Sweep

LONGEST_LINE = 500
LAST_LINES = 10


class Topic(StrEnum):
    STARTED = "started"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    WARNING = "warning"
    APPROVAL = "approval"


TOPIC_OF_STATE: dict[str, Topic] = {
    State.SUCCEEDED: Topic.SUCCEEDED,
    State.FAILED: Topic.FAILED,
    State.REJECTED: Topic.FAILED,
    State.CANCELLED: Topic.CANCELLED,
    State.AWAITING_APPROVAL: Topic.APPROVAL,
}
# By the reason of a running job.
WARNINGS = {"stalled": "has stalled", "idle_gpus": "leaves its GPUs idle"}
_WORDS: dict[str, str] = {
    State.RUNNING: "has started",
    State.AWAITING_APPROVAL: "awaits your approval",
    State.CANCELLED: "was cancelled",
    State.REJECTED: "was rejected",
    "refused": "had a run refused",
    "missed": "missed a run",
    "stopped": "has stopped",
    **WARNINGS,
}


@dataclass(frozen=True)
class Notice:
    # What it is about, and what happened to that.
    noun: str
    event: str
    data: Json
    lines: list[str]

    def payload(self, site: str) -> Json:
        """As the tenant's webhooks get it, with a link and words for people."""
        data = self.data
        whose = f" of {data['owner']}" * (self.event == State.AWAITING_APPROVAL)
        happened = _WORDS.get(self.event, self.event)
        return {
            "type": f"{self.noun}.{self.event}",
            "timestamp": timezone.now().isoformat(),
            "title": f"{self.noun.capitalize()} {data['name']}{whose} {happened} in {data['tenant']}",
            "text": "\n".join(self.lines),
            "url": f"{site}/t/{data['tenant']}/{self.noun}s/{data['id']}",
            "data": data,
        }


def job_notice(job: Job, topic: Topic, failure: Failure | None) -> Notice:
    data, lines = job_data(job), [job.message]
    if failure:
        shown = [line[:LONGEST_LINE] for line in failure.last_lines[-LAST_LINES:]]
        exception = failure.exception[:LONGEST_LINE]
        data["failure"] = {"pod": failure.pod, "exit_code": failure.exit_code, "hint": failure.hint}
        data["failure"] |= {"exception": exception, "last_lines": shown}
        lines += [each for each in (exception, failure.hint) if each.lower() not in job.message.lower()]
        lines += ["", f"The last lines of {failure.pod}:", *(f"| {line}" for line in shown)] * bool(shown)
    return Notice("job", job.reason if topic is Topic.WARNING else str(job.state), data, lines)


def sweep_notice(sweep: Sweep) -> Notice:
    return Notice("sweep", str(sweep.state), _data(sweep, sweep.message), [sweep.message])


def schedule_notice(schedule: Schedule, reason: str, message: str) -> Notice:
    return Notice("schedule", str(reason), _data(schedule, message), [message])


def _data(subject: Sweep | Schedule, message: str) -> Json:
    own = {"name": subject.name, "owner": subject.owner, "state": subject.state, "message": message}
    return {"id": str(subject.id), "tenant": subject.tenant.name} | own
