"""A job's history: the service's events and the cluster's, in one order."""

import heapq
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import F, Q
from django.db.models.functions import Greatest

from jobsvc.jobs.models import ClusterEvent, Job

# A job of a thousand pods has several thousand. Warnings are chosen first, then the latest.
MAX_CLUSTER_EVENTS = 1000
ONE_SECOND = timedelta(seconds=1)


class Source(StrEnum):
    SERVICE = "service"
    CLUSTER = "cluster"


@dataclass(frozen=True)
class Entry:
    at: datetime
    last_at: datetime
    attempt: int
    state: str
    reason: str
    message: str
    actor: str = ""
    source: Source = Source.SERVICE
    object: str = ""
    warning: bool = False
    count: int = 1


def timeline(job: Job) -> list[Entry]:
    """Oldest first."""
    own = [
        Entry(event.at, event.at, event.attempt, event.state, event.reason, event.message, event.actor)
        for event in job.events.all()
    ]
    entries, state = [], job.state
    for entry in heapq.merge(own, _cluster_entries(job), key=lambda entry: entry.at):
        state = entry.state or state
        entries.append(replace(entry, state=state))
    return entries


def _cluster_entries(job: Job) -> list[Entry]:
    # The cluster's times have whole seconds, which could put an event before the launch that caused it.
    events = ClusterEvent.objects.filter(attempt__job=job).annotate(
        at=Greatest("first_at", "attempt__created_at"), number=F("attempt__number")
    )
    # We stop a pod by giving it a deadline, which says nothing about the job's own.
    ours = Q(object_kind="Pod", reason="DeadlineExceeded", attempt__halt_at__lt=F("first_at") + ONE_SECOND)
    shown = events.exclude(ours).order_by("-warning", "-last_at")[:MAX_CLUSTER_EVENTS]
    return [
        Entry(
            at=event.at,
            last_at=max(event.at, event.last_at),
            attempt=event.number,
            state="",
            reason=event.reason,
            message=event.message,
            source=Source.CLUSTER,
            object=f"{event.object_kind}/{event.object_name}",
            warning=event.warning,
            count=event.count,
        )
        for event in sorted(shown, key=lambda event: (event.at, event.id))
    ]
