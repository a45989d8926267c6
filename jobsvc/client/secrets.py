"""`client.secrets`: values that jobs can read and nobody can read back."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx

from jobsvc.client.errors import NotFoundError
from jobsvc.client.models import Json, Record
from jobsvc.specs.logins import registry_login


@dataclass(frozen=True)
class Secret(Record):
    name: str
    keys: list[str]
    shared: bool
    owner: str
    updated_at: datetime


class Secrets:
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def set(
        self, name: str, data: Mapping[str, str | bytes], *, shared: bool | None = None, replace: bool = False
    ) -> Secret:
        """Its other keys stay, and so does whether it is shared, unless you `replace` it."""
        binary = {key: b64encode(value).decode() for key, value in data.items() if isinstance(value, bytes)}
        body: Json = {"data": {key: data[key] for key in data if key not in binary}, "binary_data": binary}
        if shared is not None:
            body["shared"] = shared
        return Secret.from_json(self._call("PUT" if replace else "PATCH", _path(name), json=body))

    def set_registry(
        self, name: str, server: str, username: str, password: str, *, shared: bool | None = None
    ) -> Secret:
        """A private registry's login, for a job's `image_pull_secrets`."""
        return self.set(name, registry_login(server, username, password), shared=shared)

    def delete(self, name: str, *, shared: bool = False) -> None:
        """Your own, or else the shared one. With `shared`, that one in any case."""
        if not shared:
            # Said outright, so that a try which is sent twice does not take the shared one as well.
            shared = all(each.shared for each in self.list() if each.name == name)
        try:
            self._call("DELETE", _path(name), query={"shared": shared})
        except NotFoundError as error:
            if not error.after_lost_reply:
                raise

    def list(self) -> list[Secret]:
        """Your own and the shared ones."""
        found: list[Secret] = []
        query: Json = {"limit": 1000}
        while True:
            page = self._call("GET", "secrets", query=query)
            found += map(Secret.from_json, page["results"])
            if not page["next"]:
                return found
            query["cursor"] = httpx.URL(page["next"]).params["cursor"]


def _path(name: str) -> str:
    # Dots too, or `..` would lead to another route.
    return "secrets/" + quote(name, safe="").replace(".", "%2E")
