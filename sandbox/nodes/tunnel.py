"""Connections between the control plane and a node that shares no network with it."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Address = tuple[str, int]


def serve(listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
    """Handle each connection in a thread of its own, in the background."""

    def handle_and_close(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            handle(connection)

    def accept() -> None:
        while True:
            threading.Thread(target=handle_and_close, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def serve_api_server(file: Path, handle: Callable[[socket.socket, Address], None]) -> None:
    """Accept the API server's CONNECT requests; `handle` gets the connection and where it wants to go."""

    def connect(connection: socket.socket) -> None:
        with connection.makefile("rb") as request:
            words = request.readline().decode().split()
            while request.readline().strip():
                pass
        if words:
            host, _, port = words[1].rpartition(":")
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            handle(connection, (host, int(port)))

    file.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(file))
    listener.listen()
    serve(listener, connect)


def relay(connection: socket.socket, onward: socket.socket, address: Address) -> None:
    """Connect `onward` to the address and copy bytes both ways until either side closes."""
    with onward:
        onward.connect(address)
        for each in (connection, onward):
            if each.family == socket.AF_INET:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answers = threading.Thread(target=_copy, args=[onward, connection], daemon=True)
        answers.start()
        _copy(connection, onward)
        answers.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
