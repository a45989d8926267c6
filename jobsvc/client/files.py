"""Files on volumes and in jobs, as `Client.files`."""

import hashlib
import io
import os
import posixpath
import stat
import tarfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import httpx

from jobsvc.client.errors import ApiError, CopyError, JobsvcError, UnreachableError
from jobsvc.client.models import Record
from jobsvc.client.transport import Transport
from jobsvc.client.unpacking import PARTIAL, Verified, save_file, save_folder
from jobsvc.client.volumes import volume_path

if TYPE_CHECKING:
    from jobsvc.client.client import Client

VOLUME = "volume/"
PART_BYTES = 8 * 1024 * 1024
# Smaller files go together, in archives of about a part's size.
SMALL_BYTES, BATCH_ENTRIES = 2 * 1024 * 1024, 500

# Told of the bytes so far and in all. For a folder's download the second is an estimate, or 0.
OnProgress = Callable[[int, int], None]


class Where(TypedDict, total=False):
    """`pod` and `container` are for a job, and `cluster` is for a volume."""

    pod: str
    container: str
    cluster: str


@dataclass(frozen=True)
class File(Record):
    name: str
    type: str
    size: int
    modified_at: datetime


@dataclass
class Copied:
    files: int = 0
    bytes: int = 0
    # Sockets, devices and the like, and links that would lead out of a downloaded folder.
    left_out: list[str] = field(default_factory=list)


class Files:
    """A remote place is `volume/NAME:PATH` or `JOB:PATH`. docs/volumes.md says where a copy lands."""

    def __init__(self, client: "Client", transport: Transport, job_path: Callable[[str], str]) -> None:
        self._client, self._transport, self._job_path = client, transport, job_path

    def list(self, remote: str, **where: Unpack[Where]) -> Iterator[File]:
        route, path = self._resolve(remote)
        query = {"path": path, **where}
        while True:
            page = self._transport.call("GET", route, query=query)
            yield from map(File.from_json, page["results"])
            if not page["next"]:
                return
            query["cursor"] = httpx.URL(page["next"]).params["cursor"]

    def upload(
        self,
        local: str | os.PathLike[str],
        remote: str,
        *,
        on_progress: OnProgress | None = None,
        **where: Unpack[Where],
    ) -> Copied:
        source, (route, path) = Path(local), self._resolve(remote)
        upload = _Upload(self._transport, route, where, on_progress)
        with _explaining():
            if source.is_dir():
                goes_inside = _has_no_name(path) and not _has_no_name(os.fspath(local))
                upload.folder(source, posixpath.join(path, source.name) if goes_inside else path)
            elif stat.S_ISREG(source.stat().st_mode):
                upload.total = source.stat().st_size
                is_folder = path.endswith("/")
                upload.file(
                    source, path + source.name if is_folder else path, "" if is_folder else source.name
                )
            else:
                raise CopyError(f"{source} is neither a file nor a folder.")
        return upload.copied

    def download(
        self,
        remote: str,
        local: str | os.PathLike[str],
        *,
        on_progress: OnProgress | None = None,
        **where: Unpack[Where],
    ) -> Copied:
        (route, path), retries = self._resolve(remote), self._transport.retries()
        query = {"path": path, "trailer": True, **where}
        while True:
            try:
                with self._transport.open("GET", f"{route}/content", query=query) as response, _explaining():
                    return _save(response, path, os.fspath(local), on_progress)
            except (ApiError, UnreachableError) as error:
                retries.pause_or_raise(error)

    def _resolve(self, remote: str) -> tuple[str, str]:
        owner, is_remote, path = remote.partition(":")
        if not is_remote:
            raise JobsvcError(f"Write {remote!r} as volume/NAME:PATH or JOB:PATH.")
        if path.partition("/")[0] == "~":
            raise JobsvcError(f"Write out the path in {remote!r}, as `~` stands for no home folder there.")
        base = volume_path(owner.removeprefix(VOLUME)) if owner.startswith(VOLUME) else self._job_path(owner)
        return f"tenants/{self._client.tenant}/{base}/files", path


def _has_no_name(path: str) -> bool:
    """As a source it then means what the folder holds, and as a target the folder to copy into."""
    return os.path.basename(path) in ("", ".", "..")  # noqa: PTH119


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        subject = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        raise CopyError(f"{subject}{error.strerror}.") from None
    except httpx.RequestError:
        raise CopyError("The connection broke during the copy.") from None


