"""The poll: one list per cluster and resource. It alone is enough to keep every job right."""

import logging
import time
from datetime import timedelta

from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.cluster.errors import (
    BusyError,
    ClusterError,
    ConflictError,
    ExpiredError,
    MissingError,
    RefusedError,
)
from jobsvc.jobs.models import ClusterObject
from jobsvc.locks import one_of
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import INSTALLATION_LABEL
from jobsvc.specs.kinds import job_resources
from jobsvc.specs.target import POD, SERVICE, Resource
from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.models import Cluster, Installation
from jobsvc.tenants.namespaces import due_for_preparing, prepare_namespace
from workers.observe.capacity import count_nodes
from workers.observe.events import look_up_causes
from workers.observe.finalizer import release_listed
from workers.observe.health import due_for_poll, mark_polled, mark_unreachable
from workers.observe.store import record_gone, record_seen, version_of

logger = logging.getLogger(__name__)

DISCOVERY_INTERVAL = timedelta(seconds=10)


def our_selector() -> str:
    return f"{INSTALLATION_LABEL}={Installation.current_id()}"


def tracked_resources(cluster: Cluster) -> list[Resource]:
    """Pods come last, so that they are never older than the status of the owner that they explain."""
    return [*(resource for resource in job_resources() if resource.key in cluster.served), SERVICE, POD]


def poll_if_due(cluster_id: int) -> None:
    """Whoever asks for a poll, the cluster gets its rest, and the pause that it has asked for."""
    if due_for_poll().filter(pk=cluster_id).exists():
        poll_cluster(cluster_id)


def poll_cluster(cluster_id: int) -> None:
    with one_of(1, f"poll {cluster_id}") as is_ours:
        if not is_ours:
            return
        cluster, began = Cluster.objects.get(pk=cluster_id), time.monotonic()
        try:
            findings = _poll(cluster)
        except ExpiredError:
            return  # The cluster is fine; the next poll starts the list afresh.
        except ClusterError as error:
            mark_unreachable(cluster, error)
        else:
            mark_polled(cluster, timedelta(seconds=time.monotonic() - began), **findings)


def _poll(cluster: Cluster) -> dict[str, object]:
    """Returns what to note in the cluster's row."""
    if not cluster.discovered_at or timezone.now() - cluster.discovered_at > DISCOVERY_INTERVAL:
        discover_kinds(cluster)
    for placement in due_for_preparing(cluster):
        try:
            prepare_namespace(placement)
        except (RefusedError, MissingError, BusyError) as error:  # A job of that tenant will say so too.
            logger.warning("The namespace %s is not ready: %s", placement, error)
    selector, tracked = our_selector(), tracked_resources(cluster)
    # A kind that was uninstalled may have taken objects of ours with it.
    known = ClusterObject.objects.filter(cluster=cluster, gone_at=None)
    others = [
        kind for kind in job_resources() if kind not in tracked and known.filter(resource=kind.key).exists()
    ]
    unknown, failure = 0, ""
    for resource in [*others, *tracked]:
        try:
            unknown += _compare(cluster, resource, selector)
        except (RefusedError, BusyError) as error:
            if resource in (SERVICE, POD):
                raise
            # An operator's broken webhook or a missing permission holds up only the jobs of that kind.
            failure = f"{resource.key} cannot be listed: {error}"
            logger.warning("In cluster %s, %s", cluster.name, failure)
    look_up_causes(cluster)
    findings = {"last_error": failure} | count_nodes(cluster)
    return findings | ({} if failure else {"polled_at": Now(), "unknown_objects": unknown})


def _compare(cluster: Cluster, resource: Resource, selector: str) -> int:
    """Returns how many objects carry our label but belong to no job that we know."""
    # Read before the list begins: only what existed by then can be judged gone by its absence.
    present = ClusterObject.objects.filter(cluster=cluster, resource=resource.key, gone_at=None)
    missing = dict(present.order_by().values_list("uid", "version"))
    unknown = 0
    try:
        for page in cluster.connect().pages(resource, labels=selector):
            changed = [obj for obj in page if missing.pop(obj["metadata"]["uid"], -1) < version_of(obj)]
            orphans = record_seen(cluster, resource, changed)
            unknown += len(orphans)
            if resource == POD:
                _release_deleted(cluster, orphans)
    except MissingError:
        pass  # The kind is not served any more, so none of its objects exists.
    if missing:
        record_gone(cluster, missing)
    return unknown


def _release_deleted(cluster: Cluster, orphans: list[Json]) -> None:
    """No job will. One that nobody has deleted may yet be adopted, as after a restore."""
    try:
        release_listed(cluster.connect(), (pod for pod in orphans if "deletionTimestamp" in pod["metadata"]))
    except (RefusedError, BusyError, ConflictError) as error:
        logger.warning("In cluster %s, a pod of no known job cannot be released: %s", cluster.name, error)
