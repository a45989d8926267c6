"""Writing a download to disk. Nothing gets its name before all is verified, or lands outside the target."""

import hashlib
import os
import secrets
import shutil
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, cast

from jobsvc.client.errors import CopyError

PARTIAL = ".jobsvc-partial-"
TRAILER_BYTES = 512
PIECE_BYTES = 256 * 1024


class Verified:
    """A download's bytes without their trailer. Reading the last of them checks it."""

    def __init__(self, pieces: Iterator[bytes], on_bytes: Callable[[int], None]) -> None:
        self._pieces, self._on_bytes = pieces, on_bytes
        self._held, self._digest = bytearray(), hashlib.sha256()

    def read(self, size: int) -> bytes:
        while len(self._held) < size + TRAILER_BYTES and (piece := next(self._pieces, None)) is not None:
            self._held += piece
        data = bytes(self._held[: max(min(size, len(self._held) - TRAILER_BYTES), 0)])
        del self._held[: len(data)]
        self._digest.update(data)
        self._on_bytes(len(data))
        if size and not data:
            self._check()
        return data

    def finish(self) -> None:
        while self.read(PIECE_BYTES):
            pass

    def _check(self) -> None:
        word, _, rest = self._held.rstrip(b"\0").decode(errors="replace").partition(" ")
        if word == "error":
            raise CopyError(rest)
        if (word, rest) != ("sha256", self._digest.hexdigest()):
            raise CopyError("What arrived does not match what was sent.")


def save_file(source: Verified, target: Path, mode: int) -> None:
    if target.exists() and not target.is_file():
        raise CopyError(f"{target} is in the way, as it is not a plain file.")
    with _staged(target.parent, target.name) as stage:
        _write(cast(IO[bytes], source), stage / "file", mode)
        (stage / "file").replace(target)


def save_folder(source: Verified, target: Path) -> tuple[int, int, list[str]]:
    """Adds to what the target has. Returns the number of files, their bytes, and what was left out."""
    is_new = not target.is_dir()
    if is_new and os.path.lexists(target):
        raise CopyError(f"{target} is in the way, as it is not a folder.")
    with _staged(target.parent if is_new else target, target.resolve().name) as stage:
        (tree := stage / "folder").mkdir()
        count, size, links, left_out = _unpack(source, tree)
        source.finish()
        if is_new:
            tree.rename(target)
        else:
            _merge(tree, target)
    return count, size, left_out + _link(links, target)


@contextmanager
def _staged(folder: Path, name: str) -> Iterator[Path]:
    """It also clears away what a killed copy to the same place has left."""
    stem = PARTIAL + hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(f"{stem}-*"):
        shutil.rmtree(left, ignore_errors=True)
    (stage := folder / f"{stem}-{secrets.token_hex(4)}").mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _write(source: IO[bytes], path: Path, mode: int) -> None:
    path.touch(mode & 0o777 | 0o600, exist_ok=False)
    with path.open("wb") as file:
        shutil.copyfileobj(source, file, PIECE_BYTES)


def _unpack(source: Verified, tree: Path) -> tuple[int, int, dict[PurePath, str], list[str]]:
    """Makes no symbolic link, so no later entry can be written through one."""
    count, size, links, left_out = 0, 0, {}, []
    try:
        with tarfile.open(fileobj=cast(IO[bytes], source), mode="r|") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                path = _within(member.name)
                if any(part.startswith(PARTIAL) for part in path.parts):
                    continue
                (tree / (path if member.isdir() else path.parent)).mkdir(parents=True, exist_ok=True)
                if member.issym():
                    links[path] = member.linkname
                elif member.islnk() and _within(member.linkname) in links:
                    links[path] = links[_within(member.linkname)]
                elif member.islnk():
                    shutil.copy(tree / _within(member.linkname), tree / path)
                elif member.isfile():
                    _write(cast(IO[bytes], archive.extractfile(member)), tree / path, member.mode)
                elif not member.isdir():
                    left_out.append(str(path))
                if member.isfile() or (member.islnk() and path not in links):
                    count, size = count + 1, size + (tree / path).stat().st_size
    except tarfile.TarError as error:
        source.finish()  # The trailer may know the cause.
        raise CopyError(f"The folder's archive cannot be read: {error}.") from None
    return count, size, links, left_out


def _within(name: str) -> PurePath:
    path = PurePath(name)
    if path.anchor or ".." in path.parts:
        raise CopyError(f"The pod sent {name!r}, which is outside the folder.")
    return path


def _merge(tree: Path, target: Path) -> None:
    for entry in tree.iterdir():
        there = target / entry.name
        is_folder = there.is_dir() and not there.is_symlink()
        if entry.is_dir() and is_folder:
            _merge(entry, there)
        elif is_folder or (entry.is_dir() and os.path.lexists(there)):
            raise CopyError(f"{there} is in the way; move it, or copy to another folder.")
        else:
            entry.replace(there)


def _link(links: dict[PurePath, str], target: Path) -> list[str]:
    """Returns those that are left out, as they lead out of the folder or would replace one."""
    root, made = target.resolve(), []
    for path, leads_to in links.items():
        link = root / path
        is_free = link.parent.resolve() == link.parent and (link.is_symlink() or not link.is_dir())
        if is_free and Path(os.path.normpath(link.parent / leads_to)).is_relative_to(root):
            link.unlink(missing_ok=True)
            link.symlink_to(leads_to)
            made.append(path)
    # Where one leads may depend on the others.
    astray = {path for path in made if not Path(os.path.realpath(root / path)).is_relative_to(root)}
    for path in astray:
        (root / path).unlink()
    kept = set(made) - astray
    return [str(path) for path in links if path not in kept]