def _save(response: httpx.Response, path: str, local: str, on_progress: OnProgress | None) -> Copied:
    copied, total = Copied(files=1), int(response.headers["Jobsvc-Size"])

    def count(more: int) -> None:
        copied.bytes += more
        if on_progress:
            on_progress(copied.bytes, total)

    source, target, name = Verified(response.iter_bytes(), count), Path(local), posixpath.basename(path)
    if response.headers["Content-Type"] == "application/x-tar":
        goes_inside = _has_no_name(local) and not _has_no_name(path)
        copied.files, copied.bytes, copied.left_out = save_folder(
            source, target / name if goes_inside else target
        )
    else:
        goes_inside = _has_no_name(local) or target.is_dir()
        save_file(source, target / name if goes_inside else target, int(response.headers["Jobsvc-Mode"], 8))
    return copied


class _Upload:
    def __init__(
        self, transport: Transport, route: str, where: Where, on_progress: OnProgress | None
    ) -> None:
        self._transport, self._route, self._where, self._on_progress = transport, route, where, on_progress
        self.copied, self.total = Copied(), 0

    def file(self, source: Path, path: str, name: str = "") -> None:
        with source.open("rb") as file:
            before, offset, is_last = os.fstat(file.fileno()), 0, False
            query = {"path": path, "name": name, "upload": uuid.uuid4().hex, "mode": before.st_mode & 0o777}
            while not is_last:
                part, now = file.read(PART_BYTES), os.fstat(file.fileno())
                if (now.st_size, now.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                    raise CopyError(f"{source} changed during the copy.")
                is_last = len(part) < PART_BYTES or offset + len(part) == before.st_size
                self._send("PUT", "/content", part, len(part), query | {"offset": offset, "last": is_last})
                offset += len(part)
        self.copied.files += 1

    def folder(self, source: Path, path: str) -> None:
        self.total = sum(status.st_size for _, status in _walk(source) if stat.S_ISREG(status.st_mode))
        large: list[Path] = []

        def small_ones() -> Iterator[Path]:
            for each, status in _walk(source):
                if _is_large(status):
                    large.append(each)
                else:
                    yield each

        # They go first, as they have all the folders, and with those the check that none is a link.
        small = small_ones()
        while self._batch(source, small, path):
            pass
        for each in large:
            self.file(each, posixpath.join(path, each.relative_to(source).as_posix()))

    def _batch(self, source: Path, entries: Iterator[Path], path: str) -> bool:
        """Whether there may be more."""
        packed, size, is_full = io.BytesIO(), 0, False
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for count, entry in enumerate(entries, 1):
                size += self._pack(archive, entry, entry.relative_to(source).as_posix())
                if is_full := count == BATCH_ENTRIES or packed.tell() >= PART_BYTES:
                    break
        self._send("POST", "", packed.getvalue(), size, {"path": path})
        return is_full

    def _pack(self, archive: tarfile.TarFile, entry: Path, name: str) -> int:
        member, mode, content = tarfile.TarInfo(name), entry.lstat().st_mode, b""
        if stat.S_ISLNK(mode):
            member.type, member.linkname = tarfile.SYMTYPE, str(entry.readlink())
        elif stat.S_ISDIR(mode):
            member.type = tarfile.DIRTYPE
        elif stat.S_ISREG(mode):
            content = entry.read_bytes()
            self.copied.files += 1
        else:
            self.copied.left_out.append(name)
            return 0
        member.size, member.mode = len(content), mode & 0o777
        archive.addfile(member, io.BytesIO(content))
        return member.size

    def _send(self, method: str, suffix: str, body: bytes, size: int, query: dict[str, Any]) -> None:
        query = {**query, **self._where, "sha256": hashlib.sha256(body).hexdigest()}
        # httpx keeps each request until the garbage collector runs, so its body is taken back from it.
        content, headers = [body], {"Content-Length": str(len(body))}
        self._transport.call(method, self._route + suffix, query=query, content=content, headers=headers)
        content.clear()
        self.copied.bytes += size
        if self._on_progress:
            self._on_progress(self.copied.bytes, self.total)


def _is_large(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_size > SMALL_BYTES


def _walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Follows no link, and a folder that cannot be read is an error."""
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith(PARTIAL):
            yield entry, (status := entry.lstat())
            if stat.S_ISDIR(status.st_mode):
                yield from _walk(entry)
