"""A folder as a .tar.gz. The same files always give the same bytes, so their hash can stand for them."""

import fnmatch
import gzip
import io
import os
import re
import stat
import tarfile
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from jobsvc.client.errors import JobsvcError
from jobsvc.client.ignoring import (
    GIT_IGNORE,
    OWN_IGNORE,
    Rules,
    is_repository,
    rules_above,
    rules_in,
    verdict_on,
)
from jobsvc.specs.archives import MAX_ENTRIES, MAX_UNPACKED_BYTES, Contents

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
    *(".docker/config.json", ".dockercfg", "jobsvc/config.json", "gh/hosts.yml", ".streamlit/secrets.toml"),
    *("*huggingface/token", "*huggingface/stored_tokens", ".databrickscfg", ".modal.toml", ".comet.config"),
    *("application_default_credentials.json", "client_secret*.json", "rclone.conf", ".vault-token"),
)
# For a file's name after that of its folder.
_CREDENTIAL = re.compile(
    "|".join(fnmatch.translate(each if "/" in each else f"*/{each}") for each in CREDENTIALS)
)
CREDENTIAL_FOLDERS = (".ssh", ".aws", ".azure", ".kube", ".gnupg")
SAMPLE_ENDINGS = (".example", ".sample", ".template")
# A key file under any name, or a cloud's JSON around one. A program that speaks of keys does not begin so.
_PRIVATE_KEY = re.compile(rb'(\A\s*|"private_key":\s*")-----BEGIN [A-Z ]*PRIVATE KEY')
_SNIFFED_BYTES = 1024

# Told how many bytes are done, and of how many.
OnProgress = Callable[[int, int], None]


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
        _scan(
            folder, folder.root, rules_above(folder.root, *GIT_IGNORE), rules_above(folder.root, OWN_IGNORE)
        )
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


def _scan(
    folder: Folder, directory: Path, gits: Rules, ours: Rules, *, git_ignores_all: bool = False
) -> None:
    gits = (() if is_repository(directory) else gits) + rules_in(directory, *GIT_IGNORE)
    ours += rules_in(directory, OWN_IGNORE)
    for path in sorted(directory.iterdir()):
        status, name = path.lstat(), path.relative_to(folder.root).as_posix()
        is_folder = stat.S_ISDIR(status.st_mode)
        verdict = verdict_on(path, is_folder, ours)
        git_ignores = git_ignores_all or bool(verdict_on(path, is_folder, gits))
        is_unwanted = verdict is None and (git_ignores or path.name in CACHES)
        if verdict or (is_unwanted and not (is_folder and _may_hold_something_asked_for(path, ours))):
            continue
        is_asked_for = verdict is False and _is_named_outright(path, ours)
        if why := _why_not_sendable(path, status, folder.root) or (
            not is_asked_for and _why_unwise(path, status)
        ):
            folder.left_out[name] = why
            continue
        folder.entries.append(_entry(name, path, status))
        if len(folder.entries) > MAX_ENTRIES:
            raise folder.contents.too_many_entries()
        if is_folder:
            # Whoever names a folder that git ignores means what it holds.
            _scan(
                folder, path, () if git_ignores and is_asked_for else gits, ours, git_ignores_all=is_unwanted
            )


def _may_hold_something_asked_for(path: Path, rules: Rules) -> bool:
    return any(not rule.ignores and rule.leads_through(path) for rule in rules)


def _is_named_outright(path: Path, rules: Rules) -> bool:
    """`!certs/ca.pem` sends that file, while `!*` or `!config/` sends no credential along."""
    return any(not rule.ignores and rule.parts[-1] == path.name for rule in rules)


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
    if _CREDENTIAL.match(f"{path.parent.name.lower()}/{name}") and not name.endswith(SAMPLE_ENDINGS):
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
