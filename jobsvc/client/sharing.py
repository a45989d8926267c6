"""What is free on a tenant's clusters."""

from dataclasses import dataclass
from datetime import datetime

from jobsvc.client.models import Record


@dataclass(frozen=True)
class Capacity(Record):
    """One of a tenant's clusters. `capacity`, `free` and `lent` count all tenants."""

    cluster: str
    paused_at: datetime | None
    pause_message: str
    unreachable_since: datetime | None
    capacity: dict[str, str]
    free: dict[str, str]
    lent: dict[str, str]
    quota: dict[str, str | int]
    borrow_up_to: dict[str, str | int]
    in_use: dict[str, str]
    borrowed: dict[str, str]
