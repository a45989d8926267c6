"""`client.notifications`: where you are told about your own jobs, sweeps and schedules."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from jobsvc.client.errors import NotFoundError
from jobsvc.client.models import Json, Record


@dataclass(frozen=True)
class Notification(Record):
    id: str
    channel: str
    target: str
    events: list[str]
    created_at: datetime
    # What its POSTs are signed with. Only `add` gives it.
    secret: str = ""


@dataclass(frozen=True)
class Delivery(Record):
    id: str
    status: str
    payload: Json
    tries: list[Json]
    created_at: datetime
    next_try_at: datetime | None


class Notifications:
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def add(self, channel: str, target: str = "", events: Iterable[str] = ()) -> Notification:
        """`channel` is email, slack or webhook. A target that you have already gets these events."""
        body = {"channel": channel, "events": [*events]} | ({"target": target} if target else {})
        return Notification.from_json(self._call("POST", "notifications", json=body))

    def list(self) -> Sequence[Notification]:
        return [Notification.from_json(each) for each in self._call("GET", "notifications")["results"]]

    def test(self, notification: Notification | str) -> Delivery:
        return Delivery.from_json(self._call("POST", f"{_path(notification)}/test"))

    def deliveries(self, notification: Notification | str) -> Sequence[Delivery]:
        """The newest fifty."""
        answer = self._call("GET", f"{_path(notification)}/deliveries")
        return [Delivery.from_json(each) for each in answer["results"]]

    def delete(self, notification: Notification | str) -> None:
        try:
            self._call("DELETE", _path(notification))
        except NotFoundError as error:
            if not error.after_lost_reply:
                raise


def _path(notification: Notification | str) -> str:
    id_ = notification.id if isinstance(notification, Notification) else notification
    return f"notifications/{quote(id_, safe='').replace('.', '%2E')}"
