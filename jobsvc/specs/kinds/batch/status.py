"""What the Job controller says."""

from jobsvc.specs.findings import Json
from jobsvc.specs.status.verdict import PAST_DEADLINE, TOO_MANY_FAILURES, Phase, Verdict, true_conditions

_FAILURES = {
    "BackoffLimitExceeded": TOO_MANY_FAILURES,
    "DeadlineExceeded": PAST_DEADLINE,
    "FailedIndexes": (
        "backoff_limit_exceeded",
        "An index failed more often than backoffLimitPerIndex allows.",
    ),
    "MaxFailedIndexesExceeded": (
        "backoff_limit_exceeded",
        "More indexes failed than maxFailedIndexes allows.",
    ),
}


def read_status(job: Json) -> Verdict:
    # FailureTarget and SuccessCriteriaMet come earlier, while the controller is still stopping pods.
    conditions, status = true_conditions(job), job.get("status") or {}
    if failed := conditions.get("Failed"):
        detail = failed.get("message") or "The Job controller reports that the job failed"
        reason, message = _FAILURES.get(failed.get("reason", ""), ("pod_failed", f"{detail.rstrip('.')}."))
        if indexes := status.get("failedIndexes"):
            message = f"{message.rstrip('.')} (failed indexes: {indexes[:200]})."
        return Verdict(Phase.FAILED, reason, message)
    if "Complete" in conditions:
        return Verdict(Phase.SUCCEEDED)
    if "Suspended" in conditions:
        return Verdict(
            Phase.STARTING, "waiting_for_admission", "The Job is suspended until its queue admits it."
        )
    # Between one pod's end and the next one's start, none is ready.
    counts = ("ready", "succeeded", "failed", "uncountedTerminatedPods")
    return Verdict(Phase.RUNNING if any(status.get(key) for key in counts) else Phase.STARTING)
