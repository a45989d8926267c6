"""Numbered byte streams over one WebSocket, as Kubernetes has them. The client and the server share this.

A message is a channel's number and its bytes. One thread may send while another receives, and neither holds
up the other. The library's own threaded client does, which hangs a command that writes as it reads.
"""

import math
import selectors
import socket
import ssl
import threading
import time
from collections import deque
from contextlib import suppress
from enum import IntEnum

from websockets.frames import DATA_OPCODES, Frame
from websockets.protocol import Protocol, Side, State

PIECE_BYTES = 256 * 1024
MAX_MESSAGE_BYTES = 4 * PIECE_BYTES
_NOT_NOW = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Channel(IntEnum):
    INPUT = 0
    OUTPUT = 1
    ERRORS = 2
    STATUS = 3
    RESIZE = 4
    # Ours alone: the client's first message, which says what it wants.
    START = 5
    # Its one byte is the channel that has ended.
    END = 255


class ClosedError(Exception):
    """The connection has ended, in good order or not."""


class Channels:
    def __init__(self, connection: socket.socket, side: Side) -> None:
        """Takes over a connection whose handshake is done. Whoever opened it closes it."""
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket, self._lock = connection, threading.Lock()
        self._protocol = Protocol(side, state=State.OPEN, max_size=MAX_MESSAGE_BYTES)
        self._unsent: deque[memoryview] = deque()
        self._frames: deque[Frame] = deque()
        self._message = b""
        self._is_cut = False

    def send(self, channel: int, data: bytes, seconds: float = math.inf) -> None:
        """Raises TimeoutError if the peer does not take a piece within `seconds`."""
        for start in range(0, len(data), PIECE_BYTES):
            with self._lock:
                self._require_open()
                self._protocol.send_binary(bytes([channel]) + data[start : start + PIECE_BYTES])
            deadline = time.monotonic() + seconds
            while not self._flush():
                self._wait(selectors.EVENT_WRITE, deadline)

    def end_input(self) -> None:
        self.send(Channel.END, bytes([Channel.INPUT]))

    def receive(self, seconds: float = math.inf) -> tuple[int, bytes]:
        """Raises TimeoutError after `seconds` of silence."""
        deadline = time.monotonic() + seconds
        while True:
            while self._frames:
                frame = self._frames.popleft()
                self._message += frame.data
                if len(self._message) > MAX_MESSAGE_BYTES:
                    raise ClosedError
                if frame.fin:
                    message, self._message = self._message, b""
                    if len(message) > 1:
                        return message[0], message[1:]
            if not self._read():
                self._wait(selectors.EVENT_READ, deadline)

    def ping(self) -> None:
        """Keeps proxies from closing a silent connection, and finds one whose peer has gone."""
        with self._lock:
            self._require_open()
            if not self._unsent:
                self._protocol.send_ping(b"")
        self._flush()

    def close(self) -> None:
        """Ends it now, also for the threads that wait on it."""
        with self._lock:
            if self._protocol.state is State.OPEN:
                self._protocol.send_close(1000)
        with suppress(ClosedError):
            self._flush()
        with self._lock, suppress(OSError):
            self._is_cut = True
            self._socket.shutdown(socket.SHUT_RDWR)

    def _require_open(self) -> None:
        if self._is_cut or self._protocol.state is not State.OPEN:
            raise ClosedError

    def _read(self) -> bool:
        with self._lock:
            self._require_open()
            try:
                data = self._socket.recv(PIECE_BYTES)
            except _NOT_NOW:
                return False
            except OSError:
                data = b""
            if not data:
                raise ClosedError
            self._protocol.receive_data(data)
            events = self._protocol.events_received()
            self._frames.extend(
                each for each in events if isinstance(each, Frame) and each.opcode in DATA_OPCODES
            )
        with suppress(ClosedError):  # What has been read still counts.
            self._flush()
        return True

    def _flush(self) -> bool:
        with self._lock:
            if self._is_cut:
                raise ClosedError
            self._unsent.extend(memoryview(data) for data in self._protocol.data_to_send() if data)
            try:
                while self._unsent:
                    self._unsent[0] = self._unsent[0][self._socket.send(self._unsent[0]) :]
                    if not self._unsent[0]:
                        self._unsent.popleft()
            except _NOT_NOW:
                return False
            except OSError:
                raise ClosedError from None
        return True

    def _wait(self, event: int, deadline: float) -> None:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        with selectors.DefaultSelector() as selector:
            with self._lock:
                if self._is_cut:
                    raise ClosedError
                selector.register(self._socket, event)
            # Not for long, as with TLS the other thread may take what this one waits for.
            selector.select(min(left, 1))
