"""The part of the poll that asks why: events, gang objects and nodes, only where a job needs explaining."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from jobsvc.cluster.errors import BusyError
from jobsvc.jobs.models import Attempt, AttemptPhase, ClusterEvent, ClusterObject, NodeSurvey
from jobsvc.jobs.states import LIVE
from jobsvc.specs.findings import Json
from jobsvc.specs.status.nodes import group_nodes
from jobsvc.specs.status.notices import read_notice, without_repeats
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.target import Resource
from jobsvc.tenants.models import Cluster
from workers.due import make_due
from workers.observe.gangs import record_holds
from workers.observe.listing import listed

logger = logging.getLogger(__name__)

EVENT = Resource("v1", "Event", "events")
NODE = Resource("v1", "Node", "nodes")
# A start that takes less than this needs no explanation.
USUAL_START = timedelta(seconds=2)
NODE_SURVEY_INTERVAL = timedelta(seconds=30)
WAITING_FOR_NODES = (Reason.UNSCHEDULABLE, Reason.GANG_INCOMPLETE)
CHANGING_FIELDS = ["message", "count", "last_at"]


def look_up_causes(cluster: Cluster) -> None:
    here = Attempt.objects.filter(placement__cluster=cluster)
    live = here.filter(
        job__state__in=LIVE,
        phase__in=AttemptPhase.STOPPING.earlier,
        created_at__lt=timezone.now() - USUAL_START,
    )
    # A hold from before the job ran is looked up once more, which clears it.
    troubled = live.exclude(job__reason=Reason.RUNNING, gang_hold__isnull=True)
    by_namespace: defaultdict[str, dict[int, Attempt]] = defaultdict(dict)
    for attempts in (troubled, here.filter(events_due=True)):
        for attempt in attempts.select_related("placement", "job"):
            by_namespace[attempt.namespace][attempt.id] = attempt
    waiting = live.filter(job__reason__in=WAITING_FOR_NODES).values_list("id", flat=True)
    if by_namespace and waiting.exists() and _survey_nodes(cluster):
        make_due(cluster, set(waiting))
    for namespace, by_id in by_namespace.items():
        try:
            _look_up_in(cluster, namespace, by_id)
        except BusyError as error:  # Status does not depend on this, so the poll still counts.
            logger.warning("The events of namespace %s will be read later: %s", namespace, error)


def catch_events(attempt: Attempt, uid: str) -> None:
    """Those of one object, without waiting for the poll."""
    events = listed(attempt.cluster, EVENT, attempt.namespace, fields=f"involvedObject.uid={uid}")
    _store_events(events, {uid: attempt.id})


def _look_up_in(cluster: Cluster, namespace: str, attempts: Mapping[int, Attempt]) -> None:
    owners = dict(ClusterObject.objects.filter(attempt__in=attempts).values_list("uid", "attempt_id"))
    live = {key: each for key, each in attempts.items() if not each.has_reached(AttemptPhase.STOPPING)}
    owners |= record_holds(cluster, namespace, live, owners) if live else {}
    make_due(cluster, live.keys() & _store_events(listed(cluster, EVENT, namespace), owners))
    if caught := [attempt.id for attempt in attempts.values() if attempt.events_due]:
        Attempt.objects.filter(pk__in=caught).update(events_due=False)


def _store_events(events: Iterable[Json], attempt_of: Mapping[str, int]) -> set[int]:
    """Returns the attempts about which there is news. Events carry no labels, so they are matched by UID."""
    notices = without_repeats(
        read_notice(event) for event in events if event["involvedObject"].get("uid") in attempt_of
    )
    stored = ClusterEvent.objects.filter(attempt__in=set(attempt_of.values()))
    known = {digest: (count, at) for digest, count, at in stored.values_list("digest", "count", "last_at")}
    rows = []
    for digest, notice in sorted(notices.items(), key=lambda item: (item[1].first_at, item[1].last_at)):
        count, last_at = known.get(digest, (0, notice.last_at))
        if notice.count > count or notice.last_at > last_at:
            # The cluster forgets events after an hour, so its count can fall.
            fields = asdict(notice) | {"count": max(notice.count, count + 1)}
            rows.append(ClusterEvent(attempt_id=attempt_of[notice.object_uid], digest=digest, **fields))
    if not rows:
        return set()
    with transaction.atomic():
        # Locked, as a finished job may be deleted at any moment.
        attempts = Attempt.objects.filter(pk__in={row.attempt_id for row in rows}).order_by("id")
        present = set(attempts.select_for_update(no_key=True).values_list("id", flat=True))
        ClusterEvent.objects.bulk_create(
            (row for row in rows if row.attempt_id in present),
            batch_size=500,
            update_conflicts=True,
            unique_fields=["attempt", "digest"],
            update_fields=CHANGING_FIELDS,
        )
    return present


def _survey_nodes(cluster: Cluster) -> bool:
    """Whether it tells the waiting jobs anything new."""
    last = NodeSurvey.objects.filter(cluster=cluster).first()
    if last and timezone.now() - last.taken_at < NODE_SURVEY_INTERVAL:
        return False
    try:
        groups = [asdict(group) for group in group_nodes(listed(cluster, NODE))]
    except BusyError:
        return False
    NodeSurvey(cluster=cluster, groups=groups, taken_at=timezone.now()).save()
    return last is None or last.is_stale or last.groups != groups
