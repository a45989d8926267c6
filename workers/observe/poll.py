"""The poll: one list per cluster and resource. It alone is enough to keep every job right."""

import logging
import time
from datetime import timedelta

from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from jobsvc.cluster.errors import BusyError, ClusterError, ExpiredError, MissingError, RefusedError
from jobsvc.jobs.models import ClusterObject
from jobsvc.specs.identity import INSTALLATION_LABEL
from jobsvc.specs.kinds import job_resources
from jobsvc.specs.target import POD, SERVICE, Resource
from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.models import Cluster, Installation
from jobsvc.tenants.namespaces import prepare_namespace
from workers.locks import one_of
from workers.observe.events import inquire
from workers.observe.store import record_gone, record_seen, version_of

logger = logging.getLogger(__name__)

DISCOVERY_INTERVAL = timedelta(seconds=10)
LONGEST_BACKOFF = timedelta(seconds=30)
# A large or busy cluster is polled less often: the rest after a poll is this many times as long as it took.
REST = 9


def our_selector() -> str:
    return f"{INSTALLATION_LABEL}={Installation.current_id()}"


def tracked_resources(cluster: Cluster) -> list[Resource]:
    """Pods come last, so that they are never older than the status of the owner that they explain."""
    return [*(resource for resource in job_resources() if resource.key in cluster.served), SERVICE, POD]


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
            rest = min(timedelta(seconds=REST * (time.monotonic() - began)), LONGEST_BACKOFF)
            Cluster.objects.filter(pk=cluster_id).update(
                unreachable_since=None, retry_at=Now() + rest, **findings
            )


def mark_unreachable(cluster: Cluster, error: ClusterError) -> None:
    """Workers leave the cluster's jobs alone until a poll gets through again."""
    logger.warning("Cluster %s is unreachable: %s", cluster.name, error)
    now = timezone.now()
    backoff = min((now - (cluster.unreachable_since or now)) / 4, LONGEST_BACKOFF)
    if isinstance(error, BusyError):
        backoff = max(backoff, timedelta(seconds=error.retry_after))
    Cluster.objects.filter(pk=cluster.pk).update(
        unreachable_since=Coalesce("unreachable_since", Now()), retry_at=now + backoff, last_error=str(error)
    )


def _poll(cluster: Cluster) -> dict[str, object]:
    """Returns what to note in the cluster's row."""
    if not cluster.discovered_at or timezone.now() - cluster.discovered_at > DISCOVERY_INTERVAL:
        discover_kinds(cluster)
    for tenant in cluster.tenants.filter(namespace_ready=False):
        try:
            prepare_namespace(tenant)
        except (RefusedError, MissingError, BusyError) as error:  # A job of that tenant will say so too.
            logger.warning("The namespace of tenant %s is not ready: %s", tenant.name, error)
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
    inquire(cluster)
    return {"last_error": failure} | ({} if failure else {"polled_at": Now(), "unknown_objects": unknown})


def _compare(cluster: Cluster, resource: Resource, selector: str) -> int:
    """Returns how many objects carry our label but belong to no job that we know."""
    # Read before the list begins: only what existed by then can be judged gone by its absence.
    present = ClusterObject.objects.filter(cluster=cluster, resource=resource.key, gone_at=None)
    missing = dict(present.order_by().values_list("uid", "version"))
    unknown = 0
    try:
        for page in cluster.connect().pages(resource, labels=selector):
            changed = [obj for obj in page if missing.pop(obj["metadata"]["uid"], -1) < version_of(obj)]
            unknown += len(record_seen(cluster, resource, changed))
    except MissingError:
        pass  # The kind is not served any more, so none of its objects exists.
    if missing:
        record_gone(cluster, missing)
    return unknown
