"""What Volcano's controller says about a job."""

from jobsvc.specs.findings import Json
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict


def read_status(obj: Json) -> Verdict:
    """A job that is Completing, Terminating or Aborting has its outcome already, and its logs are going."""
    status = obj.get("status") or {}
    match (status.get("state") or {}).get("phase"):
        case "Running":
            return Verdict(Phase.RUNNING)
        case "Completing" | "Completed":
            return Verdict(Phase.SUCCEEDED)
        case "Aborting" | "Aborted":
            return Verdict(
                Phase.SUSPENDED, Reason.ABORTED, "Volcano aborted the job, by a policy or a command."
            )
        case "Terminating" | "Terminated":
            return Verdict(
                Phase.FAILED, Reason.TERMINATED, "Volcano terminated the job, by a policy or a command."
            )
        case "Failed":
            return _failure(status, obj.get("spec") or {})
        case _:
            return Verdict(Phase.STARTING)


def _failure(status: Json, spec: Json) -> Verdict:
    runs = status.get("retryCount", 0)
    if runs and runs >= spec.get("maxRetry", runs):
        message = f"The job failed in each of the {runs} runs that maxRetry allows."
        return Verdict(Phase.FAILED, Reason.BACKOFF_LIMIT_EXCEEDED, message)
    failed, succeeded = status.get("failed", 0), status.get("succeeded", 0)
    message = f"Too few pods succeeded: {succeeded} did and {failed} failed."
    return Verdict(Phase.FAILED, Reason.POD_FAILED, message)
