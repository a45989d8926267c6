"""Reading a job's metrics from its log as that is copied, and storing them with the copy."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from django.db import DatabaseError

from jobsvc.jobs.logs.choosing import Choice, LogQuery
from jobsvc.jobs.logs.lines import Batch, Piece
from jobsvc.jobs.logs.store import Part, read_part
from jobsvc.jobs.models import Job, Log
from jobsvc.metrics.models import Series
from jobsvc.metrics.points import MAX_POINTS, Point, restored, stored, thinned
from jobsvc.specs.metrics import METRICS, LineReader, step_among

logger = logging.getLogger(__name__)

# A longer line is passed over.
LONGEST_LINE_BYTES = 64 * 1024
# A progress bar ends its lines with a carriage return.
_LINE_END = re.compile(rb"[\r\n]")


def create_series(jobs: Sequence[Job], **signal: object) -> None:
    named = ((job, name) for job in jobs for name in METRICS.read(job.spec.manifest["metadata"]) or ())
    Series.objects.bulk_create(Series(job=job, name=name) for job, name in named)


class Sample:
    """A series in memory, which takes each value once however often its line is read."""

    def __init__(self, series: Series, log_id: int) -> None:
        self.count = series.count
        self.points = [point for point in restored(series.points) if point.place[0] == log_id]
        self.added = 0
        self.has_changed = False

    def add(self, place: tuple[int, int, int], step: int | None, value: float) -> None:
        last = self.points[-1] if self.points else None
        if last and place < last.place:
            return
        if last and place == last.place:  # The line was unfinished, and its number may have gone on.
            self.points[-1] = Point(place, last.number, step, value)
        else:
            self.added += 1
            self.points.append(Point(place, self.count + self.added, step, value))
        self.has_changed = True
        if len(self.points) > 4 * MAX_POINTS:
            self.points = thinned(self.points)


class Recorder:
    """For one round of copying one log. Only `save` uses the database."""

    def __init__(self, log_id: int, series: Sequence[Series]) -> None:
        self.log_id, self.job_id = log_id, series[0].job_id
        self.samples = {each.name: Sample(each, log_id) for each in series}
        self._reader = LineReader(list(self.samples))
        # The unfinished line: its time and first byte, and its text.
        self._place, self._text = (0, 0), b""

    def add(self, batch: Batch, copied: Sequence[Part]) -> None:
        """`copied` is the log's copy before this batch."""
        if batch[0].offset and batch[0].at != self._place[0]:
            self._recall(batch[0].at, copied)
        for piece in batch:
            self._take(piece)

    def save(self) -> None:
        """In the transaction that records the copy, so a job's metrics are as whole as its log."""
        self._read_line()
        if not (changed := [name for name, sample in self.samples.items() if sample.has_changed]):
            return
        # Another run's log may be copied at the same time.
        rows = list(Series.objects.filter(job=self.job_id, name__in=changed).select_for_update(no_key=True))
        for series in rows:
            sample = self.samples[series.name]
            others = [point for point in restored(series.points) if point.place[0] != self.log_id]
            points = thinned(sorted(others + sample.points))
            series.points, series.count = stored(points), series.count + sample.added
            series.last = points[-1].value
            series.finite = series.last if math.isfinite(series.last) else None
        Series.objects.bulk_update(rows, ["points", "count", "last", "finite"])

    def _recall(self, at: int, copied: Sequence[Part]) -> None:
        """The round begins within a line, whose start an earlier one stored."""
        with suppress(FileNotFoundError):
            for part in copied[-2:]:
                for piece in (piece for batch in read_part(part) for piece in batch if piece.at == at):
                    self._take(piece)

    def _take(self, piece: Piece) -> None:
        if piece.at != self._place[0]:
            self._read_line()
            self._place, self._text = (piece.at, piece.offset), b""
        start = 0
        for end in _LINE_END.finditer(piece.text):
            self._text += piece.text[start : end.start()]
            self._read_line()
            start = end.end()
            self._place, self._text = (piece.at, piece.offset + start), b""
        self._text = (self._text + piece.text[start:])[: LONGEST_LINE_BYTES + 1]

    def _read_line(self) -> None:
        if not 0 < len(self._text) <= LONGEST_LINE_BYTES:
            return
        values = self._reader.values_in(self._text.decode(errors="replace"))
        for name in values.keys() & self.samples.keys():
            self.samples[name].add((self.log_id, *self._place), step_among(values), values[name])


def recorders_for(logs: Sequence[Log]) -> dict[int, Recorder]:
    """By the log's id, for those that are the log of a job with metrics: its lead pod's main container's."""
    by_job: defaultdict[UUID, list[Series]] = defaultdict(list)
    for series in Series.objects.filter(job__in={log.pod.attempt.job_id for log in logs}):
        by_job[series.job_id].append(series)
    recorders: dict[int, Recorder] = {}
    for job in Job.objects.filter(pk__in=list(by_job)).select_related("spec"):
        attempts = {log.pod.attempt.number for log in logs if log.pod.attempt.job_id == job.id}
        try:
            leading = {log.id for log in Choice(job, LogQuery()).logs_from(min(attempts))}
        except DatabaseError:
            raise
        except Exception:
            # A job whose plan is unreadable must not keep its own logs, or the others', from being copied.
            logger.exception("The lead pod of job %s cannot be told, so its metrics are not read", job.id)
            continue
        recorders |= {log.id: Recorder(log.id, by_job[job.id]) for log in logs if log.id in leading}
    return recorders
