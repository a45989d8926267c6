"""A folder as a .tar.gz. The same files always give the same bytes, so their hash can stand for them."""

import codecs
import gzip
import io
import os
import re
import stat
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path

from pathspec import GitIgnoreSpec

from jobsvc.client.errors import JobsvcError
from jobsvc.specs.archives import MAX_ENTRIES, MAX_UNPACKED_BYTES, Contents, too_many_entries

GIT_IGNORE, OWN_IGNORE = ".gitignore", ".jobsvcignore"
# 2000-01-01. Zip files, and so wheels, cannot hold a time before 1980.
FIXED_TIME = 946_684_800
VERSION_CONTROL = (".git", ".hg", ".svn")
CACHES = ("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints", ".DS_Store")
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "bin/activate")
CREDENTIALS = (
    *(
        ".env",
        ".env.*",
        "*.env",
        ".envrc",
        ".netrc",
        "_netrc",
        ".pypirc",
        ".npmrc",
        ".pgpass",
        ".git-credentials",
    ),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
    *("credentials", "credentials.json", "kaggle.json", "kubeconfig", "*.kubeconfig", ".s3cfg", ".boto"),
)
CREDENTIAL_FOLDERS = (".ssh", ".aws", ".azure", ".kube", ".gnupg")
SAMPLE_ENDINGS = (".example", ".sample", ".template")
# A key file under any name, or a cloud's JSON around one. A program that speaks of keys does not begin so.
_PRIVATE_KEY = re.compile(rb'(\A\s*|"private_key":\s*")-----BEGIN [A-Z ]*PRIVATE KEY')
_SNIFFED_BYTES = 1024

# Told how many bytes are done, and of how many.
OnProgress = Callable[[int, int], None]
# Each ignore file's rules, with the folder that it is in.
Rules = tuple[tuple[Path, GitIgnoreSpec], ...]


class LeftOut(StrEnum):
    VERSION_CONTROL = "version control"
    ENVIRONMENT = "virtual environment"
    CREDENTIAL = "looks like a credential"
    LINK = "link that leads outside the folder"
    SPECIAL = "not a file"


@dataclass
class Folder:
    """What is to be sent of one."""

    root: Path
    entries: list[tarfile.TarInfo] = field(default_factory=list)
    # Without what the ignore files name, and caches.
    left_out: dict[str, LeftOut] = field(default_factory=dict)

    @property
    def contents(self) -> Contents:
        return Contents({entry.name: entry.size for entry in self.entries if entry.isreg()})


def scan(path: str | os.PathLike[str]) -> Folder:
    folder = Folder(Path(path).expanduser().resolve())
    if not os.fspath(path) or not folder.root.is_dir():
        raise JobsvcError(
            f"{os.fspath(path)!r} is not a folder; give the one that holds your code, such as `.`."
        )
    try:
        _scan(folder, folder.root, tuple(_rules_above(folder.root)), ())
    except OSError as error:
        raise _unreadable(error) from None
    if not folder.contents.sizes:
        raise JobsvcError(
            f"{folder.root} has no file to send; it is empty, or its ignore files name them all."
        )
    return folder


