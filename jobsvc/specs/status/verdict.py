"""What an attempt has come to, whichever backend tells it."""

from dataclasses import dataclass
from enum import StrEnum

from jobsvc.specs.findings import Json


class Phase(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SUSPENDED = "suspended"  # By the job's own policy. A scheduler that holds a job back leaves it STARTING.
    RESTARTING = "restarting"  # The job's own policy asks for a new attempt.
    DISRUPTED = "disrupted"  # Ended by the infrastructure, through no fault of the job.


@dataclass(frozen=True)
class Verdict:
    phase: Phase
    # A stable code and one plain sentence. Where they are empty, the pods have to explain the phase.
    reason: str = ""
    message: str = ""


# A reason and a message for what several controllers report.
TOO_MANY_FAILURES = ("backoff_limit_exceeded", "The job failed more often than backoffLimit allows.")
PAST_DEADLINE = ("deadline_exceeded", "The job ran for longer than its deadline.")


def true_conditions(obj: Json) -> dict[str, Json]:
    """By their type."""
    conditions = (obj.get("status") or {}).get("conditions") or ()
    return {condition.get("type"): condition for condition in conditions if condition.get("status") == "True"}
