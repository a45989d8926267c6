"""What the JobSet controller says."""

from jobsvc.specs.findings import Json
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import SUSPENDED_BY_QUEUE, Phase, Verdict, true_conditions


def read_status(jobset: Json) -> Verdict:
    conditions, status = true_conditions(jobset), jobset.get("status") or {}
    if failed := conditions.get("Failed"):
        if failed.get("reason") == "ReachedMaxRestarts" and status.get("restarts"):
            message = "The job failed more often than maxRestarts allows."
            return Verdict(Phase.FAILED, Reason.BACKOFF_LIMIT_EXCEEDED, message)
        detail = failed.get("message") or "no cause was reported"
        return Verdict(Phase.FAILED, Reason.POD_FAILED, f"The JobSet failed: {detail.rstrip('.')}.")
    if "Completed" in conditions:
        return Verdict(Phase.SUCCEEDED)
    if "Suspended" in conditions:
        return SUSPENDED_BY_QUEUE
    # It has no condition for running. These count Jobs.
    counts = status.get("replicatedJobsStatus") or ()
    is_up = any(each.get("ready") or each.get("succeeded") for each in counts)
    return Verdict(Phase.RUNNING if is_up else Phase.STARTING)
