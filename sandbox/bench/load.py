"""The HTTP client that loads both the service and the API server. It shares their cores, so it is bare."""

import http.client
import json
import ssl
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from sandbox import SandboxError

T = TypeVar("T")

CONNECTIONS = 8
TIMEOUT_SECONDS = 300
# Servers close a connection that has been idle for a little longer.
IDLE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 0.5


class Endpoint:
    """Each thread keeps a connection of its own."""

    def __init__(self, url: str, headers: dict[str, str], certificate: Path | None = None) -> None:
        self.address, self.headers = urlsplit(url).netloc, headers | {"Content-Type": "application/json"}
        self.tls = ssl.create_default_context(cafile=certificate) if certificate else None
        self._own = threading.local()

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        connection = self._connection()
        connection.request(method, path, body, self.headers)
        response = connection.getresponse()
        answer = response.read()
        self._own.used_at = time.monotonic()
        if response.status >= 300:
            raise SandboxError(f"{method} {path}: {response.status} {answer[:500]!r}")
        return answer

    def get(self, path: str) -> Any:
        return json.loads(self.send("GET", path))

    def post(self, path: str, body: object) -> Any:
        return json.loads(self.send("POST", path, encoded(body)))

    def _connection(self) -> http.client.HTTPConnection:
        if time.monotonic() - getattr(self._own, "used_at", 0) > IDLE_SECONDS:
            self._own.connection = (
                http.client.HTTPSConnection(self.address, timeout=TIMEOUT_SECONDS, context=self.tls)
                if self.tls
                else http.client.HTTPConnection(self.address, timeout=TIMEOUT_SECONDS)
            )
        connection: http.client.HTTPConnection = self._own.connection
        return connection


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def encoded(body: object) -> bytes:
    return json.dumps(body).encode()


def in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        list(threads.map(work, items))


def seconds_for(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def until(condition: Callable[[], object], what: str, pause: float = 0.02) -> None:
    """Looks at a steady, short interval, since the wait is part of what is timed."""
    give_up_at = time.monotonic() + 4 * TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > give_up_at:
            raise SandboxError(f"Gave up waiting for {what}")
        time.sleep(pause)


def until_counted(count: Callable[[], int], goal: int, what: str) -> None:
    """As `until`, but looks seldom while the goal is far, since counting takes CPU from what is timed."""
    looks = [(time.monotonic(), 0)]

    def is_reached() -> bool:
        looks.append((time.monotonic(), count()))
        (before, earlier), (now, found) = looks[-2:]
        if earlier < found < goal:
            seconds_left = (goal - found) * (now - before) / (found - earlier)
            time.sleep(min(seconds_left / 4, LONGEST_PAUSE_SECONDS))
        return found == goal

    until(is_reached, f"{goal} {what}")
