"""When a log was written to: noted as it is copied, and read to tell whether a job has gone silent."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import fields
from datetime import UTC, datetime, timedelta

from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from jobsvc.jobs.logs.lines import NANOSECONDS, Batch
from jobsvc.jobs.logs.store import end_of, parts_of
from jobsvc.jobs.models import Attempt, Log
from jobsvc.specs.status.silence import Writing


class Rhythm:
    """Follows the lines that one copy adds. Uses no database."""

    def __init__(self, log: Log) -> None:
        self._last = end_of(parts_of(log)).at
        self._has_heard, self._seconds, self._longest = False, 0, 0

    def add(self, batch: Batch) -> None:
        for piece in batch:
            if not piece.is_note:
                self._has_heard = True
                self._seconds += piece.at // NANOSECONDS > self._last // NANOSECONDS
                self._longest = max(self._longest, piece.at - (self._last or piece.at))
                self._last = piece.at

    def update(self, row: Log) -> None:
        if self._has_heard:
            row.wrote_at = datetime.fromtimestamp(self._last / NANOSECONDS, UTC)
            row.heard_at = timezone.now()
            row.seconds_written += self._seconds
            pause = timedelta(seconds=self._longest / NANOSECONDS)
            row.longest_pause = max(row.longest_pause or pause, pause)


def writing_of(attempts: Collection[Attempt] | QuerySet[Attempt]) -> dict[int, list[Writing]]:
    """By the attempt's id."""
    is_running = Q(stage=Log.Stage.RUNNING, due_at__isnull=False, pod__gone_at__isnull=True)
    logs = Log.objects.filter(pod__attempt__in=attempts).annotate(
        pod_name=F("pod__name"), is_running=is_running
    )
    found: defaultdict[int, list[Writing]] = defaultdict(list)
    for attempt_id, *values in logs.values_list("pod__attempt", *(each.name for each in fields(Writing))):
        found[attempt_id].append(Writing(*values))
    return found


def last_writes(attempt: Attempt | None) -> dict[str, datetime | None]:
    """When each of its pods last wrote, by the pod's UID."""
    logs = Log.objects.filter(pod__attempt=attempt) if attempt else Log.objects.none()
    return dict(logs.values_list("pod").annotate(last=Max("wrote_at")))
