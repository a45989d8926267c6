"""Listing, adding, changing and checking clusters, which only platform admins do."""

from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import ProtectedError, QuerySet

from jobsvc.cluster.errors import ClusterError
from jobsvc.specs.kinds import job_resources
from jobsvc.specs.target import POD, SERVICE
from jobsvc.tenants.access import Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.errors import ConflictError, InvalidError, NotFoundError
from jobsvc.tenants.models import Cluster
from jobsvc.tenants.namespaces import mark_outdated
from jobsvc.tenants.quota import clean_quota
from jobsvc.tenants.validation import problems_with


def all_clusters(caller: Caller) -> QuerySet[Cluster]:
    caller.require_platform_admin()
    return Cluster.objects.all()


def find_cluster(caller: Caller, name: str) -> Cluster:
    if cluster := all_clusters(caller).filter(name=name).first():
        return cluster
    known = ", ".join(Cluster.objects.values_list("name", flat=True)) or "none"
    raise NotFoundError("cluster_not_found", f"There is no cluster named {name!r}; there is {known}.")


def save_cluster(caller: Caller, cluster: Cluster, changes: Mapping[str, Any]) -> None:
    """Adds one that is new. Writes only the changes, because the poll keeps other fields of the row."""
    caller.require_platform_admin()
    is_new = cluster.pk is None
    if "capacity" in changes:
        changes = {**changes, "capacity": clean_quota(changes["capacity"] or {}, "capacity")}
    for name, value in changes.items():
        setattr(cluster, name, value)
    if errors := problems_with(cluster):
        raise InvalidError(errors)
    try:
        with transaction.atomic():
            if changes.get("is_default"):
                Cluster.objects.filter(is_default=True).update(is_default=False)
            cluster.save(update_fields=None if is_new else changes)
            if "allow_metadata" in changes:
                mark_outdated(cluster.placements.all())
            if changes:
                audit(caller, None, f"cluster.{'create' if is_new else 'change'}", cluster.name, **changes)
    except IntegrityError:
        raise ConflictError("cluster_exists", f"Another cluster has the name {cluster.name!r}.") from None


@transaction.atomic
def delete_cluster(caller: Caller, cluster: Cluster) -> None:
    caller.require_platform_admin()
    try:
        cluster.delete()
    except ProtectedError:
        raise ConflictError("cluster_in_use", "A cluster that has tenants cannot be deleted.") from None
    audit(caller, None, "cluster.delete", cluster.name)


def check_cluster(caller: Caller, cluster: Cluster) -> str:
    """Makes the requests that the poll depends on, and says what it found. Call it outside a transaction."""
    caller.require_platform_admin()
    try:
        client = cluster.connect()
        version = client.version()
        discover_kinds(cluster)
        for resource in (POD, SERVICE, *(kind for kind in job_resources() if kind.key in cluster.served)):
            client.current_version(resource)
    except ClusterError as error:
        raise ConflictError("check_failed", f"Cluster {cluster} failed the check: {error}") from None
    return f"Cluster {cluster} answers: Kubernetes {version}, with {', '.join(cluster.served)}."
