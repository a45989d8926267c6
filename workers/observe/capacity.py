"""The part of the poll that adds up what a cluster's nodes have."""

from datetime import timedelta

from django.utils import timezone

from jobsvc.cluster.errors import BusyError
from jobsvc.specs.findings import Json
from jobsvc.specs.resources import add_up, format_resources, parse_amounts
from jobsvc.specs.status.verdict import true_conditions
from jobsvc.tenants.models import Cluster
from workers.observe.events import NODE
from workers.observe.listing import listed

INTERVAL = timedelta(seconds=30)
# Until it has a node. A list of none costs nothing.
FIRST_INTERVAL = timedelta(seconds=2)


def count_nodes(cluster: Cluster) -> dict[str, object]:
    """Returns what to note in the cluster's row."""
    now, interval = timezone.now(), INTERVAL if cluster.node_capacity else FIRST_INTERVAL
    if cluster.nodes_counted_at and now - cluster.nodes_counted_at < interval:
        return {}
    try:
        whole = add_up(*(parse_amounts(_allocatable(node)) for node in listed(cluster, NODE)))
    except BusyError:
        return {}
    whole = {name: amount for name, amount in whole.items() if name != "pods"}
    return {"node_capacity": format_resources(whole), "nodes_counted_at": now}


def _allocatable(node: Json) -> Json:
    takes_pods = "Ready" in true_conditions(node) and not node.get("spec", {}).get("unschedulable")
    return dict(node["status"].get("allocatable", {})) if takes_pods else {}
