"""The memory that the requests of one web process share.

A request reserves memory as it learns what it needs. One request at a time may go beyond the budget, as far
as the limits on a file allow. That one never waits, so requests that grow cannot block each other for good.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

from jobsvc.database import release_connection
from jobsvc.garbage import give_back_memory
from jobsvc.tenants.errors import LimitError
from jobsvc.tenants.slots import Slots

MIB = 1024 * 1024
BUDGET_BYTES = 64 * MIB
# What a request may use without asking. The number of threads bounds the sum.
FREE_BYTES = MIB // 2
# Less than this is not worth a search for garbage.
COLLECTED_BYTES = 8 * MIB
# Shorter than the Python client's timeout, and than most proxies'.
WAIT_SECONDS = 20

Part = Literal["text", "copies", "jobs", "objects"]
# Bytes of memory for each byte of a body, of what its aliases and ConfigMaps add to it, and of a dry run's
# objects; and for each job.
COSTS: dict[Part, int] = {"text": 40, "copies": 40, "objects": 3, "jobs": 32 * 1024}


@dataclass(eq=False)
class Share:
    """One request's."""

    amounts: dict[Part, int] = field(default_factory=dict)
    tenant: str | None = None

    @property
    def size(self) -> int:
        return sum(COSTS[part] * amount for part, amount in self.amounts.items())


class Budget:
    def __init__(self, size: int = BUDGET_BYTES, wait_seconds: float = WAIT_SECONDS) -> None:
        self._size, self._wait_seconds = size, wait_seconds
        self._changed = threading.Condition()
        self._held: dict[Share, int] = {}
        self._beyond: Share | None = None
        self._last_beyond: str | None = None
        self.waiting: list[Share] = []
        self._slots = Slots("server_busy", "The service is busy with other large requests")

    def grant(self, share: Share) -> None:
        """Waits for room, or raises LimitError. A share with no tenant does not wait."""
        with self._changed:
            if self._take(share):
                return
            if share.tenant is None:
                raise self._slots.refusal()
            with self._slots.taken_by(share.tenant):
                self.waiting.append(share)
                try:
                    if not self._changed.wait_for(lambda: self._take(share), self._wait_seconds):
                        raise self._slots.refusal()
                finally:
                    self.waiting.remove(share)
                    self._changed.notify_all()

    def release(self, share: Share) -> None:
        with self._changed:
            self._held.pop(share, None)
            if self._beyond is share:
                self._beyond = None
            self._changed.notify_all()

    def _take(self, share: Share) -> bool:
        if self._beyond is share:
            return True
        if sum(self._held.values()) - self._held.get(share, 0) + share.size <= self._size:
            self._held[share] = share.size
            return True
        # Tenants take turns, so that one with many large requests cannot keep the others out.
        first = min(self.waiting, key=lambda each: each.tenant == self._last_beyond, default=share)
        if self._beyond or first is not share:
            return False
        self.release(share)
        self._beyond, self._last_beyond = share, share.tenant
        return True


_budget = Budget()
_share: ContextVar[Share] = ContextVar("share")


@contextmanager
def memory_share() -> Iterator[None]:
    """Surrounds a request. By its end, nothing may refer to the request or its response any more."""
    token = _share.set(share := Share())
    try:
        yield
    finally:
        _share.reset(token)
        if share.size > COLLECTED_BYTES:
            give_back_memory()
        if share.size > FREE_BYTES:
            _budget.release(share)


def is_large_request() -> bool:
    share = _share.get(None)
    return share is not None and share.size > FREE_BYTES


def reserve(tenant: str | None, part: Part, amount: int) -> None:
    """Call it before the request in hand grows to this amount in all. It may wait, or raise LimitError."""
    share = _share.get(None)
    if share is None or amount <= (before := share.amounts.get(part, 0)):
        return
    share.tenant, share.amounts[part] = tenant, amount
    if share.size > FREE_BYTES:
        release_connection()
        try:
            _budget.grant(share)
        except LimitError:
            share.amounts[part] = before
            raise
