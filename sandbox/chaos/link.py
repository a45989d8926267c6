"""A link on loopback between the service and one server, which can be cut as a network can.

Arguments: the port to listen on, and the server's.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sandbox import REPOSITORY
from sandbox.nodes import tunnel
from sandbox.process import Process
from sandbox.state import kept_port

HOST = "127.0.0.1"
# A socket's state in /proc/net/tcp, once its process has let go of it.
TIME_WAIT = "06"


class Link(Process):
    """A process of its own, so that the service's traffic does not wait for the run's threads."""

    def __init__(self, folder: Path, name: str, server_port: int) -> None:
        self.port = kept_port(folder / f"{name}-link.port")
        super().__init__(
            [sys.executable, "-m", "sandbox.chaos.link", str(self.port), str(server_port)],
            log=folder / f"{name}-link.log",
            cwd=REPOSITORY,
            ready=self._sockets,
            stop_signal=signal.SIGKILL,
        )

    @contextmanager
    def cut(self) -> Iterator[None]:
        """Old and new connections go silent both ways. What was sent meanwhile arrives afterwards."""
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)

    def holds_traffic(self) -> bool:
        """Whether a client has sent something that has not been passed on."""
        return any(int(queues.partition(":")[2], 16) for _, _, _, _, queues, *_ in self._sockets())

    def _sockets(self) -> list[list[str]]:
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        return [row for row in rows if row[1].endswith(f":{self.port:04X}") and row[3] != TIME_WAIT]


def main(port: int, server_port: int) -> None:
    listener = socket.create_server((HOST, port), backlog=1024)
    tunnel.serve(listener, lambda client: tunnel.relay(client, socket.socket(), (HOST, server_port)))
    threading.Event().wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
