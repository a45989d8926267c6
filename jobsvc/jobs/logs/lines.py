"""Lines with their times: the format in which the kubelet sends a log, and in which we store it.

Within a run every line gets a later time than the one before, so a time names a line. That is how a
stored copy, the live log and a client's last line are matched up without a repeat or a hole.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from io import BytesIO
from sys import maxsize
from typing import NamedTuple

NANOSECONDS = 10**9
TIME = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) ")
LONGEST_TIME = len("2026-01-01T00:00:00.000000000+00:00 ")
NOTE = b"[jobsvc] "


class NotALogError(Exception):
    """Text without a time. The kubelet reports its errors that way, under status 200."""


class Position(NamedTuple):
    """The place after `offset` bytes of the line with this time."""

    at: int = 0
    offset: int = 0
    # The container wrote this line, so the kubelet has it unless the log was rotated.
    written: bool = False

    @classmethod
    def after_line(cls, at: int) -> "Position":
        return cls(at, maxsize)


class Piece(NamedTuple):
    """A line or, as a line may be of any length or still growing, the part of one from `offset` on."""

    at: int
    offset: int
    text: bytes

    @property
    def is_note(self) -> bool:
        return not self.offset and self.text.startswith(NOTE)

    @property
    def end(self) -> Position:
        return Position(self.at, self.offset + len(self.text), not self.is_note)


# What came in one read. Only a `Follower` that has waited gives an empty one.
Batch = list[Piece]


def note(at: int, text: str) -> Piece:
    """A line of our own in a log."""
    return Piece(at, 0, NOTE + text.encode() + b"\n")


def parse_time(text: str) -> int:
    """Nanoseconds since 1970. Raises ValueError unless the text is RFC 3339."""
    match = TIME.fullmatch(text.encode() + b" ")
    if not match:
        raise ValueError(text)
    return _nanoseconds(match)


def format_time(at: int) -> str:
    return f"{_format_seconds(at // NANOSECONDS)}.{at % NANOSECONDS:09}Z"


def parse(chunks: Iterable[bytes], first_offset: int = 0) -> Iterator[Batch]:
    """`first_offset` is for text that begins within a line."""
    at, offset, within_line, held, stray = 0, first_offset, False, b"", b""
    for chunk in chunks:
        batch: Batch = []
        texts, held = BytesIO(held + chunk), b""
        for text in texts:
            ends_line = text.endswith(b"\n")
            if not within_line:
                if match := TIME.match(text):
                    # Standard output and error are stamped apart, and some runtimes stamp many lines alike.
                    at, text = max(_nanoseconds(match), at + 1), text[match.end() :]
                elif not ends_line and len(text) < LONGEST_TIME:
                    held = text
                    break
                elif at:
                    yield from filter(None, [batch])
                    raise NotALogError(text.decode(errors="replace"))
                else:
                    # Asked for a log since some time, the kubelet may begin in the middle of a long line.
                    stray = stray or text
                    continue
            if text:
                batch.append(Piece(at, offset, text))
            within_line, offset = not ends_line, 0 if ends_line else offset + len(text)
        if batch:
            yield batch
    if held or (stray and not at):
        raise NotALogError((stray + held).decode(errors="replace"))


def after(position: Position, batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        if batch[0][:2] < position[:2]:
            batch = [rest for piece in batch if (rest := _rest(piece, position))]
        if batch:
            yield batch


class Writer:
    """Turns pieces back into text."""

    def __init__(self, *, timestamps: bool) -> None:
        self.timestamps = timestamps
        self.within_line = False

    def text(self, pieces: Iterable[Piece]) -> bytes:
        texts = []
        for at, offset, text in pieces:
            if self.within_line and not offset:
                texts.append(b"\n")
            if self.timestamps and not (self.within_line and offset):
                texts.append(f"{format_time(at)} ".encode())
            texts.append(text)
            self.within_line = not text.endswith(b"\n")
        return b"".join(texts)


def _rest(piece: Piece, position: Position) -> Piece | None:
    if piece[:2] >= position[:2]:
        return piece
    text = piece.text[position.offset - piece.offset :] if piece.at == position.at else b""
    return Piece(piece.at, position.offset, text) if text else None


def _nanoseconds(match: re.Match[bytes]) -> int:
    return _parse_seconds(match[1] + match[3]) * NANOSECONDS + int((match[2] or b"").ljust(9, b"0"))


@lru_cache(maxsize=256)
def _parse_seconds(text: bytes) -> int:
    return int(datetime.fromisoformat(text.decode()).timestamp())


@lru_cache(maxsize=256)
def _format_seconds(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S")
