"""Which nodes an attempt failed of, by what the cluster says of its pods and by what their logs say."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from jobsvc.specs.plan import Plan
from jobsvc.specs.status.endings import loss_of
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.root_cause import Suspect, first_to_fail
from jobsvc.specs.status.signs import GPU_FAULT, LOG_SIGNS, NETWORK_FAULT
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.status.view import quoted

WHAT_FAILED = {Reason.GPU_FAULT: GPU_FAULT.what, Reason.NETWORK_FAULT: NETWORK_FAULT.what}
_SIGNS = [sign for sign, cause in LOG_SIGNS if cause.reason in WHAT_FAILED]
# A healthy node turns a pod away with these, when the scheduler's picture of it was out of date.
_MISPLACED = ("OutOf", "NodeAffinity", "TopologyAffinityError")
_NAME = re.compile(r"[a-z0-9][-a-z0-9]*")
# A link has two ends. Any further rank that reports it has only lost its peers.
_ENDS = 2


@dataclass(frozen=True)
class Fault:
    node: str
    pod: Pod
    reason: Reason
    # The log's line, or our account of the loss.
    detail: str
    # False where another node is as likely to be at fault.
    certain: bool = True

    @property
    def is_from_log(self) -> bool:
        return self.reason in WHAT_FAILED


def shows_fault(text: str) -> bool:
    """Whether a log is worth examining. The line may be one that the program got over."""
    return any(sign.search(text) for sign in _SIGNS)


def lost_nodes(pods: Iterable[Pod]) -> Iterator[Fault]:
    for pod in pods:
        if pod.node and (pod.disrupted or pod.node_silent) and not pod.reason.startswith(_MISPLACED):
            loss = loss_of(pod)
            if loss.reason is Reason.NODE_FAULT and not pod.settled:
                yield Fault(pod.node, pod, Reason.NODE_FAULT, loss.message)


def logged_faults(plan: Plan, pods: Sequence[Pod], suspects: Sequence[Suspect]) -> list[Fault]:
    """None if the pod that failed first did so of anything else: the others may only have died of that."""
    if not suspects:
        return []
    first, _ = first_to_fail(suspects)
    if first.cause.reason not in WHAT_FAILED:
        return []
    alike = [
        first,
        *(each for each in suspects if each is not first and each.cause.reason is first.cause.reason),
    ]
    faults = list({fault.node: fault for each in alike for fault in _located(plan, pods, each)}.values())
    if first.cause.reason is Reason.NETWORK_FAULT and len(faults) > 1:
        return [replace(fault, certain=False) for fault in faults[:_ENDS]]
    return faults


def disruption_by(faults: Sequence[Fault]) -> Verdict:
    fault = faults[0]
    if not fault.is_from_log:
        return loss_of(fault.pod)
    where = " or ".join(each.node for each in faults[:_ENDS]) if not fault.certain else fault.node
    more = " or another" * (not fault.certain and len(faults) > _ENDS)
    who = f"Pod {fault.pod.name}" if fault.certain else "A rank"
    message = f"{who} {WHAT_FAILED[fault.reason]} on node {where}{more}. That uses no retry."
    return Verdict(Phase.DISRUPTED, fault.reason, message, fault.pod.uid)


def _located(plan: Plan, pods: Sequence[Pod], suspect: Suspect) -> list[Fault]:
    """A launcher's log is that of ranks which run in the pods that serve it."""
    assert suspect.cause.reason
    texts, own = [text for _, text in suspect.lines], suspect.death.pod
    signs = [text for text in texts if shows_fault(text)]
    serving = {role.name for role in plan.roles if role.serves_others}
    hosts = [pod for pod in pods if pod.role in serving and pod.node]
    if not hosts or own.role in serving:
        hosts = [own]
    else:
        hosts = [pod for pod in (*hosts, own) if pod.gpus] or hosts
        # NCCL begins its lines with the host's name, and mpirun tells on which "node" a process died.
        told = [text for text in texts if "on node " in text]
        hosts = _named(hosts, signs) or _named(hosts, told) or hosts
    is_certain = len({pod.node for pod in hosts}) == 1
    detail = quoted(signs[-1]) if signs else ""
    return [Fault(pod.node, pod, suspect.cause.reason, detail, is_certain) for pod in hosts if pod.node]


def _named(pods: Sequence[Pod], texts: Sequence[str]) -> list[Pod]:
    words = {word for text in texts for word in _NAME.findall(text)}
    return [pod for pod in pods if pod.name in words]
