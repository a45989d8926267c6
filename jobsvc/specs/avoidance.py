"""Keeping an attempt's pods off some nodes, unless it could not run without them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from jobsvc.specs.findings import Json
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.resources import Amounts, parse_amounts, pod_requests
from jobsvc.specs.status.nodes import group_nodes, tolerates
from jobsvc.specs.status.placement import CONDITION_TAINTS
from jobsvc.specs.trees import section

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
GREATEST_WEIGHT = 100


@dataclass(frozen=True)
class Avoidance:
    """Names of nodes. Stored as JSON, so a new field needs a default."""

    # No pod may go there.
    barred: list[str] = field(default_factory=list)
    # A pod goes there only for want of any other.
    last_resort: list[str] = field(default_factory=list)

    def write(self, spec: Json) -> None:
        """Into a pod's spec, on top of its own rules."""
        if spec.get("nodeName"):
            return  # No scheduler sees it, and its node would turn it away.
        if self.barred:
            selector = section(spec, "affinity", "nodeAffinity", REQUIRED)
            # Any one term is enough for a node, so each must leave these out.
            selector["nodeSelectorTerms"] = [
                term | {"matchFields": [*term.get("matchFields", ()), *map(_other_than, self.barred)]}
                for term in selector.get("nodeSelectorTerms") or [{}]
            ]
        if self.last_resort:
            section(spec, "affinity", "nodeAffinity").setdefault(PREFERRED, []).extend(
                {"weight": GREATEST_WEIGHT, "preference": {"matchFields": [_other_than(name)]}}
                for name in self.last_resort
            )


def _other_than(name: str) -> Json:
    """By name, as the label `kubernetes.io/hostname` may differ from it. A field takes only one value."""
    return {"key": "metadata.name", "operator": "NotIn", "values": [name]}


@dataclass(frozen=True)
class Node:
    name: str
    labels: dict[str, str]
    taints: list[str]
    allocatable: Amounts
    # With the devices that are unhealthy.
    capacity: Amounts

    @classmethod
    def read(cls, node: Json) -> "Node":
        (group,), metadata = group_nodes([node]), node["metadata"]
        capacity = parse_amounts(node.get("status", {}).get("capacity", {}))
        return cls(metadata["name"], metadata.get("labels", {}), group.taints, group.room, capacity)


def choose_avoidance(
    plan: Plan, nodes: Sequence[Node], faulty: Collection[str], set_aside: Collection[str], *, patient: bool
) -> Avoidance:
    """Bars as many as the job can spare. Unless `patient`, it has waited long enough to avoid `faulty`."""
    both = {*faulty, *set_aside}
    choices = [both, set(set_aside), set(faulty)] if patient else [set(set_aside)]
    barred = next((names for names in choices if names and _can_spare(plan, nodes, names)), set())
    return Avoidance(sorted(barred), sorted(both - barred))


def _can_spare(plan: Plan, nodes: Sequence[Node], names: Collection[str]) -> bool:
    """Nodes count as empty, since a busy one comes free. Those that make no difference can be spared."""
    in_service = [node for node in nodes if node.name not in names and not _conditions(node)]
    # Such a node may be out of service for now, and yet be the job's only hope.
    avoided = [node for node in nodes if node.name in names]
    without = _pods_placed(plan, [(node, node.allocatable) for node in in_service])
    if without == plan.replicas:
        return True
    rooms = [(node, node.allocatable) for node in in_service] + [(node, node.capacity) for node in avoided]
    with_them = _pods_placed(plan, rooms)
    return with_them <= without or 0 < without <= with_them < plan.replicas


def _conditions(node: Node) -> list[str]:
    return [taint for taint in node.taints if taint.startswith(CONDITION_TAINTS)]


def _pods_placed(plan: Plan, rooms: Iterable[tuple[Node, Amounts]]) -> int:
    free, placed = [(node, dict(room)) for node, room in rooms], 0
    # Roles that need devices go first, so that the others do not take their nodes' CPUs.
    for role in sorted(plan.roles, key=lambda role: -len(_requests(role))):
        requests, left = _requests(role), role.replicas
        for node, room in free:
            if left and _may_use(role.template["spec"], requests, node):
                count = min([left, *(int(room.get(name, 0) // amount) for name, amount in requests.items())])
                room.update({name: room.get(name, 0) - count * amount for name, amount in requests.items()})
                left -= count
        placed += role.replicas - left
    return placed


def _requests(role: Role) -> Amounts:
    return {name: amount for name, amount in pod_requests(role.template["spec"]).items() if amount}


def _may_use(spec: Json, requests: Amounts, node: Node) -> bool:
    # Admission lets a pod that asks for a device tolerate the taint of that name.
    tolerations = [*spec.get("tolerations", ()), *({"key": name, "operator": "Exists"} for name in requests)]
    reserved = set(node.taints) - set(_conditions(node))
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms")
    return (
        spec.get("nodeSelector", {}).items() <= node.labels.items()
        and all(any(tolerates(each, taint) for each in tolerations) for taint in reserved)
        and any(_matches(term, node) for term in terms or [{}])
    )


def _matches(term: Json, node: Node) -> bool:
    rules = [(rule, node.labels.get(rule["key"])) for rule in term.get("matchExpressions", ())]
    rules += [(rule, node.name) for rule in term.get("matchFields", ())]
    return all(_holds(rule["operator"], value, rule.get("values", [])) for rule, value in rules)


def _holds(operator: str, value: str | None, values: list[str]) -> bool:
    if operator in ("Gt", "Lt"):
        try:
            excess = int(value or "") - int(values[0])
        except (ValueError, IndexError):
            return False
        return excess > 0 if operator == "Gt" else excess < 0
    is_found = value in values if operator in ("In", "NotIn") else value is not None
    return is_found == (operator in ("In", "Exists"))
