"""What the Job controller says."""

from jobsvc.specs.findings import Json
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import (
    PAST_DEADLINE,
    SUSPENDED_BY_QUEUE,
    TOO_MANY_FAILURES,
    Phase,
    Verdict,
    true_conditions,
)

_FAILURES = {
    "BackoffLimitExceeded": TOO_MANY_FAILURES,
    "DeadlineExceeded": PAST_DEADLINE,
    "FailedIndexes": (
        Reason.BACKOFF_LIMIT_EXCEEDED,
        "An index failed more often than backoffLimitPerIndex allows.",
    ),
    "MaxFailedIndexesExceeded": (
        Reason.BACKOFF_LIMIT_EXCEEDED,
        "More indexes failed than maxFailedIndexes allows.",
    ),
}


def read_status(job: Json) -> Verdict:
    # FailureTarget and SuccessCriteriaMet come earlier, while the controller is still stopping pods.
    conditions, status = true_conditions(job), job.get("status") or {}
    if failed := conditions.get("Failed"):
        detail = failed.get("message") or "The Job controller reports that the job failed"
        reason, message = _FAILURES.get(
            failed.get("reason", ""), (Reason.POD_FAILED, f"{detail.rstrip('.')}.")
        )
        if indexes := status.get("failedIndexes"):
            message = f"{message.rstrip('.')} (failed indexes: {indexes[:200]})."
        return Verdict(Phase.FAILED, reason, message)
    if "Complete" in conditions:
        return Verdict(Phase.SUCCEEDED)
    if "Suspended" in conditions:
        return SUSPENDED_BY_QUEUE
    # Between one pod's end and the next one's start, none is ready.
    counts = ("ready", "succeeded", "failed", "uncountedTerminatedPods")
    return Verdict(Phase.RUNNING if any(status.get(key) for key in counts) else Phase.STARTING)
