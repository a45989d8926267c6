"""One round of copying a log: act on a claimed row without the database, then write if the claim holds."""

import logging
import time
from contextlib import closing
from dataclasses import asdict
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from jobsvc.cluster.errors import BusyError, ClusterError
from jobsvc.cluster.logs import QuietError
from jobsvc.jobs.logs.live import NoLogError, RunGoneError, read_live
from jobsvc.jobs.logs.runs import FIRST_COPY_SECONDS
from jobsvc.jobs.logs.store import Appender, Part, delete_files, end_of, parts_of, read_part
from jobsvc.jobs.logs.writing import Rhythm
from jobsvc.jobs.models import Log
from jobsvc.metrics.recording import Recorder
from jobsvc.specs.status.hardware import shows_fault
from jobsvc.specs.status.pods import storable
from workers.backoff import backoff
from workers.due import make_due

logger = logging.getLogger(__name__)

# A round ends after this long, and the next goes on from there.
READ_SECONDS = 10
FOLLOW_SECONDS = 3
QUIET_SECONDS = 2
# At this rate a kubelet with the usual limit of 10 MiB rotates the log every few minutes.
BUSY_BYTES_PER_SECOND = 32 * 1024
# The kubelet also says that it has no log for a moment, while a container is being replaced.
NO_LOG_TRIES = 3
# As much as is read to explain a failure.
TAIL_BYTES = 200_000
FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 15


def _ends_in_fault(parts: list[Part]) -> bool:
    """Looked for once, here, so that the reconciler reads no log of an ordinary crash."""
    pieces = (piece.text for part in parts[-2:] for batch in read_part(part) for piece in batch)
    try:
        return shows_fault(b"".join(pieces)[-TAIL_BYTES:].decode(errors="replace"))
    except FileNotFoundError:
        return False  # Lost in a restore.


class Copy:
    def __init__(self, log: Log, recorder: Recorder | None = None, vigil_seconds: float = 0) -> None:
        """A pod that is leaving is followed for `vigil_seconds`, however quiet it is."""
        self.recorder = recorder
        self.log, self.appender, self.began = log, Appender(log), timezone.now()
        is_at_risk = log.stage == Log.Stage.LEAVING or (log.stage == Log.Stage.RUNNING and log.busy)
        self.follows = is_at_risk and not log.awaited and not log.failures
        self.vigil_seconds = vigil_seconds if self.follows and log.stage == Log.Stage.LEAVING else 0
        self.reached_end = self.shows_fault = False
        self.rhythm = Rhythm(log)
        self.error: Exception | None = None

    def run(self) -> "Copy":
        try:
            try:
                self._read()
            except QuietError:
                pass
            except ClusterError as error:
                self.error = error  # What came before it is still worth keeping.
            self.appender.flush()
            self.shows_fault = bool(self.log.exit_code) and _ends_in_fault(self.appender.parts)
        except Exception as error:
            # Each storage backend has errors of its own, and one log must not stall the others.
            logger.exception("The log of %s could not be stored", self.log)
            self.error, self.reached_end = error, False
        return self

    def save(self) -> None:
        with transaction.atomic():
            claimed = Log.objects.filter(pk=self.log.pk, lease=self.log.lease)
            row = claimed.select_for_update(no_key=True).first()
            if row:
                was_awaited, had_store_error = row.awaited, bool(row.store_error)
                self._update(row)
                row.save()
                if self.recorder:
                    self.recorder.save()
                if (
                    self.shows_fault
                    or (was_awaited and not row.awaited)
                    or (row.wanted_at and had_store_error != bool(row.store_error))
                    # It has kept the attempt's other pods, even if its own went before anyone waited for it.
                    or (had_store_error and not (row.store_error and row.due_at))
                ):
                    make_due(self.log.cluster, {self.log.pod.attempt_id})
        if row:
            ours = {*self.appender.written, *(part.name for part in parts_of(self.log))}
            delete_files(ours - {part.name for part in self.appender.parts})
        else:
            delete_files(self.appender.written)

    def _read(self) -> None:
        seconds, quiet = (FOLLOW_SECONDS, QUIET_SECONDS) if self.follows else (READ_SECONDS, 0)
        stop_at = time.monotonic() + max(seconds, self.vigil_seconds)
        self.appender.forget_lost_end()
        position = end_of(self.appender.parts)
        with closing(read_live(self.log, position, max(quiet, self.vigil_seconds))) as batches:
            for batch in batches:
                if self.recorder:
                    self.recorder.add(batch, self.appender.parts)
                self.appender.add(batch)
                self.rhythm.add(batch)
                if time.monotonic() > stop_at:
                    return
        self.reached_end = True

    def _update(self, row: Log) -> None:
        """`row` may have news that `self.log`, as it was claimed, did not."""
        log, error = self.log, self.error
        has_ended = log.stage == Log.Stage.ENDED
        row.parts = [asdict(part) for part in self.appender.parts]
        self.rhythm.update(row)
        row.shows_fault |= self.shows_fault
        row.lease = row.lease_until = None
        row.failures = row.failures + 1 if error else 0
        if error and not isinstance(error, ClusterError):
            row.store_error = storable(f"{type(error).__name__}: {error}")
        if not error:
            row.store_error = ""
            # A followed log ends when its container does, which may be our last sight of a deleted pod.
            row.complete = self.reached_end and (has_ended or self.follows)
            seconds = timezone.now() - (self.began if self.follows else log.copied_at or log.created_at)
            row.busy = self.appender.added_bytes > BUSY_BYTES_PER_SECOND * max(seconds.total_seconds(), 1)
            if self.reached_end or self.follows:
                row.copied_at = self.began
        is_lost = isinstance(error, NoLogError) and has_ended and row.failures >= NO_LOG_TRIES
        if (has_ended and self.reached_end) or is_lost or isinstance(error, RunGoneError):
            row.due_at = None
        else:
            row.due_at = self._next_round(row)

    def _next_round(self, row: Log) -> datetime:
        now = timezone.now()
        if self.error:
            if isinstance(self.error, ClusterError):
                logger.info("The log of %s could not be read: %s", self.log, self.error)
            seconds = backoff(FIRST_BACKOFF_SECONDS, row.failures - 1, LONGEST_BACKOFF_SECONDS)
            seconds = max(seconds, self.error.retry_after if isinstance(self.error, BusyError) else 0)
        elif row.stage != self.log.stage or row.awaited:
            seconds = 0
        elif self.follows and self.reached_end:
            seconds = 1  # The container has ended, and its pod will soon say so.
        elif row.stage == Log.Stage.LEAVING or row.busy or not (self.reached_end or self.follows):
            seconds = 0
        else:
            age = (now - row.created_at).total_seconds()
            seconds = min(max(age / 2, FIRST_COPY_SECONDS), settings.LOG_COPY_SECONDS)
        return now + timedelta(seconds=seconds)
