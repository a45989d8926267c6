"""Taking bodies from gunicorn, and handing it answers, so that a slow client holds as little as possible.

gunicorn puts no time limit on either. What we rely on beyond WSGI is all in this file.
"""

import select
import socket
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpResponse, UnreadablePostError

from jobsvc.specs.reading import MAX_BYTES
from jobsvc.tenants.memory import memory_share

# More than this waits in a temporary file.
PIECE_BYTES = 256 * 1024
LINGER_SECONDS, SILENCE_SECONDS = 1, 0.1


def _spool() -> IO[bytes]:
    return SpooledTemporaryFile(PIECE_BYTES)


class Body:
    """Takes the place of `wsgi.input`. It holds what `receive` has fetched, so reading it never waits."""

    def __init__(self, environ: WSGIEnvironment) -> None:
        self._source, self._socket = environ["wsgi.input"], environ["gunicorn.socket"]
        self._is_chunked = "HTTP_TRANSFER_ENCODING" in environ
        self.length, self._received = int(environ.get("CONTENT_LENGTH") or 0), 0
        self._file = _spool()
        self.read, self.readline, self.close = self._file.read, self._file.readline, self._file.close

    @property
    def is_whole(self) -> bool:
        return self._received == self.length and not self._is_chunked

    def receive(self, seconds: float) -> bool:
        """Whether it has all come, or more than any route takes. It can be called again."""
        deadline, wanted = time.monotonic() + seconds, min(self.length, MAX_BYTES + 1)
        # A socket's own timeout would start anew with every byte.
        self._socket.setblocking(False)
        try:
            while self._received < wanted:
                try:
                    piece = self._source.read(min(wanted - self._received, PIECE_BYTES))
                except (BlockingIOError, ssl.SSLWantReadError):
                    self._source.failed = False  # It keeps what it had read, and can go on.
                    if not _is_readable(self._socket, deadline - time.monotonic()):
                        return False
                    continue
                except OSError:
                    piece = b""
                if not piece:
                    raise UnreadablePostError("the body is shorter than its Content-Length")
                self._received += self._file.write(piece)
        finally:
            self._socket.setblocking(True)
        self._file.seek(0)
        return True


def _is_readable(client: socket.socket, seconds: float) -> bool:
    poll = select.poll()
    poll.register(client, select.POLLIN)
    return seconds > 0 and bool(poll.poll(seconds * 1000))


def with_spooled_bodies(application: WSGIApplication) -> WSGIApplication:
    def serve(environ: WSGIEnvironment, start_response: Any) -> Iterable[bytes]:
        if "gunicorn.socket" not in environ:
            return application(environ, start_response)
        client, body = environ["gunicorn.socket"], Body(environ)
        environ["wsgi.input"] = body
        with memory_share():
            try:
                answer = _answer(application, environ, start_response)
            finally:
                body.close()
        if body.is_whole:
            return answer
        # Otherwise gunicorn would wait for the rest, or take it for the next request.
        start_response.__self__.force_close()
        return _then_hang_up(answer, client)

    return serve


def _answer(
    application: WSGIApplication, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    """A large answer gives up its memory and its database connection before the client reads it."""
    response = application(environ, start_response)
    if not isinstance(response, HttpResponse):
        return response
    try:
        if len(response.content) <= PIECE_BYTES:
            return [response.content]
        file = _spool()
        file.rollover()  # type: ignore[attr-defined]
        file.write(response.content)
        return _sent_from(file, environ["gunicorn.socket"])
    finally:
        response.close()


def _sent_from(file: IO[bytes], client: socket.socket) -> Iterator[bytes]:
    with file:
        file.seek(0)
        client.settimeout(settings.BODY_SECONDS)  # gunicorn resets it for the next request.
        while piece := file.read(PIECE_BYTES):
            yield piece


def _then_hang_up(answer: Iterable[bytes], client: socket.socket) -> Iterator[bytes]:
    try:
        yield b""  # Sends the headers, also of an answer that has no body.
        yield from answer
    finally:
        if hasattr(answer, "close"):
            answer.close()
        with suppress(OSError):
            # Many clients read no answer until they have sent everything.
            deadline = time.monotonic() + LINGER_SECONDS
            client.settimeout(SILENCE_SECONDS)
            while time.monotonic() < deadline and client.recv(PIECE_BYTES):
                pass
        with suppress(OSError):
            # gunicorn lingers too, but in the one thread that accepts connections.
            client.shutdown(socket.SHUT_RD)
