"""A tenant's volumes, as `Client.volumes`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from jobsvc.client.errors import ConflictError, NotFoundError
from jobsvc.client.models import Record


@dataclass(frozen=True)
class VolumeUser(Record):
    id: str
    name: str
    state: str
    owner: str


@dataclass(frozen=True)
class Volume(Record):
    name: str
    size: str
    capacity: str
    status: str
    message: str
    storage_class: str
    access_modes: list[str]
    cluster: str
    # Blank for a claim that an admin made in the cluster.
    made_by: str
    created_at: datetime
    used_by: list[VolumeUser]
    used_by_count: int


def volume_path(name: str) -> str:
    # A name of dots alone would be taken for a step up in the address.
    if not name.strip("."):
        raise NotFoundError(404, "volume_not_found", f"There is no volume named {name!r}.")
    return f"volumes/{quote(name, safe='')}"


class Volumes:
    """`cluster` is needed only where a tenant has several."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def create(
        self, name: str, size: str, *, storage_class: str = "", access_mode: str = "", cluster: str = ""
    ) -> Volume:
        options = {"storage_class": storage_class, "access_mode": access_mode, "cluster": cluster}
        body = {"name": name, "size": size} | {key: value for key, value in options.items() if value}
        try:
            return Volume.from_json(self._call("POST", "volumes", json=body))
        except ConflictError as error:
            if not (error.after_lost_reply and error.code == "name_in_use"):
                raise
        return self.get(name, cluster=cluster)

    def list(self) -> list[Volume]:
        return [Volume.from_json(each) for each in self._call("GET", "volumes")["results"]]

    def get(self, name: str, *, cluster: str = "") -> Volume:
        return Volume.from_json(self._call("GET", volume_path(name), query={"cluster": cluster}))

    def grow(self, name: str, size: str, *, cluster: str = "") -> Volume:
        answer = self._call("PATCH", volume_path(name), json={"size": size}, query={"cluster": cluster})
        return Volume.from_json(answer)

    def delete(self, name: str, *, cluster: str = "") -> None:
        """With all its files."""
        try:
            self._call("DELETE", volume_path(name), query={"cluster": cluster})
        except NotFoundError as error:
            if not error.after_lost_reply:
                raise
