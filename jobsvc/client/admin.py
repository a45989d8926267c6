"""The calls that only platform admins may make."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import quote

from jobsvc.client.client import PAGE_SIZE, Client
from jobsvc.client.errors import JobsvcError
from jobsvc.client.models import Json, Record
from jobsvc.client.nodes import Nodes


@dataclass(frozen=True)
class Cluster(Record):
    name: str
    gang_scheduler: str
    unreachable_since: str | None
    last_error: str
    example_image: str


@dataclass(frozen=True)
class Tenant(Record):
    name: str
    cluster: str
    namespace: str


@dataclass(frozen=True)
class ClusterObject(Record):
    kind: str
    name: str
    job: str
    phase: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


@dataclass(frozen=True)
class Inventory(Record):
    """What a tenant's namespace holds. It is complete only if there are no `errors`."""

    objects: list[ClusterObject]
    errors: list[str]


class AdminClient(Client):
    def request(self, method: str, *path: str, body: Json | None = None, **query: object) -> Any:
        """Any route of docs/api.md, given by its parts: `request("POST", "clusters", name, "pause")`."""
        return self._transport.call(method, _joined(path), json=body, query=query)

    def every(self, *path: str, most: int | None = None, **query: object) -> list[Json]:
        """The rows of a list, from all its pages."""
        rows = self._transport.pages(_joined(path), query | {"limit": min(most or PAGE_SIZE, PAGE_SIZE)})
        return list(islice(rows, most))

    def apply(self, settings: str, *, dry_run: bool = False) -> list[Json]:
        """Takes a tenant's settings as YAML or JSON, and returns what changes."""
        answer = self._transport.call("POST", "apply", content=settings.encode(), query={"dry_run": dry_run})
        return list(answer["results"])

    @property
    def nodes(self) -> Nodes:
        return Nodes(self._transport)

    def cluster(self, name: str) -> Cluster:
        clusters = {each["name"]: each for each in self._transport.call("GET", "clusters")["results"]}
        if name not in clusters:
            raise JobsvcError(
                f"There is no cluster named {name!r}; there is {', '.join(clusters) or 'none'}."
            )
        return Cluster.from_json(clusters[name])

    def tenants(self) -> list[Tenant]:
        return [Tenant.from_json(each) for each in self._transport.call("GET", "tenants")["results"]]

    def create_tenant(self, name: str, cluster: str) -> Tenant:
        body = {"name": name, "cluster": cluster}
        return Tenant.from_json(self._transport.call("POST", "tenants", json=body))

    def change_policy(self, tenant: str, **changes: object) -> None:
        self._transport.call("PATCH", f"tenants/{tenant}/policy", json=changes)

    def inventory(self, names: Iterable[str] = ()) -> Inventory:
        """Secrets and ConfigMaps are found only by their `names`."""
        return Inventory.from_json(self._call("GET", "objects", query={"names": ",".join(names)}))


def _joined(path: tuple[str, ...]) -> str:
    if unusable := {"", ".", ".."}.intersection(path):
        raise JobsvcError(f"{min(unusable)!r} is not a name.")
    return "/".join(quote(part, safe="") for part in path)