def pack(folder: Folder, limit: int, on_progress: OnProgress) -> bytes:
    """Raises ArchiveError as soon as it is past a limit."""
    archive, done, total = io.BytesIO(), 0, sum(entry.size for entry in folder.entries)
    if total > MAX_UNPACKED_BYTES:
        raise folder.contents.expands_too_far()
    with (
        gzip.GzipFile(fileobj=archive, mode="wb", compresslevel=6, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar,
    ):
        for entry in folder.entries:
            _add(tar, entry, folder.root / entry.name)
            on_progress(done := done + entry.size, total)
            if archive.tell() > limit:
                break
    if archive.tell() > limit:
        raise folder.contents.over_the_limit(limit)
    return archive.getvalue()


def _add(tar: tarfile.TarFile, entry: tarfile.TarInfo, path: Path) -> None:
    if not entry.isreg():
        tar.addfile(entry)
        return
    try:
        with path.open("rb") as file:
            entry.size = os.fstat(file.fileno()).st_size  # It may have been saved since the scan.
            tar.addfile(entry, file)
    except OSError as error:
        raise _unreadable(error, path) from None


def _unreadable(error: OSError, path: Path | None = None) -> JobsvcError:
    cause = error.strerror or "it changed meanwhile"
    return JobsvcError(
        f"{error.filename or path} cannot be read: {cause}. Name it in {OWN_IGNORE} to leave it out."
    )


def _rules_in(directory: Path, name: str) -> Rules:
    file = directory / name
    if not file.is_file():
        return ()
    data = file.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"\0" in data:
        raise JobsvcError(f"{file} is not UTF-8; save it as UTF-8.")
    try:
        return ((directory, GitIgnoreSpec.from_lines(os.fsdecode(data).splitlines())),)
    except (ValueError, re.error) as error:
        raise JobsvcError(f"{file} has a line that is no pattern: {error}") from None


def _rules_above(root: Path) -> Iterator[tuple[Path, GitIgnoreSpec]]:
    """Those of the repository that the folder is part of, unless they ignore the folder itself."""
    top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    for directory in reversed(root.parents):
        rules = _rules_in(directory, GIT_IGNORE) if directory.is_relative_to(top) else ()
        if not _is_ignored(root, True, rules):
            yield from rules


def _is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool | None:
    """None if no rule speaks of it. The nearest file's rules come first."""
    for directory, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(directory).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return None


def _scan(folder: Folder, directory: Path, gits: Rules, ours: Rules) -> None:
    gits, ours = gits + _rules_in(directory, GIT_IGNORE), ours + _rules_in(directory, OWN_IGNORE)
    for path in sorted(directory.iterdir()):
        status, name = path.lstat(), path.relative_to(folder.root).as_posix()
        is_folder = stat.S_ISDIR(status.st_mode)
        verdict = _is_ignored(path, is_folder, ours)
        if verdict or (verdict is None and (path.name in CACHES or _is_ignored(path, is_folder, gits))):
            continue
        is_asked_for = verdict is False and _is_named_outright(path, ours)
        if why := _why_not_sendable(path, status, folder.root) or (
            not is_asked_for and _why_unwise(path, status)
        ):
            folder.left_out[name] = why
            continue
        folder.entries.append(_entry(name, path, status))
        if len(folder.entries) > MAX_ENTRIES:
            raise too_many_entries()
        if is_folder:
            _scan(folder, path, gits, ours)


def _is_named_outright(path: Path, rules: Rules) -> bool:
    """`!certs/ca.pem` sends that file, while `!*` or `!config/` sends no credential along."""
    lines = (
        str(getattr(each, "pattern", "")).strip().rstrip("/") for _, spec in rules for each in spec.patterns
    )
    return any(line[:1] == "!" and line[1:].rpartition("/")[2] == path.name for line in lines)


def _why_not_sendable(path: Path, status: os.stat_result, root: Path) -> LeftOut | None:
    if stat.S_ISLNK(status.st_mode):
        return None if Path(os.path.realpath(path)).is_relative_to(root) else LeftOut.LINK
    return None if stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode) else LeftOut.SPECIAL


def _why_unwise(path: Path, status: os.stat_result) -> LeftOut | None:
    name = path.name.lower()
    if name in VERSION_CONTROL:
        return LeftOut.VERSION_CONTROL
    if stat.S_ISDIR(status.st_mode):
        if any((path / mark).exists() for mark in ENVIRONMENT_MARKS):
            return LeftOut.ENVIRONMENT
        return LeftOut.CREDENTIAL if name in CREDENTIAL_FOLDERS else None
    if any(fnmatchcase(name, pattern) for pattern in CREDENTIALS) and not name.endswith(SAMPLE_ENDINGS):
        return LeftOut.CREDENTIAL
    if stat.S_ISREG(status.st_mode):
        with path.open("rb") as file:
            return LeftOut.CREDENTIAL if _PRIVATE_KEY.search(file.read(_SNIFFED_BYTES)) else None
    return None


def _entry(name: str, path: Path, status: os.stat_result) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.mode, entry.mtime = status.st_mode & 0o777, FIXED_TIME
    if stat.S_ISLNK(status.st_mode):
        entry.type = tarfile.SYMTYPE
        entry.linkname = Path(os.path.relpath(os.path.realpath(path), path.parent)).as_posix()
    elif stat.S_ISDIR(status.st_mode):
        entry.type, entry.mode = tarfile.DIRTYPE, entry.mode | 0o700
    else:
        entry.size = status.st_size
    return entry
