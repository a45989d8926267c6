"""What an attempt has come to, whichever backend tells it."""

from dataclasses import dataclass
from enum import StrEnum

from jobsvc.specs.findings import Json
from jobsvc.specs.status.reasons import Reason, known_reason


class Phase(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SUSPENDED = "suspended"  # By the job's own policy. A scheduler that holds a job back leaves it STARTING.
    RESTARTING = "restarting"  # The job's own policy asks for a new attempt.
    RETRYING = "retrying"  # It crashed, and its pods can only run again together, in a new attempt.
    DISRUPTED = "disrupted"  # Ended by the infrastructure, through no fault of the job.


@dataclass(frozen=True)
class Verdict:
    phase: Phase
    # A stable code and one plain sentence. Where they are empty, the pods have to explain the phase.
    reason: Reason | None = None
    message: str = ""
    # The pod that it is about, if any. A controller's verdict has none, so it is not stored.
    pod_uid: str = ""

    def as_json(self) -> Json:
        return {"phase": str(self.phase), "reason": str(self.reason or ""), "message": self.message}

    @classmethod
    def from_json(cls, stored: Json) -> "Verdict":
        """A later version may have stored keys, or a reason, that this one does not know."""
        return cls(Phase(stored["phase"]), known_reason(stored["reason"]), stored["message"])


# A reason and a message for what several controllers report.
TOO_MANY_FAILURES = (Reason.BACKOFF_LIMIT_EXCEEDED, "The job failed more often than backoffLimit allows.")
PAST_DEADLINE = (Reason.DEADLINE_EXCEEDED, "The job ran for longer than its deadline.")
SUSPENDED_BY_QUEUE = Verdict(
    Phase.STARTING, Reason.WAITING_FOR_ADMISSION, "The job is suspended until its queue admits it."
)


def true_conditions(obj: Json) -> dict[str, Json]:
    """By their type."""
    conditions = (obj.get("status") or {}).get("conditions") or ()
    return {condition.get("type"): condition for condition in conditions if condition.get("status") == "True"}
