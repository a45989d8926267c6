"""Recording what a gang scheduler's own objects say about the attempts that it holds back."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict

from jobsvc.cluster.errors import RefusedError
from jobsvc.jobs.models import Attempt
from jobsvc.specs.findings import Json
from jobsvc.specs.gang import group_resources, kueue, volcano
from jobsvc.specs.gang.request import UNNAMED_QUEUE, Request
from jobsvc.specs.status.gangs import read_gang_hold, read_queue_hold
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.view import GangHold
from jobsvc.specs.target import GangScheduler
from jobsvc.tenants.models import Cluster
from workers.due import make_due
from workers.observe.listing import listed


def record_holds(
    cluster: Cluster, namespace: str, live: Mapping[int, Attempt], owners: Mapping[str, int]
) -> dict[str, int]:
    """`owners` gives the attempt of each UID. Returns the same for their PodGroups and Workloads."""
    groups = {}
    holds: dict[int, GangHold | None] = {}
    schedulers = {cluster.gang_scheduler, *(attempt.target["gang_scheduler"] for attempt in live.values())}
    for group in _groups(cluster, namespace, schedulers):
        # Whoever made it, it belongs to the job's own object or to the job's pods.
        uids = (reference["uid"] for reference in group["metadata"].get("ownerReferences", ()))
        if attempt_id := next(filter(None, map(owners.get, uids)), None):
            groups[group["metadata"]["uid"]] = attempt_id
            # Pods that are queued singly have a Workload each, and one that waits is the news.
            holds[attempt_id] = holds.get(attempt_id) or read_gang_hold(group)
    changed = set()
    for attempt in live.values():
        hold = holds[attempt.id] if attempt.id in holds else _queue_hold(attempt)
        is_over = hold and not hold.queued and hold.eviction and attempt.job.reason == Reason.RUNNING
        if _store(attempt, None if is_over else hold):
            changed.add(attempt.id)
    make_due(cluster, changed)
    return groups


def catch_eviction(attempt: Attempt, owner_uid: str) -> None:
    """Reads the Workload of a controller's object, without waiting for the poll."""
    if attempt.plan.target.gang_scheduler == GangScheduler.KUEUE:
        selector = f"{kueue.OWNER_LABEL}={owner_uid}"
        for workload in _groups(attempt.cluster, attempt.namespace, {GangScheduler.KUEUE}, labels=selector):
            if workload["kind"] == "Workload" and (hold := read_gang_hold(workload)):
                _store(attempt, hold)


def _groups(cluster: Cluster, namespace: str, schedulers: set[str], **selectors: str) -> Iterator[Json]:
    for versions in {tuple(each) for name in schedulers for each in group_resources(name, cluster.served)}:
        for resource in versions:
            if found := list(listed(cluster, resource, namespace, **selectors)):
                yield from found
                break


def _queue_hold(attempt: Attempt) -> GangHold | None:
    """For an attempt whose controller has made no group."""
    is_waiting = attempt.job.reason == Reason.WAITING_FOR_CONTROLLER or (
        attempt.hold and attempt.hold.refused
    )
    if not is_waiting or attempt.target["gang_scheduler"] != GangScheduler.VOLCANO:
        return None
    name = Request(attempt.plan).queue or UNNAMED_QUEUE
    with suppress(RefusedError):
        return read_queue_hold(name, attempt.cluster.connect().find(volcano.QUEUE, "", name))
    return None


def _store(attempt: Attempt, hold: GangHold | None) -> bool:
    """Whether it is news."""
    if hold == attempt.hold:
        return False
    attempt.gang_hold = asdict(hold) if hold else None
    Attempt.objects.filter(pk=attempt.pk).update(gang_hold=attempt.gang_hold)
    return True
