"""How many of a web process's threads may wait for one thing, for each owner and in all."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from jobsvc.tenants.errors import LimitError

EACH_OWNER, ALL_OWNERS = 8, 32
RETRY_SECONDS = 5


class Slots:
    def __init__(self, code: str, message: str, *, each: int = EACH_OWNER, in_all: int = ALL_OWNERS) -> None:
        self._code, self._message, self._each, self._in_all = code, message, each, in_all
        self._lock = threading.Lock()
        self._owners: list[str] = []

    def refusal(self) -> LimitError:
        return LimitError(self._code, f"{self._message}; try again in {RETRY_SECONDS} s.", RETRY_SECONDS)

    def has_room(self, owner: str) -> bool:
        return len(self._owners) < self._in_all and self._owners.count(owner) < self._each

    @contextmanager
    def taken_by(self, owner: str) -> Iterator[None]:
        with self._lock:
            if not self.has_room(owner):
                raise self.refusal()
            self._owners.append(owner)
        try:
            yield
        finally:
            with self._lock:
                self._owners.remove(owner)
