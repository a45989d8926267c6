"""How one pod ended, in a reason and a sentence."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from jobsvc.specs.gang.kueue import queued_singly
from jobsvc.specs.gang.request import Request
from jobsvc.specs.plan import Plan
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict

PREEMPTIONS = frozenset({"PreemptionByScheduler", "Preempting"})
EVICTIONS = frozenset({"EvictionByEvictionAPI", "TerminationByKubelet", "Evicted"})
# How the reason of Kueue's `TerminationTarget` condition begins.
BY_KUEUE = "Workload"
NOT_READY_IN_TIME = f"{BY_KUEUE}EvictedDueToPodsReadyTimeout"
LOW_ON = re.compile(r"low on resource: ([\w-]+)")
SHORTAGES = {"ephemeral-storage": "disk space"}
_SAVE_WORK = "save checkpoints so that a new attempt can go on from them"
# For a job that has lost a pod too often to get another attempt.
LOSS_REMEDIES = {
    Reason.POD_LOST: "ask a platform admin what deletes the job's pods, and resubmit it",
    Reason.PREEMPTED: f"resubmit the job with a higher priority class or at a quieter time, and {_SAVE_WORK}",
    Reason.EVICTED: f"resubmit the job, request all the memory and disk that it uses, and {_SAVE_WORK}",
    Reason.DEACTIVATED: "ask a platform admin why the job was stopped before you resubmit it",
    Reason.NODE_FAULT: "resubmit the job, and tell a platform admin about the node",
}


def loss_of(pod: Pod) -> Verdict:
    cause = pod.disruption or pod.reason
    if cause.startswith(BY_KUEUE):
        return replace(
            kueue_eviction(cause.removeprefix(BY_KUEUE).removeprefix("EvictedDueTo")), pod_uid=pod.uid
        )
    if pod.node_silent and not pod.disrupted:
        reason, what = Reason.NODE_FAULT, f"was lost with node {pod.node}, which stopped answering"
    elif not pod.disrupted:
        reason, what = Reason.POD_LOST, "was deleted or vanished"
    elif cause in PREEMPTIONS:
        reason, what = Reason.PREEMPTED, "was preempted by a more urgent pod"
    elif cause in EVICTIONS:
        short = LOW_ON.search(pod.message)
        why = f", which ran short of {SHORTAGES.get(short[1], short[1])}" if short else ""
        reason, what = Reason.EVICTED, f"was evicted from node {pod.node}{why}"
    else:
        reason, what = Reason.NODE_FAULT, f"was lost with node {pod.node} ({cause})"
    return Verdict(Phase.DISRUPTED, reason, f"Pod {pod.name} {what}.", pod.uid)


def kueue_eviction(cause: str) -> Verdict:
    """By the reason of a Workload's `Evicted` condition. A new attempt would undo a stop that was meant."""
    if "MaximumExecutionTime" in cause:
        message = "Kueue stopped the job at its time limit; raise the label max-exec-time-seconds."
        return Verdict(Phase.FAILED, Reason.DEADLINE_EXCEEDED, message)
    if cause == "Deleted" or cause.startswith(("Deactivated", "InactiveWorkload")):
        what = "deleted" if cause == "Deleted" else "deactivated"
        why = f" ({because})" if (because := cause.partition("DueTo")[2]) else ""
        message = f"The job's Workload was {what} in Kueue{why}; ask a platform admin why."
        return Verdict(Phase.FAILED, Reason.DEACTIVATED, message)
    if cause == "Preempted":
        return Verdict(Phase.DISRUPTED, Reason.PREEMPTED, "Kueue preempted the job for more urgent work.")
    return Verdict(Phase.DISRUPTED, Reason.EVICTED, f"Kueue evicted the job ({cause}).")


def final_stop(pods: Iterable[Pod]) -> Verdict | None:
    """A scheduler, or its admin, has taken a pod away for good."""
    losses = (loss_of(pod) for pod in pods if pod.lost and pod.disruption)
    return next((loss for loss in losses if loss.phase is Phase.FAILED), None)


def outlived_peer(plan: Plan, pods: Sequence[Pod]) -> Verdict | None:
    """Kueue evicts a pod group some time after a member has finished, and would in every new attempt too."""
    members = [pod for pod in pods if pod.role in {role.name for role in plan.roles if not role.starts_after}]
    evicted = next((pod for pod in members if pod.disruption == NOT_READY_IN_TIME and pod.started), None)
    finished = next((pod for pod in members if pod.succeeded), None)
    if not evicted or not finished or queued_singly(Request(plan)):
        return None
    message = (
        f"Kueue evicted the job because pod {finished.name} had finished long before the others; "
        "keep every pod running until all are done, or ask a platform admin to raise Kueue's "
        "waitForPodsReady timeouts."
    )
    return Verdict(Phase.FAILED, Reason.UNEVEN_GANG, message)


def failure_of(pod: Pod) -> Verdict:
    runs = [run for run in pod.runs if run.failed]
    if pod.reason or not runs:
        detail = pod.message.strip().rstrip(".") or pod.reason or "no cause was reported"
        what = f"failed: {detail}"
    else:
        what = f"exited with code {runs[-1].exit_code}"
    return Verdict(Phase.FAILED, Reason.POD_FAILED, f"Pod {pod.name} {what}.", pod.uid)
