"""Why no node takes a pod. None of this is hopeless: nodes come free, and autoscalers add new ones."""

import re
from collections.abc import Iterable
from decimal import Decimal

from jobsvc.specs.findings import Json
from jobsvc.specs.resources import Amounts, format_resources, pod_requests
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.view import AttemptView, Obstacle, quoted, without_preemption

INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")
TAINT = re.compile(r"taint \{([^:}]+)")
# Kubernetes sets these itself, on nodes that are down, full or being drained.
CONDITION_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
)
# From the Cluster Autoscaler and from Karpenter.
SCALING_UP = ("TriggeredScaleUp", "Nominated")
NOT_SCALING_UP = ("NotTriggerScaleUp", "FailedScaleUp")


def no_node_fits(view: AttemptView) -> Obstacle | None:
    for pod in view.unplaced:
        if pod.is_rejected:
            return Obstacle(Reason.UNSCHEDULABLE, _explain(view, pod))
    return None


def never_fits(view: AttemptView) -> Obstacle | None:
    """A pod that none of today's nodes would take, even when empty."""
    for pod in {pod.role: pod for pod in reversed(view.unplaced) if pod.is_rejected}.values():
        if not _node_is_coming(view, pod) and (message := _too_large(view, pod) or _tainted(view, pod)):
            return Obstacle(Reason.UNSCHEDULABLE, message)
    return None


def amounts_of(amounts: Amounts, names: Iterable[str]) -> str:
    shown = format_resources({name: amounts[name] for name in names})
    return " and ".join(f"{amount} {name}" for name, amount in shown.items())


def _spec(view: AttemptView, pod: Pod) -> Json:
    role = view.role_of(pod)
    return dict(role.template["spec"]) if role else {}


def _node_is_coming(view: AttemptView, pod: Pod) -> bool:
    said = [notice.reason for notice in view.about(pod) if notice.reason in SCALING_UP + NOT_SCALING_UP]
    return bool(said) and said[-1] in SCALING_UP


def _too_large(view: AttemptView, pod: Pod) -> str:
    requests = {name: amount for name, amount in pod_requests(_spec(view, pod)).items() if amount}
    if not view.nodes or any(group.fits(requests) for group in view.nodes):
        return ""
    most = {name: max(group.room.get(name, Decimal(0)) for group in view.nodes) for name in requests}
    if over := [name for name in requests if requests[name] > most[name]]:
        wanted = amounts_of(requests, over)
        limit = (
            f"no node has more than {amounts_of(most, over)}"
            if any(map(most.get, over))
            else "no node has any"
        )
    else:
        wanted, limit = amounts_of(requests, requests), "no single node has all of that"
    declined = any(notice.reason in NOT_SCALING_UP for notice in view.about(pod))
    outlook = (
        "and the autoscaler is not adding one"
        if declined
        else "so it can never start unless a larger node is added"
    )
    return f"Pod {pod.name} asks for {wanted}, but {limit}, {outlook}; ask for less per pod."


def _tainted(view: AttemptView, pod: Pod) -> str:
    spec = _spec(view, pod)
    requests = pod_requests(spec)
    barred = [group.untolerated(spec.get("tolerations", [])) for group in view.nodes if group.fits(requests)]
    # The scheduler has the last word, as admission may have added tolerations to the pod.
    if not barred or not all(barred) or "taint" not in pod.unscheduled_message:
        return ""
    return _taint_sentence(pod, min(barred, key=lambda taints: (not _is_condition(taints), taints)))


def _is_condition(taints: list[str]) -> bool:
    return all(taint.startswith(CONDITION_TAINTS) for taint in taints)


def _taint_sentence(pod: Pod, taints: list[str]) -> str:
    named = ", ".join(taints)
    if _is_condition(taints):
        return (
            f"The nodes that could take pod {pod.name} are out of service ({named}); "
            "it starts when one is back, so tell a platform admin if this lasts."
        )
    return (
        f"The nodes that could take pod {pod.name} are reserved by the taint {named}; "
        "add a matching toleration to the pod template if they are meant for you."
    )


def _explain(view: AttemptView, pod: Pod) -> str:
    said, spec = without_preemption(pod.unscheduled_message), _spec(view, pod)
    if _node_is_coming(view, pod):
        return f"The cluster is adding a node for pod {pod.name}; it starts when that node is ready."
    # Each node is counted under the first test that it fails, so the latest test names the nearest miss.
    if short := sorted(set(INSUFFICIENT.findall(said))):
        requests = pod_requests(spec)
        wanted = (
            amounts_of(requests, short) if requests.keys() >= set(short) else "enough " + " and ".join(short)
        )
        return (
            f"No node has {wanted} free for pod {pod.name}; it starts when other work ends, or ask for less."
        )
    if "Too many pods" in said:
        return (
            f"The nodes that could take pod {pod.name} hold all the pods they can; it starts when others end."
        )
    if "node affinity/selector" in said:
        selector = ", ".join(f"{key}={value}" for key, value in sorted(spec.get("nodeSelector", {}).items()))
        rules = [f"nodeSelector ({selector})"] * bool(selector)
        rules += ["node affinity"] * ("nodeAffinity" in spec.get("affinity", {}) or not selector)
        tainted = ", apart from tainted ones that it does not tolerate" if "taint" in said else ""
        return (
            f"No node matches the {' and '.join(rules)} of pod {pod.name}{tainted}; "
            "correct that, or ask a platform admin which labels the nodes have."
        )
    if (taints := TAINT.findall(said)) and said.count(",") < len(taints):
        return _taint_sentence(pod, taints)
    if "were unschedulable" in said:
        return (
            f"The nodes that could take pod {pod.name} are cordoned, as for maintenance; "
            "it starts when one is back, so tell a platform admin if this lasts."
        )
    if "no nodes available" in said:
        return f"The cluster has no nodes for pod {pod.name}; tell a platform admin if none is added soon."
    detail = quoted(said or pod.unscheduled_reason)
    return f"No node can take pod {pod.name} now ({detail}); wait, or loosen its placement rules."
