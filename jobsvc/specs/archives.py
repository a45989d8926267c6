"""What a snapshot's .tar.gz may hold. The client packs by these rules, and the service holds it to them."""

import gzip
import heapq
import posixpath
import tarfile
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile
from typing import IO, Any

from jobsvc.specs.report import show

MIB = 1024 * 1024
MAX_UNPACKED_BYTES = 256 * MIB
MAX_ENTRIES = 20_000
# Of a whole path, and of one name in it.
MAX_PATH_BYTES, MAX_NAME_BYTES = 1024, 255
# tarfile keeps an entry's extended header in memory, and searches it.
MAX_HEADER_BYTES = 8 * 1024
MAX_GLOBAL_FIELDS = 16
LARGEST_SHOWN = 5
_REMEDY = "Leave data and models out in .jobsvcignore, and put them on a volume with `jobsvc cp`."


class ArchiveError(ValueError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Contents:
    # Of each file, by its path.
    sizes: dict[str, int]

    def too_large(self, what: str) -> ArchiveError:
        largest = heapq.nlargest(LARGEST_SHOWN, self.sizes, key=self.sizes.__getitem__)
        names = ", ".join(f"{name} ({in_words(self.sizes[name])})" for name in largest)
        return ArchiveError(
            "too_large", f"The code {what}. {_bulk(self.sizes)}Its largest files are {names}. {_REMEDY}"
        )

    def too_many_entries(self) -> ArchiveError:
        bulk = _bulk(dict.fromkeys(self.sizes, 1))
        return ArchiveError(
            "too_many_files", f"The code has more than {MAX_ENTRIES:,} files and folders. {bulk}{_REMEDY}"
        )

    def over_the_limit(self, limit: int) -> ArchiveError:
        return self.too_large(f"is larger than {in_words(limit)} when compressed")

    def expands_too_far(self) -> ArchiveError:
        return self.too_large(f"is larger than {in_words(MAX_UNPACKED_BYTES)} when unpacked")


def _bulk(weights: dict[str, int]) -> str:
    """A sentence on the folder that holds more than half, if one does."""
    folders = Counter[str]()
    for name, weight in weights.items():
        folders[name[: name.find("/") + 1]] += weight
    heaviest = [name for name, weight in folders.most_common(1) if name and 2 * weight > folders.total()]
    return f"Most of it is in {heaviest[0]}. " if heaviest else ""


def in_words(size: int) -> str:
    if size < 1024:
        return f"{size} bytes"
    return f"{round(size / MIB, 1):g} MiB" if size >= MIB else f"{size / 1024:.0f} KiB"


class _Metered(gzip.GzipFile):
    """Refuses to unpack more than it has been allowed, whatever a header claims."""

    allowed = MAX_HEADER_BYTES

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0 or self.tell() + size > self.allowed:
            raise ArchiveError("too_large", "The archive holds far more than its files; pack it anew.")
        return super().read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        # A negative size in a header would have the whole archive unpacked again.
        if whence == 0 and offset < super().seek(0, 1):
            raise tarfile.ReadError("an entry has a negative size")
        return super().seek(offset, whence)


def examine(archive: IO[bytes]) -> Contents:
    """Reads it once and unpacks nothing to disk. Raises ArchiveError."""
    try:
        with _Metered(fileobj=archive, mode="rb") as stream:
            contents = _read_entries(stream)
            # Only its end has the checksum, and tar's padding comes before that.
            stream.allowed += 2 * MIB
            while padding := stream.read(64 * 1024):
                if padding.strip(b"\0"):
                    raise tarfile.ReadError("it goes on after its last entry")
    except ArchiveError:
        raise
    except (OSError, EOFError, zlib.error, tarfile.TarError, ValueError, IndexError):
        message = "This is not a whole .tar.gz; make one with `tar -czf code.tar.gz -C FOLDER .`."
        raise ArchiveError("not_an_archive", message) from None
    if not contents.sizes:
        raise ArchiveError("empty", "The archive holds no file.")
    return contents


def _read_entries(stream: _Metered) -> Contents:
    contents, total = Contents({}), 0
    tree: dict[str, Any] = {}
    with tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as tar:
        while entry := tar.next():
            total += _place(entry, tree)
            if entry.isreg():
                contents.sizes[posixpath.normpath(entry.name)] = entry.size
            if total > MAX_ENTRIES:
                raise contents.too_many_entries()
            if tar.offset > MAX_UNPACKED_BYTES:
                raise contents.expands_too_far()
            if entry.islnk() and posixpath.normpath(entry.linkname) not in contents.sizes:
                raise _escapes(entry, "is a link to no file of the archive")
            if len(tar.pax_headers) > MAX_GLOBAL_FIELDS:
                raise tarfile.ReadError("its global headers would be applied to every entry")
            tar.members.clear()  # type: ignore[attr-defined]
            stream.allowed = tar.offset + MAX_HEADER_BYTES
    return contents


def _place(entry: tarfile.TarInfo, tree: dict[str, Any]) -> int:
    """Adds it to the tree, in which a folder is a dict. Returns how many things it adds, and at least 1."""
    parts = _parts(entry.name)
    if entry.name.startswith("/") or ".." in parts:
        raise _escapes(entry, "lies outside the folder")
    _check_entry(entry, parts)
    added = 0
    for depth, part in enumerate(parts, 1):
        is_folder = entry.isdir() or depth < len(parts)
        if part not in tree:
            tree[part], added = {} if is_folder else None, added + 1
        elif not is_folder or tree[part] is None:
            raise _escapes(entry, "would be written over or through another entry")
        tree = tree[part]
    return max(added, 1)


def _check_entry(entry: tarfile.TarInfo, parts: list[str]) -> None:
    if entry.issparse() or not (
        entry.isdir() or (parts and (entry.isreg() or entry.issym() or entry.islnk()))
    ):
        raise ArchiveError(
            "not_a_file", f"{_shown(entry)} is not a plain file, a folder or a link; leave it out."
        )
    if _length(entry.name) > MAX_PATH_BYTES or any(_length(part) > MAX_NAME_BYTES for part in parts):
        raise ArchiveError("name_too_long", f"{_shown(entry)} has too long a name; shorten it.")
    if entry.isdir() and entry.mode & 0o700 != 0o700:
        raise ArchiveError(
            "closed_folder", f"{_shown(entry)} is a folder closed to its owner; chmod u+rwx it."
        )
    if entry.issym() and not _stays_inside(entry.linkname, len(parts) - 1):
        raise _escapes(entry, "is a link that leads outside the folder")


def _stays_inside(target: str, depth: int) -> bool:
    """A `..` after a name is refused, as that name may be a link to anywhere in the folder."""
    parts = _parts(target)
    rest = list(dropwhile("..".__eq__, parts))
    return bool(target) and target[0] != "/" and ".." not in rest and len(parts) - len(rest) <= depth


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def _length(name: str) -> int:
    return len(name.encode(errors="surrogateescape"))


def _shown(entry: tarfile.TarInfo) -> str:
    return show(entry.name.encode(errors="replace").decode())


def _escapes(entry: tarfile.TarInfo, why: str) -> ArchiveError:
    return ArchiveError("unsafe_path", f"{_shown(entry)} {why}; leave it out of the archive.")
