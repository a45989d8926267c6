"""Putting files in place: a large one in parts, or many small ones at once. Each is read back first."""

import hashlib
import io
import shlex
import tarfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from jobsvc.channels import PIECE_BYTES
from jobsvc.specs.reading import MAX_BYTES
from jobsvc.tenants.errors import InvalidError
from jobsvc.volumes.files import scripts
from jobsvc.volumes.files.places import Place
from jobsvc.volumes.files.running import Run

MAX_ENTRIES, MAX_PATH_LENGTH, MAX_DEPTH = 1000, 4096, 100
# Jobs run as any user, and all of them must be able to read what is sent for them.
READABLE = 0o444


def write_part(
    place: Place,
    body: IO[bytes],
    *,
    name: str = "",
    upload: str = "",
    offset: int = 0,
    last: bool = True,
    mode: int = 0o644,
    sha256: str = "",
) -> None:
    """`name` is the file's if the place is a folder. A file's parts share an `upload` and come in order."""
    if (offset or not last) and not upload:
        raise InvalidError.at(
            "upload", "required", "Give all the parts of a file the same id of your choice."
        )
    with _received(body, sha256) as (part, digest):
        final_mode = f"{mode & 0o777 | READABLE:o}" if last else ""
        run = Run(place, scripts.WRITE_PART, name, upload or uuid.uuid4().hex, offset, digest, final_mode)
        list(run.output(part))
        if last:
            place.audit("upload", name=name, bytes=offset + part.tell())


def write_many(place: Place, body: IO[bytes], sha256: str = "") -> None:
    """Unpacks a tar archive into a folder. The pod sees an archive of ours, so no name can lead it astray."""
    with _received(body, sha256) as (theirs, _), TemporaryFile() as ours:
        try:
            with (
                tarfile.open(fileobj=theirs, mode="r:") as source,
                tarfile.open(fileobj=ours, mode="w") as target,
            ):
                count, digest = _repack(source, target)
        except (tarfile.TarError, RecursionError) as error:
            raise _bad_archive(f"is not a whole, uncompressed tar archive ({error})") from None
        ours.seek(0)
        list(Run(place, scripts.WRITE_MANY, digest, uuid.uuid4().hex).output(ours))
    place.audit("upload", entries=count)


@contextmanager
def _received(body: IO[bytes], sha256: str) -> Iterator[tuple[IO[bytes], str]]:
    digest = hashlib.sha256()
    with TemporaryFile() as file:
        while piece := body.read(PIECE_BYTES):
            digest.update(piece)
            file.write(piece)
        if sha256 and sha256 != digest.hexdigest():
            raise InvalidError.at("sha256", "mismatch", "The body has another hash; send it again.")
        file.seek(0)
        yield file, digest.hexdigest()


def _repack(source: tarfile.TarFile, target: tarfile.TarFile) -> tuple[int, str]:
    """Returns the number of entries, and the hash of the list of hashes."""
    steps: dict[str, None] = {}
    sums, size, count = [], 0, 0
    for count, member in enumerate(source, 1):
        if count > MAX_ENTRIES or (size := size + member.size) > MAX_BYTES:
            raise _bad_archive(
                f"has more than {MAX_ENTRIES} entries or {MAX_BYTES >> 20} MiB; send it in several"
            )
        path = _checked_path(member)
        folders = [*reversed(path.parents[:-1]), *([path] if member.isdir() and path.parts else [])]
        steps |= {f"folder {_word(each)}": None for each in folders}
        if member.issym():
            steps[f"symlink {shlex.quote(member.linkname)} {_word(path)}"] = None
        elif member.isfile():
            content = source.extractfile(member)
            assert isinstance(content, io.BufferedReader)
            sums.append(_add(target, str(count), content, member.mode & 0o777 | READABLE))
            steps[f"put {count} {_word(path)}"] = None
    sums.append(_add(target, "steps", io.BytesIO("\n".join(steps).encode(errors="surrogateescape"))))
    return count, _add(target, "sums", io.BytesIO("".join(sums).encode())).split()[0]


def _checked_path(member: tarfile.TarInfo) -> PurePosixPath:
    path, shown = PurePosixPath(member.name), ascii(member.name[:200])
    if path.is_absolute() or ".." in path.parts or "\0" in member.name + member.linkname:
        raise _bad_archive(f"has {shown}, which is outside the folder")
    if max(len(member.name), len(member.linkname)) > MAX_PATH_LENGTH or len(path.parts) > MAX_DEPTH:
        raise _bad_archive(f"has {shown}, whose path is too long")
    if not (member.isdir() or (path.parts and (member.isfile() or member.issym()))):
        raise _bad_archive(f"has {shown}, which is not a file, a folder or a symbolic link")
    return path


def _add(
    archive: tarfile.TarFile, name: str, content: io.BytesIO | io.BufferedReader, mode: int = 0o644
) -> str:
    """Returns its line for sha256sum."""
    digest = hashlib.file_digest(content, "sha256").hexdigest()
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = content.seek(0, io.SEEK_END), mode
    content.seek(0)
    archive.addfile(entry, content)
    return f"{digest}  {name}\n"


def _word(path: PurePosixPath) -> str:
    return shlex.quote(f"./{path}")


def _bad_archive(fault: str) -> InvalidError:
    return InvalidError.at("body", "invalid_archive", f"It {fault}.")
