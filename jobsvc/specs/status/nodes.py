"""A cluster's nodes, reduced to what decides whether a pod could ever fit."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from jobsvc.specs.findings import Json
from jobsvc.specs.resources import Amounts, parse_amounts


@dataclass(frozen=True)
class NodeGroup:
    """Nodes that are alike. Stored as JSON, so a new field needs a default."""

    count: int
    allocatable: dict[str, str]
    # Those that keep pods out, as `key=value:effect`.
    taints: list[str]

    @property
    def room(self) -> Amounts:
        return parse_amounts(self.allocatable)

    def fits(self, requests: Amounts) -> bool:
        room = self.room
        return all(amount <= room.get(name, 0) for name, amount in requests.items())

    def untolerated(self, tolerations: list[Json]) -> list[str]:
        return [taint for taint in self.taints if not any(tolerates(each, taint) for each in tolerations)]


def group_nodes(nodes: Iterable[Json]) -> list[NodeGroup]:
    shapes = Counter(
        (tuple(sorted(node.get("status", {}).get("allocatable", {}).items())), _taints(node))
        for node in nodes
    )
    return [NodeGroup(count, dict(room), list(taints)) for (room, taints), count in sorted(shapes.items())]


def _taints(node: Json) -> tuple[str, ...]:
    return tuple(
        f"{taint['key']}={taint.get('value', '')}".rstrip("=") + f":{taint['effect']}"
        for taint in node.get("spec", {}).get("taints", ())
        if taint["effect"] != "PreferNoSchedule"
    )


def tolerates(toleration: Json, taint: str) -> bool:
    label, _, effect = taint.rpartition(":")
    key, _, value = label.partition("=")
    return (
        toleration.get("effect", "") in ("", effect)
        and toleration.get("key", "") in ("", key)
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == value)
    )
