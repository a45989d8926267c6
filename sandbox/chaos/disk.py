"""A small disk for the jobs' logs, which can be filled without touching the host's disk or its mounts."""

import errno
import os
import signal
from pathlib import Path

from sandbox.process import Process
from sandbox.state import private_folder

MOUNT = 'mount -t tmpfs -o size="$0",mode=700 logs "$1" && mkdir "$1/logs" && exec sleep infinity'


class LogDisk(Process):
    """A tmpfs in a mount namespace that ends with this process. `logs` leads into it from outside."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self._mount_point = private_folder(folder / "log-disk")
        self.logs = folder / "logs-on-disk"
        super().__init__(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, f"{megabytes}m", self._mount_point],
            log=folder / "log-disk.log",
            ready=lambda: (self._root / "logs").exists(),
            stop_signal=signal.SIGKILL,
        )

    @property
    def _root(self) -> Path:
        return Path(f"/proc/{self.pid}/root{self._mount_point.resolve()}")

    def start(self) -> None:
        super().start()
        self.logs.unlink(missing_ok=True)
        self.logs.symlink_to(self._root / "logs")

    def fill(self) -> None:
        """Takes all the room that is free now."""
        with (self._root / "ballast").open("ab") as ballast:
            while free := (usage := os.fstatvfs(ballast.fileno())).f_bavail * usage.f_frsize:
                try:
                    os.posix_fallocate(ballast.fileno(), ballast.seek(0, os.SEEK_END), free)
                except OSError as error:
                    if error.errno != errno.ENOSPC:  # A log has just taken some of it.
                        raise

    def free(self) -> None:
        (self._root / "ballast").unlink(missing_ok=True)
