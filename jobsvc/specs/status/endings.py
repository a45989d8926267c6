"""How one pod ended, in a reason and a sentence."""

from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.verdict import Phase, Verdict

PREEMPTIONS = frozenset({"PreemptionByScheduler", "Preempting"})
EVICTIONS = frozenset({"EvictionByEvictionAPI", "TerminationByKubelet", "Evicted"})
_SAVE_WORK = "save checkpoints so that a new attempt can go on from them"
# For a job that has lost a pod too often to get another attempt.
LOSS_REMEDIES = {
    "pod_lost": "ask a platform admin what deletes the job's pods, and resubmit it",
    "preempted": f"resubmit the job with a higher priority class or at a quieter time, and {_SAVE_WORK}",
    "evicted": f"resubmit the job, request all the memory and disk that it uses, and {_SAVE_WORK}",
    "node_fault": "resubmit the job, and tell a platform admin about the node",
}


def loss_of(pod: Pod) -> Verdict:
    cause = pod.disruption or pod.reason
    if not pod.disrupted:
        return Verdict(Phase.DISRUPTED, "pod_lost", f"Pod {pod.name} was deleted or vanished.")
    if cause in PREEMPTIONS:
        return Verdict(Phase.DISRUPTED, "preempted", f"Pod {pod.name} was preempted by a more urgent pod.")
    if cause in EVICTIONS:
        return Verdict(Phase.DISRUPTED, "evicted", f"Pod {pod.name} was evicted from node {pod.node}.")
    return Verdict(Phase.DISRUPTED, "node_fault", f"Pod {pod.name} was lost with node {pod.node} ({cause}).")


def failure_of(pod: Pod) -> Verdict:
    runs = [run for container in pod.containers for run in container.runs if run.failed]
    if pod.reason or not runs:
        detail = pod.message.strip().rstrip(".") or pod.reason or "no cause was reported"
        return Verdict(Phase.FAILED, "pod_failed", f"Pod {pod.name} failed: {detail}.")
    return Verdict(Phase.FAILED, "pod_failed", f"Pod {pod.name} exited with code {runs[-1].exit_code}.")
