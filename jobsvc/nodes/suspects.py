"""What platform admins see of nodes that jobs fail on, and what they do about them."""

import re
from enum import StrEnum
from typing import Any

from django.db import transaction
from django.db.models import Case, Count, Max, Q, QuerySet, Value, When
from django.utils import timezone

from jobsvc.nodes.models import Node, NodeFault
from jobsvc.tenants.access import Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import InvalidError, NotFoundError
from jobsvc.tenants.models import Cluster

# One job's failure may be the job's own.
JOBS_OF_A_SUSPECT = 2
FAULTS_SHOWN = 100
# An API server refuses every pod whose affinity has any other kind of name.
_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
NODE_NAME = re.compile(rf"(?=.{{1,253}}\Z){_LABEL}(\.{_LABEL})*")


class Status(StrEnum):
    SET_ASIDE = "set_aside"
    SUSPECT = "suspect"
    # There is evidence, but too little.
    WATCHED = "watched"


def known_nodes(caller: Caller) -> QuerySet[Any]:
    """Each with its `status`, and with how many `jobs` and `tenants` have evidence that counts."""
    caller.require_platform_admin()
    counts = Q(faults__doubt="")
    counted = Node.objects.select_related("cluster").annotate(
        jobs=Count("faults__job_id", distinct=True, filter=counts),
        tenants=Count("faults__tenant", distinct=True, filter=counts),
        last_fault_at=Max("faults__at"),
    )
    status = Case(
        When(set_aside_at__isnull=False, then=Value(Status.SET_ASIDE.value)),
        When(jobs__gte=JOBS_OF_A_SUSPECT, then=Value(Status.SUSPECT.value)),
        default=Value(Status.WATCHED.value),
    )
    return counted.annotate(status=status).order_by("-jobs", "cluster__name", "name")


def find_node(caller: Caller, cluster: str, name: str) -> Node:
    nodes: QuerySet[Node] = known_nodes(caller)
    node = nodes.filter(cluster=_cluster(cluster), name=name).first() if NODE_NAME.fullmatch(name) else None
    if node is None:
        message = f"No job has lately failed of a node {name!r} in cluster {cluster}, and none is set aside."
        raise NotFoundError("node_not_found", message)
    return node


def evidence_against(node: Node) -> list[NodeFault]:
    """The latest first."""
    return list(node.faults.select_related("tenant").order_by("-at", "-id")[:FAULTS_SHOWN])


@transaction.atomic
def set_aside(caller: Caller, cluster: str, name: str, note: str = "") -> Node:
    """New attempts of all tenants avoid the node. Pods that run there go on."""
    caller.require_platform_admin()
    if not NODE_NAME.fullmatch(name):
        raise InvalidError.at("name", "invalid", "Give the node's name as `kubectl get nodes` shows it.")
    locked = _cluster(cluster, lock=True)
    fields = {"set_aside_at": timezone.now(), "set_aside_by": caller.name, "note": note}
    Node.objects.update_or_create(cluster=locked, name=name, defaults=fields)
    _publish(locked)
    audit(caller, None, "node.set_aside", name, cluster=cluster, note=note)
    return find_node(caller, cluster, name)


@transaction.atomic
def clear(caller: Caller, cluster: str, name: str) -> None:
    """The node is used again, and the evidence against it is dropped."""
    caller.require_platform_admin()
    locked, node = _cluster(cluster, lock=True), find_node(caller, cluster, name)
    Node.objects.select_for_update().filter(pk=node.pk).exists()  # A fault may be on its way in.
    audit(caller, None, "node.clear", name, cluster=cluster, faults=node.faults.count())
    node.delete()
    _publish(locked)


def _cluster(name: str, *, lock: bool = False) -> Cluster:
    clusters = Cluster.objects.select_for_update(no_key=True) if lock else Cluster.objects.all()
    if cluster := clusters.filter(name=name).first():
        return cluster
    raise NotFoundError("cluster_not_found", f"There is no cluster named {name}.")


def _publish(cluster: Cluster) -> None:
    names = Node.objects.filter(cluster=cluster).exclude(set_aside_at=None).values_list("name", flat=True)
    cluster.set_aside_nodes = sorted(names)
    cluster.save(update_fields=["set_aside_nodes"])
