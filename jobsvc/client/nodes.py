"""Nodes that jobs have failed of, for platform admins."""

from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import quote

from jobsvc.client.models import Record
from jobsvc.client.transport import Transport


@dataclass(frozen=True)
class NodeFault(Record):
    at: datetime
    tenant: str
    job_id: str
    job_name: str
    attempt: int
    pod: str
    reason: str
    source: str
    detail: str
    doubt: str


@dataclass(frozen=True)
class Node(Record):
    name: str
    cluster: str
    status: str
    jobs: int
    tenants: int
    last_fault_at: datetime | None
    set_aside_at: datetime | None
    set_aside_by: str
    note: str
    # Only `Nodes.get` fills it.
    faults: list[NodeFault] = field(default_factory=list)


class Nodes:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, *, cluster: str | None = None, status: str | None = None) -> list[Node]:
        """The worst first. A status is `watched`, `suspect` or `set_aside`."""
        query = {name: value for name, value in {"cluster": cluster, "status": status}.items() if value}
        return [Node.from_json(each) for each in self._transport.call("GET", "nodes", query=query)["results"]]

    def get(self, cluster: str, name: str) -> Node:
        return Node.from_json(self._transport.call("GET", _path(cluster, name)))

    def set_aside(self, cluster: str, name: str, note: str = "") -> Node:
        """New attempts of all tenants avoid the node until it is cleared."""
        path = f"{_path(cluster, name)}/set-aside"
        return Node.from_json(self._transport.call("POST", path, json={"note": note}))

    def clear(self, cluster: str, name: str) -> None:
        """The node is used again, and the evidence against it is dropped."""
        self._transport.call("POST", f"{_path(cluster, name)}/clear")


def _path(cluster: str, name: str) -> str:
    return f"clusters/{quote(cluster, safe='')}/nodes/{quote(name, safe='')}"
