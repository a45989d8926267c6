"""Reading a log so that a broken connection neither repeats nor loses a byte, as docs/logs.md says."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TypedDict

from jobsvc.client.errors import ApiError, UnreachableError
from jobsvc.client.transport import Transport


class LogOptions(TypedDict, total=False):
    """What is left out means all of the latest run of the lead pod's main container."""

    pod: str | None
    container: str | None
    attempt: int | None
    run: int | None
    previous: bool
    tail: int | None
    after: datetime | None
    timestamps: bool


class Place:
    """How far a log with a time on each line has been passed on."""

    def __init__(self, timestamps: bool) -> None:
        self._timestamps = timestamps
        # The time of the last whole line.
        self.after = ""
        # A progress bar may go hours without a newline, so the start of a line is not held back.
        self._open_line, self._shown = b"", 0

    def read(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """What is new in one response, which starts after `after`. A heartbeat gives empty bytes."""
        head, stamp, skip = b"", b"", 0
        for chunk in chunks:
            new = []
            for piece in _pieces(chunk):
                if not stamp:
                    stamp, space, piece = (head + piece).partition(b" ")
                    if not space:
                        head, stamp = b"" if stamp.endswith(b"\n") else stamp, b""
                        continue
                    head, (start, skip) = b"", self._begin(stamp)
                    new.append(start)
                fresh, skip = piece[skip:], max(skip - len(piece), 0)
                new.append(fresh)
                self._shown += len(fresh)
                if piece.endswith(b"\n"):
                    self.after, self._open_line, stamp = stamp.decode(), b"", b""
            if any(new) or chunk == b"\n":
                yield b"".join(new)

    def _begin(self, stamp: bytes) -> tuple[bytes, int]:
        """What goes before the line's text, and how much of that text was passed on before."""
        if stamp == self._open_line:
            return b"", self._shown
        end_of_last = b"\n" if self._open_line and (self._shown or self._timestamps) else b""
        self._open_line, self._shown = stamp, 0
        return end_of_last + (stamp + b" " if self._timestamps else b""), 0


def _pieces(chunk: bytes) -> list[bytes]:
    """Unlike `splitlines`, this does not cut at a carriage return."""
    *whole, rest = chunk.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def stream_log(transport: Transport, path: str, follow: bool, options: LogOptions) -> Iterator[bytes]:
    place, since = Place(options.get("timestamps", False)), options.get("after")
    query = {**options, "timestamps": True, "follow": follow, "heartbeat": follow}
    retries = transport.retries(math.inf if follow else None)
    while True:
        query["after"] = place.after or (since and since.astimezone().isoformat())
        try:
            with transport.open("GET", path, query=query) as response:
                for text in place.read(response.iter_bytes()):
                    retries.reset()
                    yield text
            return
        except (ApiError, UnreachableError) as error:
            retries.pause_or_raise(error)


def split_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    line = bytearray()
    for chunk in chunks:
        for piece in _pieces(chunk):
            line += piece
            if piece.endswith(b"\n"):
                yield line[:-1].decode(errors="replace")
                line.clear()
    if line:
        yield line.decode(errors="replace")
