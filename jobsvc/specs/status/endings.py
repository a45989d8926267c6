"""How one pod ended, in a reason and a sentence."""

from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.verdict import Phase, Verdict

PREEMPTIONS = frozenset({"PreemptionByScheduler", "Preempting"})
EVICTIONS = frozenset({"EvictionByEvictionAPI", "TerminationByKubelet", "Evicted"})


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
