"""How one pod ended, in a reason and a sentence."""

from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict

PREEMPTIONS = frozenset({"PreemptionByScheduler", "Preempting"})
EVICTIONS = frozenset({"EvictionByEvictionAPI", "TerminationByKubelet", "Evicted"})
_SAVE_WORK = "save checkpoints so that a new attempt can go on from them"
# For a job that has lost a pod too often to get another attempt.
LOSS_REMEDIES = {
    Reason.POD_LOST: "ask a platform admin what deletes the job's pods, and resubmit it",
    Reason.PREEMPTED: f"resubmit the job with a higher priority class or at a quieter time, and {_SAVE_WORK}",
    Reason.EVICTED: f"resubmit the job, request all the memory and disk that it uses, and {_SAVE_WORK}",
    Reason.NODE_FAULT: "resubmit the job, and tell a platform admin about the node",
}


def loss_of(pod: Pod) -> Verdict:
    cause = pod.disruption or pod.reason
    if not pod.disrupted:
        reason, what = Reason.POD_LOST, "was deleted or vanished"
    elif cause in PREEMPTIONS:
        reason, what = Reason.PREEMPTED, "was preempted by a more urgent pod"
    elif cause in EVICTIONS:
        reason, what = Reason.EVICTED, f"was evicted from node {pod.node}"
    else:
        reason, what = Reason.NODE_FAULT, f"was lost with node {pod.node} ({cause})"
    return Verdict(Phase.DISRUPTED, reason, f"Pod {pod.name} {what}.", pod.uid)


def failure_of(pod: Pod) -> Verdict:
    runs = [run for container in pod.containers for run in container.runs if run.failed]
    if pod.reason or not runs:
        detail = pod.message.strip().rstrip(".") or pod.reason or "no cause was reported"
        what = f"failed: {detail}"
    else:
        what = f"exited with code {runs[-1].exit_code}"
    return Verdict(Phase.FAILED, Reason.POD_FAILED, f"Pod {pod.name} {what}.", pod.uid)
