"""`client.code`: sending a folder for jobs to run, and getting it back."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from jobsvc.client.errors import JobsvcError, NotFoundError
from jobsvc.client.models import Record

if TYPE_CHECKING:
    from jobsvc.client.client import Client, JobRef

PIECE_BYTES = 64 * 1024
# Told the step, `Packing` or `Sending`, how many bytes of it are done, and of how many.
OnProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Snapshot(Record):
    id: str
    size: int
    files: int
    uploaded_by: str
    created_at: datetime
    # Of an upload: whether the service lacked it, and why each path that no ignore file names was left out.
    was_sent: bool = False
    left_out: dict[str, str] = field(default_factory=dict)


def is_snapshot_id(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch("[0-9a-f]{64}", text))


@dataclass(frozen=True)
class _Body:
    """Begins anew for each try."""

    archive: bytes
    on_progress: OnProgress

    def __iter__(self) -> Iterator[bytes]:
        size = len(self.archive)
        for start in range(0, size, PIECE_BYTES):
            yield self.archive[start : start + PIECE_BYTES]
            self.on_progress("Sending", min(start + PIECE_BYTES, size), size)


class Code:
    def __init__(self, client: "Client") -> None:
        self._client = client

    def upload(self, folder: str | PathLike[str], on_progress: OnProgress = lambda *_: None) -> Snapshot:
        """Its `id` is a job's `code`. A folder that the service already has is not sent again."""
        from jobsvc.client.packing import pack, scan
        from jobsvc.specs.archives import ArchiveError

        call = self._client._call
        try:
            found = scan(folder)
            limit = call("GET", "code", query={"limit": 1})["max_bytes"]
            archive = pack(found, limit, lambda done, total: on_progress("Packing", done, total))
        except ArchiveError as error:
            raise JobsvcError(str(error)) from None
        left_out = {path: why.value for path, why in found.left_out.items()}
        with suppress(NotFoundError):
            if (known := call("GET", f"code/{hashlib.sha256(archive).hexdigest()}"))["stored"]:
                return replace(Snapshot.from_json(known), left_out=left_out)
        headers = {"Content-Type": "application/gzip", "Content-Length": str(len(archive))}
        answer = call("POST", "code", content=_Body(archive, on_progress), headers=headers)
        return replace(Snapshot.from_json(answer), was_sent=True, left_out=left_out)

    def id_of(self, job: "JobRef") -> str:
        """Of the snapshot that a job runs."""
        found = self._client.get(job)
        if snapshot := found.manifest["metadata"].get("annotations", {}).get("jobsvc/code"):
            return str(snapshot)
        raise JobsvcError(f"The job {found.name} was submitted without code.")

    def download(self, source: "JobRef", file: str | PathLike[str]) -> None:
        """Writes the .tar.gz of a job, or of a snapshot's id."""
        snapshot = str(source) if is_snapshot_id(source) else self.id_of(source)
        path = f"tenants/{self._client.tenant}/code/{snapshot}/archive"
        with self._client._transport.open("GET", path) as response:
            archive = response.read()
        if hashlib.sha256(archive).hexdigest() != snapshot:
            raise JobsvcError("The archive came damaged, so nothing was written; try again.")
        try:
            Path(file).write_bytes(archive)
        except OSError as error:
            raise JobsvcError(f"{file} cannot be written: {error.strerror}.") from None
