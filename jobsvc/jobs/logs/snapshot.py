"""One run's log as it stands: the stored copy, then whatever the node has beyond that."""

import logging
from array import array
from collections.abc import Iterator
from functools import partial
from tempfile import SpooledTemporaryFile

from django.db import connection

from jobsvc.cluster.errors import ClusterError, UnreachableError
from jobsvc.cluster.logs import CHUNK_BYTES
from jobsvc.jobs.logs.lines import Batch, Piece, Position, Writer, after, note, parse, parse_time
from jobsvc.jobs.logs.live import NoLogError, RunGoneError, read_live
from jobsvc.jobs.logs.store import Part, end_of, parts_of, read_part
from jobsvc.jobs.models import Log
from jobsvc.tenants.errors import UnavailableError

logger = logging.getLogger(__name__)

INCOMPLETE = "This log may be incomplete: it left the node before its end could be copied."
NOT_STORED = "This log may be incomplete: the log store failed until its pod was gone."
BEHIND = "There may be later lines: the node that has them did not answer."
FILE_MISSING = "Lines are missing here: their file is not in the log storage."


def release_database() -> None:
    """A web process has few connections, and a stream or a dead node must not sit on one."""
    if not connection.in_atomic_block:
        connection.close()


def why_incomplete(log: Log) -> str:
    return NOT_STORED if log.store_error else INCOMPLETE


def last_note(log: Log, position: Position, text: str) -> Piece:
    """A note that comes after the position and after all that is stored."""
    reached = max(position.at, end_of(parts_of(log)).at) or parse_time(log.pod.pod.created_at)
    return note(reached + 1, text)


def read_stored(log: Log, position: Position) -> Iterator[Batch]:
    """What the copy has after the position, also while the archiver adds to it."""
    parts = parts_of(log)
    while part := next((part for part in parts if part.end[:2] > position[:2]), None):
        try:
            for batch in after(position, _with_cut(part)):
                yield batch
                position = batch[-1].end
        except Exception as error:  # Storages differ in what they raise for a file deleted under a reader.
            parts = parts_of(_reload(log))
            if part not in parts:
                continue
            if not isinstance(error, FileNotFoundError):
                raise
            yield [note(part.end.at, FILE_MISSING)]
        position = max(position, part.end)


def start_of_tail(parts: list[Part], lines: int) -> Position:
    """A place from which the copy has at least that many lines, so that no earlier file need be read."""
    for part in reversed(parts):
        lines -= part.lines
        if lines < 0:
            return part.start
    return Position()


class Snapshot:
    """The node's share waits in a temporary file, so that it can be counted and errors come first."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._spool = SpooledTemporaryFile(16 * CHUNK_BYTES)  # noqa: SIM115
        self._spool_offset = 0
        self._spool_end = Position()
        self._caveat = "" if log.complete else why_incomplete(log)

    def close(self) -> None:
        self._spool.close()

    def fetch(self) -> None:
        """Raises UnavailableError if there is no copy and the node does not answer."""
        log = self.log
        if log.closed:
            return
        release_database()
        try:
            if log.cluster.unreachable_since and not log.pod.gone_at:
                raise UnreachableError(log.cluster.last_error)
            self._fill_spool()
            self._caveat = ""
        except ClusterError as error:
            # The archiver may have got there just before the pod went.
            _reload(log)
            is_gone = isinstance(error, RunGoneError | NoLogError)
            self._caveat = "" if log.complete else why_incomplete(log) if is_gone else BEHIND
            if self._caveat == BEHIND and not log.parts and not self._spool_end.at:
                logger.warning("The log of pod %s cannot be read: %s", log.pod.name, error)
                message = "Nothing of this log is stored yet and its node did not answer; try again shortly."
                raise UnavailableError("log_unavailable", message) from None

    def tail(self, lines: int) -> Position:
        """The place from which there are that many lines."""
        begin = start_of_tail(parts_of(self.log), lines)
        times = array("q", (piece.at for batch in self._lines(begin) for piece in batch if not piece.offset))
        return Position.after_line(times[-lines - 1]) if len(times) > lines else begin

    def read(self, position: Position) -> Iterator[Batch]:
        yield from self._lines(position)
        if self._caveat:
            yield from after(position, [[last_note(self.log, self._spool_end, self._caveat)]])

    def _lines(self, position: Position) -> Iterator[Batch]:
        yield from read_stored(self.log, position)
        self._spool.seek(0)
        spooled = parse(iter(partial(self._spool.read, CHUNK_BYTES), b""), self._spool_offset)
        yield from after(max(position, end_of(parts_of(self.log))), spooled)

    def _fill_spool(self) -> None:
        writer = Writer(timestamps=True)
        for batch in read_live(self.log, end_of(parts_of(self.log))):
            if not self._spool_end.at:
                self._spool_offset = batch[0].offset
            self._spool.write(writer.text(batch))
            self._spool_end = batch[-1].end


def _with_cut(part: Part) -> Iterator[Batch]:
    if part.lines_cut is not None:
        text = f"{part.lines_cut} lines were cut here, as the log is larger than the service keeps."
        yield [note(part.start.at - 1, text)]
    yield from read_part(part)


def _reload(log: Log) -> Log:
    log.refresh_from_db(fields=["parts", "complete"])
    release_database()
    return log
