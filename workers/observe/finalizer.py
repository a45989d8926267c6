"""Taking finalizers off pods. Ours keeps a pod in the cluster until its end is stored."""

from collections.abc import Iterable, Sequence

from jobsvc.cluster.client import ClusterClient
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import FINALIZER
from jobsvc.specs.target import POD


def release(
    client: ClusterClient, namespace: str, name: str, uid: str, finalizers: Sequence[str] = (FINALIZER,)
) -> Json | None:
    """One request, which leaves other finalizers alone. Returns the pod, or None if it had gone."""
    changes = {"metadata": {"$deleteFromPrimitiveList/finalizers": list(finalizers)}}
    return client.patch(POD, namespace, name, uid, changes, strategic=True)


def release_listed(client: ClusterClient, pods: Iterable[Json]) -> int:
    """For pods as a list gave them. Returns how many had our finalizer."""
    held = [pod["metadata"] for pod in pods if FINALIZER in pod["metadata"].get("finalizers", ())]
    for metadata in held:
        release(client, metadata["namespace"], metadata["name"], metadata["uid"])
    return len(held)


def has_gone(released: Json) -> bool:
    """The patch that takes the last finalizer off a deleted pod removes it, unless it may still run."""
    metadata = released["metadata"]
    is_kept = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds")
    return "deletionTimestamp" in metadata and not is_kept
