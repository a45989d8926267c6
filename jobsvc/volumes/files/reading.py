"""Listing a folder, and sending a file or a folder to a client."""

import hashlib
import heapq
import logging
import re
import stat
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import PurePosixPath

from django.conf import settings
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from jobsvc.database import release_connection
from jobsvc.tenants.errors import ServiceError
from jobsvc.volumes.files import scripts
from jobsvc.volumes.files.joining import joined
from jobsvc.volumes.files.places import Place
from jobsvc.volumes.files.running import Run, interrupted

logger = logging.getLogger(__name__)

TYPES = {stat.S_IFDIR: "folder", stat.S_IFREG: "file", stat.S_IFLNK: "link"}
ENTRY = re.compile(rb"(\w+) (\d+) (-?\d+) \./([^/]+)/\n")
# A tar block, so that an archive stays one.
TRAILER_BYTES = 512
# Far more than a line of the scripts' has. A job's image may hold tools that write anything.
LINE_BYTES = 4096
LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True, order=True)
class Entry:
    name: str
    type: str
    size: int
    modified_at: datetime


@dataclass(frozen=True)
class Listing:
    type: str
    # A file's listing has the file.
    entries: list[Entry]
    has_more: bool


def list_files(place: Place, after: str, limit: int) -> Listing:
    """By name. It holds no more than a page, however large the folder is."""
    with closing(Run(place, scripts.LIST).output()) as output:
        (kind,), rest = _first_line(output)
        wanted = (
            each for each in _entries(rest) if each.name > after and not each.name.startswith(scripts.PARTIAL)
        )
        entries = heapq.nsmallest(limit + 1, wanted)
    return Listing(kind, entries[:limit], len(entries) > limit)


def download(request: HttpRequest, place: Place, *, with_trailer: bool = False) -> StreamingHttpResponse:
    """A file as it is, or a folder as a tar archive. One that cannot be verified never arrives whole.

    Without a trailer, that shows as a broken connection. The trailer has the hash, or what went wrong.
    """
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    body = _body(place, headers, with_trailer)
    next(body)
    if client := request.META.get("gunicorn.socket"):
        client.settimeout(settings.BODY_SECONDS)  # gunicorn resets it for the next request.
    return StreamingHttpResponse(body, headers=headers)


def _body(place: Place, headers: dict[str, str], with_trailer: bool) -> Generator[bytes, None, None]:
    """Fills in the headers before it first yields."""
    run = Run(place, scripts.READ)
    with closing(run.output()) as output:
        (kind, size, mode, *_), pieces = _first_line(output)
        place.audit("download")
        is_file, name = kind == "file", PurePosixPath(place.shown).name or place.subject.name
        name = "".join(char if char.isprintable() else "_" for char in name) + ("" if is_file else ".tar")
        headers["Content-Type"] = "application/octet-stream" if is_file else "application/x-tar"
        headers["Content-Disposition"] = content_disposition_header(True, name) or ""
        headers |= {"Jobsvc-Size": size, "Jobsvc-Mode": mode}
        if is_file and not with_trailer:
            headers["Content-Length"] = size
        yield b""
        release_connection()
        try:
            verified = _verified(run, pieces, int(size) if is_file else None)
            digest = yield from verified if is_file else _hashed(joined(verified))
            ending = f"sha256 {digest}"
        except ServiceError as error:
            logger.warning("A download from %s broke off: %s", place.subject, error)
            if not with_trailer:
                raise ConnectionResetError from None
            ending = f"error {error.message}"
        if with_trailer:
            yield ending.encode()[:TRAILER_BYTES].ljust(TRAILER_BYTES, b"\0")


def _verified(run: Run, pieces: Iterator[bytes], size: int | None) -> Generator[bytes, None, str]:
    """Keeps back the last piece until the pod's hash is known to be ours."""
    digest, held, sent = hashlib.sha256(), b"", 0
    for piece in filter(None, pieces):
        yield held
        digest.update(held := piece)
        if size is not None and (sent := sent + len(piece)) > size:
            raise interrupted("it changed meanwhile")
    *said, theirs = run.errors or [""]
    if scripts.READ_FAILED in said:
        causes = said[: said.index(scripts.READ_FAILED)]
        # The script's own words say it better than those of its tools.
        raise interrupted("; ".join([each for each in causes if each.endswith("meanwhile")] or causes)[-300:])
    if theirs != f"{digest.hexdigest()}  -":
        raise interrupted("what arrived does not match what was read")
    yield held
    return digest.hexdigest()


def _hashed(pieces: Iterator[bytes]) -> Generator[bytes, None, str]:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
        yield piece
    return digest.hexdigest()


def _first_line(output: Iterator[bytes]) -> tuple[list[str], Iterator[bytes]]:
    begun = b""
    for piece in output:
        line, has_ended, rest = (begun := begun + piece).partition(b"\n")
        if has_ended:
            return line.decode().split(), chain([rest], output)
        if len(begun) > LINE_BYTES:
            break
    raise interrupted("the pod did not say what the path is")


def _entries(pieces: Iterator[bytes]) -> Iterator[Entry]:
    text = b""
    for piece in pieces:
        text, end = text + piece, 0
        for found in ENTRY.finditer(text):
            mode, size, modified, name = found.groups()
            kind, end = TYPES.get(stat.S_IFMT(int(mode, 16)), "other"), found.end()
            moment = datetime.fromtimestamp(min(max(int(modified), 0), LATEST), UTC)
            yield Entry(name.decode(errors="replace"), kind, int(size) if kind == "file" else 0, moment)
        text = text[end:][-LINE_BYTES:]
