"""A log's stored copy: gzip files that are only ever added to, and thinned in the middle past the cap.

A file is never rewritten in place. It counts once the log's row names it, so a writer may die anywhere.
"""

import gzip
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from jobsvc.cluster.logs import CHUNK_BYTES
from jobsvc.jobs.logs.lines import Batch, Piece, Position, Writer, parse
from jobsvc.jobs.models import Log
from jobsvc.specs.stored import from_stored

PARTS_PER_LOG = 64
LARGEST_PART_BYTES = 1024 * 1024
# The rest of the cap goes to the tail, where a failure shows.
HEAD_SHARE = 0.25


@dataclass(frozen=True)
class Part:
    """Stored as JSON, so a new field needs a default."""

    name: str
    size: int  # Before compression.
    lines: int  # Those that begin in it.
    start: Position
    end: Position
    lines_cut: int | None = None  # Between the part before and this one.


def parts_of(log: Log) -> list[Part]:
    return [
        from_stored(Part, part | {key: Position(*part[key]) for key in ("start", "end")})
        for part in log.parts
    ]


def end_of(parts: list[Part]) -> Position:
    return parts[-1].end if parts else Position()


def connect_storage() -> None:
    """Before starting threads, which would each make an S3 client of 13 MB if they found none."""
    getattr(default_storage, "bucket", None)


def _exists(name: str) -> bool:
    """S3's own `exists` makes a client for each thread that calls it. `size` uses the shared one."""
    try:
        default_storage.size(name)
    except FileNotFoundError:
        return False
    return True


def read_part(part: Part) -> Iterator[Batch]:
    """Raises FileNotFoundError if a writer has replaced it since the row was read."""
    with default_storage.open(part.name) as file, gzip.open(file) as text:
        yield from parse(iter(partial(text.read, CHUNK_BYTES), b""), part.start.offset)


def delete_files(names: Iterable[str]) -> None:
    for name in names:
        default_storage.delete(name)


def delete_job_logs(job_id: uuid.UUID) -> None:
    """By folder, which also takes what a writer left when it died."""
    with suppress(FileNotFoundError):
        delete_files(f"{job_id}/{name}" for name in default_storage.listdir(str(job_id))[1])
        default_storage.delete(str(job_id))


class Appender:
    """Adds to a copy. `parts` is what the row should name afterwards; `written` are the new files."""

    def __init__(self, log: Log) -> None:
        self.parts = parts_of(log)
        self.written: list[str] = []
        self.added_bytes = 0
        self._prefix = f"{log.pod.attempt.job_id}/{log.id}-"
        self._part_bytes = min(settings.LOG_MAX_BYTES // PARTS_PER_LOG, LARGEST_PART_BYTES)
        self._begin_part()

    def forget_lost_end(self) -> None:
        """After a restore the row may name a last file that was since replaced. The node has its lines."""
        last = self.parts[-1] if self.parts else None
        if last and last.lines_cut is None and not _exists(last.name):
            self.parts.pop()

    def add(self, batch: Batch) -> None:
        if not self.added_bytes:
            self._reopen_last_part()
        for piece in batch:
            self.added_bytes += len(piece.text)
            self._buffer(piece)
            if len(self._text) >= self._part_bytes:
                self.flush()

    def flush(self) -> None:
        if not self._text:
            return
        content = ContentFile(gzip.compress(self._text, compresslevel=6))
        name = _save(f"{self._prefix}{uuid.uuid4().hex[:12]}.log.gz", content)
        self.written.append(name)
        part = Part(name, len(self._text), self._lines, self._start, self._last.end)
        if self._reopened:
            part = replace(part, lines_cut=self.parts.pop().lines_cut)
        self.parts = _capped([*self.parts, part])
        self._begin_part()

    def _begin_part(self) -> None:
        self._text, self._lines, self._reopened = bytearray(), 0, False
        self._writer = Writer(timestamps=True)

    def _reopen_last_part(self) -> None:
        """Otherwise a quiet job would leave a tiny file at every copy."""
        if self.parts and self.parts[-1].size < self._part_bytes:
            with suppress(FileNotFoundError):
                for piece in [piece for batch in read_part(self.parts[-1]) for piece in batch]:
                    self._buffer(piece)
                self._reopened = True

    def _buffer(self, piece: Piece) -> None:
        if not self._text:
            self._start = Position(piece.at, piece.offset)
        self._text += self._writer.text([piece])
        self._lines += not piece.offset
        self._last = piece


def _save(name: str, content: "ContentFile[bytes]") -> str:
    try:
        return default_storage.save(name, content)
    except OSError:
        with suppress(OSError):  # A full disk still takes the file's name.
            default_storage.delete(name)
        raise


def _capped(parts: list[Part]) -> list[Part]:
    head, head_bytes = 1, parts[0].size
    while head < len(parts) and parts[head].lines_cut is None:
        head_bytes += parts[head].size
        if head_bytes > settings.LOG_MAX_BYTES * HEAD_SHARE:
            break
        head += 1
    while len(parts) > head + 1 and sum(part.size for part in parts) > settings.LOG_MAX_BYTES:
        cut = parts.pop(head)
        lines = cut.lines + (cut.lines_cut or 0) + (parts[head].lines_cut or 0)
        parts[head] = replace(parts[head], lines_cut=lines)
    return parts
