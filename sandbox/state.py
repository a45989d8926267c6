"""What a sandbox keeps between starts: its folder, ports and secrets."""

import fcntl
import os
import random
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sandbox import SandboxError, cgroups

# Below Linux's ephemeral range, so that no outgoing connection takes the port of a stopped server.
PORTS = range(20000, 32000)
_reserved_ports: dict[int, socket.socket] = {}


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def kept_secret(file: Path) -> str:
    if not file.exists() or not file.read_text():
        file.write_text(secrets.token_hex(24))
    return file.read_text()


def kept_port(file: Path, preferred: int | None = None) -> int:
    """The port of the last start if it is still free, otherwise another."""
    wanted = [int(port) for port in file.read_text().split()] if file.exists() else []
    candidates = [preferred, *wanted, *random.SystemRandom().sample(PORTS, 500)]
    port = next(port for port in candidates if port and _reserve(port))
    file.write_text(str(port))
    return port


def _reserve(port: int) -> bool:
    """Keep other sandboxes off a free port for as long as this process lives."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0jobsvc-sandbox-port-{port}")
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        claim.close()
        return False
    _reserved_ports[port] = claim
    return True


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Hold a state folder against other sandboxes. The kernel lets go if this process is killed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SandboxError(f"A sandbox is already running in {folder}. Stop it first.") from None
        yield folder
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A state folder that is removed afterwards, or by the next caller if this process is killed."""
    temporary, prefix = Path(tempfile.gettempdir()), f"jobsvc-sandbox-{os.getuid()}-"
    for marker in temporary.glob(f"{prefix}*/claimed"):
        with suppress(SandboxError, OSError), claimed(marker.parent) as abandoned:
            if abandoned.lstat().st_uid == os.getuid():
                _remove(abandoned)
    with claimed(Path(tempfile.mkdtemp(prefix=prefix))) as folder:
        (folder / "claimed").touch()
        try:
            yield folder
        finally:
            _remove(folder)


def sweep(folder: Path) -> None:
    """Remove what a killed sandbox left outside its folder, which the caller has claimed."""
    for record in folder.glob(f"**/node/{cgroups.RECORD}"):
        cgroups.remove(record.parent)


def _remove(folder: Path) -> None:
    sweep(folder)
    shutil.rmtree(folder)
