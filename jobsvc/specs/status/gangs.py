"""Pods that a gang scheduler, a queue or a scheduling gate holds back."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from jobsvc.specs.findings import Json
from jobsvc.specs.gang import kai
from jobsvc.specs.gang.keys import KUEUE
from jobsvc.specs.resources import add_up, pod_requests
from jobsvc.specs.status.endings import kueue_eviction
from jobsvc.specs.status.placement import amounts_of
from jobsvc.specs.status.pods import storable
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import true_conditions
from jobsvc.specs.status.view import AttemptView, GangHold, Obstacle, quoted, without_preemption
from jobsvc.specs.target import GangScheduler

QUEUE_IS_FULL = re.compile(r"quota|overused")
# The coscheduler prints a Go map of what is lacking.
RESOURCE_GAP = re.compile(r"resource gap: map\[(.*)\]")
PLACERS: dict[str, str] = {
    GangScheduler.VOLCANO: "Volcano",
    GangScheduler.COSCHEDULING: "the coscheduler",
    GangScheduler.KAI: "KAI",
}


def read_gang_hold(group: Json) -> GangHold | None:
    """Of a PodGroup of any sort, or a Workload. None once it has let the pods through."""
    if group["kind"] == "Workload":
        return _kueue_hold(group)
    if group["apiVersion"] == kai.POD_GROUP.api_version:
        return _kai_hold(group)
    status = group.get("status") or {}
    phase = status.get("phase") or "Pending"
    if "volcano" not in group["apiVersion"]:
        return (
            GangHold(PLACERS[GangScheduler.COSCHEDULING], queued=False)
            if phase in ("Pending", "Scheduling")
            else None
        )
    if phase not in ("Pending", "Inqueue"):
        return None
    detail = storable(true_conditions(group).get("Unschedulable", {}).get("message"))
    return GangHold("Volcano", phase == "Pending", group.get("spec", {}).get("queue", ""), detail)


def read_queue_hold(name: str, queue: Json | None) -> GangHold | None:
    """Of Volcano's Queue. A controller's PodGroup for a queue that is not open is refused without a word."""
    state = (queue.get("status") or {}).get("state", "Open") if queue else ""
    if state == "Open":
        return None
    return GangHold("Volcano", True, name, f"is {state.lower()}" if state else "does not exist", refused=True)


def _kai_hold(group: Json) -> GangHold | None:
    """Its group has no phase, only a condition for each pool of nodes that turned it down."""
    conditions = (group.get("status") or {}).get("schedulingConditions") or ()
    if not (refusals := [each for each in conditions if each.get("type") == "UnschedulableOnNodePool"]):
        return None
    queue, reasons = group["spec"].get("queue", ""), refusals[-1].get("reasons") or ()
    codes = {each.get("reason") for each in reasons}
    if "QueueDoesNotExist" in codes:
        return GangHold("KAI", True, queue, "does not exist", refused=True)
    detail = next(filter(None, (*(each.get("message") for each in reasons), refusals[-1].get("message"))), "")
    return GangHold("KAI", bool(codes & {"OverLimit", "NonPreemptibleOverQuota"}), queue, storable(detail))


def _kueue_hold(workload: Json) -> GangHold | None:
    true, status = true_conditions(workload), workload.get("status") or {}
    eviction = (true.get("Evicted") or true.get("Requeued") or {}).get("reason", "")
    if workload.get("spec", {}).get("active") is False and not eviction.startswith("Deactivated"):
        cause = true.get("DeactivationTarget", {}).get("reason")
        eviction = f"DeactivatedDueTo{cause}" if cause else "Deactivated"
    elif "Finished" in true or ("Admitted" in true and "Evicted" not in true):
        return GangHold("Kueue", queued=False, eviction=eviction) if eviction else None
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
    return GangHold("Kueue", True, workload.get("spec", {}).get("queueName", ""), storable(detail), eviction)


def gang_waits(view: AttemptView) -> Obstacle | None:
    hold = next(_holds(view), None)
    # With every pod placed, whatever the group last said is out of date.
    if hold is None or (view.active and not view.unplaced):
        return None
    detail = f" ({quoted(RESOURCE_GAP.sub(_short_of, hold.detail))})" if hold.detail else ""
    queue = f"{hold.scheduler}'s queue {hold.queue}".rstrip()
    if hold.refused:
        message = f"{queue} {hold.detail}; name another queue, or ask a platform admin."
        return Obstacle(Reason.REFUSED, message, hopeless=True)
    if hold.queued and hold.eviction:
        eviction = kueue_eviction(hold.eviction)
        message = f"{eviction.message} It starts again once {queue} admits it{detail}."
        return Obstacle(eviction.reason or Reason.EVICTED, message)
    if not hold.queued and not view.unplaced:
        return None
    if hold.scheduler != "Kueue" and (message := _larger_than_cluster(view)):
        return Obstacle(Reason.GANG_INCOMPLETE, message)
    if hold.queued:
        message = (
            f"The job waits to be admitted from {queue}{detail}; "
            "ask a platform admin about that queue if this lasts."
        )
        return Obstacle(
            Reason.WAITING_FOR_ADMISSION if hold.scheduler == "Kueue" else Reason.GANG_INCOMPLETE, message
        )
    message = (
        f"The job's {view.plan.gang.min_members} pods must start together, and {hold.scheduler} has not "
        f"found room for them all{detail}; it starts when other work ends, or ask for fewer pods."
    )
    return Obstacle(Reason.GANG_INCOMPLETE, message)


def _short_of(gap: re.Match[str]) -> str:
    return "too little " + " and ".join(re.findall(r"([\w./-]+):\{\{", gap[1])) + " is free"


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
    hold = view.gang_hold or _presumed_hold(view)
    # Kueue has no say once it has admitted a job.
    if hold and (hold.queued or not hold.eviction):
        # Volcano says why a queue is full only in an event, and the coscheduler reports only on the pods.
        on_group = [notice.message for notice in view.notices if notice.object_kind == "PodGroup"]
        of_queue = [message for message in on_group if hold.queued and QUEUE_IS_FULL.search(message)]
        on_pods = [without_preemption(pod.unscheduled_message) for pod in view.unplaced if pod.is_rejected]
        detail = next(filter(None, (*reversed(of_queue), hold.detail, *on_pods)), "")
        # Every group passes through this state on its way to running.
        if detail or hold.queued:
            yield replace(hold, detail=detail)
    for pod in view.unplaced:
        if any(gate.startswith(KUEUE) for gate in pod.gates):
            yield GangHold("Kueue", queued=True)
        # YuniKorn has no object for a gang, and reports on the pods.
        if pod.unscheduled_reason == "SchedulingSkipped":
            yield GangHold("YuniKorn", queued=True, detail=pod.unscheduled_message)
        if any(notice.reason == "GangScheduling" and not notice.warning for notice in view.about(pod)):
            yield GangHold("YuniKorn", queued=False, detail=pod.unscheduled_message)


def _presumed_hold(view: AttemptView) -> GangHold | None:
    """Until its group has been read: these schedulers turn down every pod of a gang that does not fit."""
    title = PLACERS.get(view.plan.target.gang_scheduler)
    said = [pod.unscheduled_message for pod in view.unplaced if pod.is_rejected]
    is_misdirected = any("affinity/selector" in message or "taint" in message for message in said)
    is_gang = view.plan.gang.min_members > 1
    return GangHold(title, queued=False) if title and said and is_gang and not is_misdirected else None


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
