"""Pods that a gang scheduler, a queue or a scheduling gate holds back."""

from collections.abc import Iterator
from decimal import Decimal

from jobsvc.specs.findings import Json
from jobsvc.specs.gang.keys import KUEUE
from jobsvc.specs.resources import add_up, pod_requests
from jobsvc.specs.status.placement import amounts_of
from jobsvc.specs.status.pods import storable
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import true_conditions
from jobsvc.specs.status.view import AttemptView, GangHold, Obstacle, quoted, without_preemption


def read_gang_hold(group: Json) -> GangHold | None:
    """Of a PodGroup of either sort, or a Workload. None once it has let the pods through."""
    if group["kind"] == "Workload":
        return _kueue_hold(group)
    status = group.get("status") or {}
    phase = status.get("phase") or "Pending"
    if "volcano" not in group["apiVersion"]:
        return GangHold("the coscheduler", queued=False) if phase in ("Pending", "Scheduling") else None
    if phase not in ("Pending", "Inqueue"):
        return None
    detail = storable(true_conditions(group).get("Unschedulable", {}).get("message"))
    return GangHold("Volcano", phase == "Pending", group.get("spec", {}).get("queue", ""), detail)


def _kueue_hold(workload: Json) -> GangHold | None:
    true, status = true_conditions(workload), workload.get("status") or {}
    if "Finished" in true or ("Admitted" in true and "Evicted" not in true):
        return None
    said = [
        *(
            each
            for each in status.get("conditions", ())
            if (each["type"], each["status"]) == ("QuotaReserved", "False")
        ),
        *(each for each in status.get("admissionChecks", ()) if each.get("state") != "Ready"),
        true.get("Evicted", {}),
    ]
    detail = next((each["message"] for each in said if each.get("message")), "")
    return GangHold("Kueue", True, workload.get("spec", {}).get("queueName", ""), storable(detail))


def gang_waits(view: AttemptView) -> Obstacle | None:
    # With every pod placed, whatever the group last said is out of date.
    hold = next(_holds(view), None) if view.unplaced or not view.active else None
    if hold is None:
        return None
    detail = f" ({quoted(hold.detail)})" if hold.detail else ""
    if hold.queued:
        queue = f"queue {hold.queue}" if hold.queue else "queue"
        message = (
            f"The job waits to be admitted from {hold.scheduler}'s {queue}{detail}; "
            "ask a platform admin about that queue if this lasts."
        )
    elif view.unplaced:
        message = _larger_than_cluster(view) or (
            f"The job's {view.plan.gang.min_members} pods must start together, and {hold.scheduler} has not "
            f"found room for them all{detail}; it starts when other work ends, or ask for fewer pods."
        )
    else:
        return None
    return Obstacle(Reason.GANG_INCOMPLETE, message)


def gated(view: AttemptView) -> Obstacle | None:
    for pod in view.unplaced:
        if pod.gates:
            message = (
                f"Pod {pod.name} is held by the scheduling gate {', '.join(pod.gates)}; "
                "it starts when the gate's controller lifts it, so ask a platform admin if this lasts."
            )
            return Obstacle(Reason.SCHEDULING_GATED, message)
    return None


def _holds(view: AttemptView) -> Iterator[GangHold]:
    if hold := view.gang_hold:
        # Volcano says why a queue is full only in an event, and the coscheduler reports only on the pods.
        on_group = [notice.message for notice in view.notices if notice.object_kind == "PodGroup"]
        of_queue = [message for message in on_group if hold.queued and "quota" in message]
        on_pods = [without_preemption(pod.unscheduled_message) for pod in view.unplaced]
        detail = next(filter(None, (*reversed(of_queue), hold.detail, *on_pods)), "")
        # Every group passes through this state on its way to running.
        if detail or hold.queued:
            yield GangHold(hold.scheduler, hold.queued, hold.queue, detail)
    for pod in view.unplaced:
        if any(gate.startswith(KUEUE) for gate in pod.gates):
            yield GangHold("Kueue", queued=True)
        # YuniKorn has no object for a gang, and reports on the pods.
        if pod.unscheduled_reason == "SchedulingSkipped":
            yield GangHold("YuniKorn", queued=True, detail=pod.unscheduled_message)
        if any(notice.reason == "GangScheduling" and not notice.warning for notice in view.about(pod)):
            yield GangHold("YuniKorn", queued=False, detail=pod.unscheduled_message)


def _larger_than_cluster(view: AttemptView) -> str:
    members = view.plan.gang.min_members
    pods = [pod_requests(role.template["spec"]) for role in view.plan.roles for _ in range(role.replicas)]
    least = {
        name: sum(sorted(pod.get(name, Decimal(0)) for pod in pods)[:members], Decimal(0))
        for name in add_up(*pods)
    }
    total = {
        name: sum((group.room.get(name, Decimal(0)) * group.count for group in view.nodes), Decimal(0))
        for name in least
    }
    over = [name for name in least if least[name] > total[name]]
    if not view.nodes or not over:
        return ""
    return (
        f"The job's {members} pods must start together and need {amounts_of(least, over)}, "
        f"but the whole cluster has {amounts_of(total, over)}, so it can never start unless nodes are added; "
        "ask for fewer or smaller pods."
    )
