"""Giving a tenant a share of a cluster, and changing it, which only platform admins do."""

from collections.abc import Mapping

from django.db import IntegrityError, transaction
from django.db.models import ProtectedError

from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.clusters import find_cluster
from jobsvc.tenants.errors import ConflictError, InvalidError, NotFoundError
from jobsvc.tenants.models import Placement
from jobsvc.tenants.namespaces import mark_outdated
from jobsvc.tenants.quota import clean_borrowing, clean_quota
from jobsvc.tenants.validation import problems_with

Limits = Mapping[str, object]


def find_placement(access: Access, cluster: str) -> Placement:
    for placement in access.tenant.all_placements:
        if placement.cluster.name == cluster:
            return placement
    raise NotFoundError("placement_not_found", f"{access.tenant} has no share of a cluster {cluster!r}.")


@transaction.atomic
def set_placement(
    access: Access,
    cluster: str,
    *,
    quota: Limits | None = None,
    borrow_up_to: Limits | None = None,
    namespace: str = "",
) -> Placement:
    """Adds it if it is new. A limit that is left out stays, and running jobs are left alone."""
    access.caller.require_platform_admin()
    tenant, found = access.tenant, find_cluster(access.caller, cluster)
    placement = tenant.placements.select_for_update(no_key=True).filter(cluster=found).first()
    if placement is None:
        placement = _add(access, Placement(tenant=tenant, cluster=found, namespace=namespace))
    elif namespace not in ("", placement.namespace):
        message = f"This tenant's namespace there is {placement.namespace}, and stays so; leave this out."
        raise InvalidError.at("namespace", "in_use", message)
    if quota is not None:
        before, placement.quota = placement.quota, clean_quota(quota)
        audit(
            access.caller,
            tenant,
            "tenant.quota",
            tenant.name,
            cluster=cluster,
            before=before,
            quota=placement.quota,
        )
    if borrow_up_to is not None:
        before, most = placement.borrow_up_to, clean_borrowing(borrow_up_to, placement.quota)
        placement.borrow_up_to = most
        audit(
            access.caller, tenant, "tenant.borrowing", tenant.name, cluster=cluster, before=before, up_to=most
        )
    placement.save(update_fields=["quota", "borrow_up_to"])
    vars(tenant).pop("all_placements", None)
    return find_placement(access, cluster)


def _add(access: Access, placement: Placement) -> Placement:
    if errors := problems_with(placement):
        raise InvalidError(errors)
    try:
        with transaction.atomic():
            placement.save()
    except IntegrityError:
        message = f"The namespace {placement.namespace!r} on {placement.cluster} is taken."
        raise ConflictError("namespace_taken", message) from None
    if not placement.owns_namespace:
        # The other tenants' NetworkPolicies must learn this namespace's name.
        mark_outdated(placement.cluster.placements.exclude(pk=placement.pk))
    detail = {"cluster": placement.cluster.name, "namespace": placement.namespace}
    audit(access.caller, access.tenant, "tenant.place", access.tenant.name, **detail)
    return placement


@transaction.atomic
def remove_placement(access: Access, cluster: str) -> None:
    """Takes back one that was given by mistake. Its namespace stays in the cluster."""
    access.caller.require_platform_admin()
    placement, remedy = find_placement(access, cluster), "give it a quota of no jobs instead"
    if placement == access.tenant.placement:
        raise ConflictError("first_placement", f"A tenant keeps its first cluster; {remedy}.")
    in_use = ConflictError(
        "placement_in_use", f"{access.tenant} has jobs or volumes for {cluster}; {remedy}."
    )
    if access.tenant.jobs.filter(placements__contains=[placement.pk], finished_at=None).exists():
        raise in_use
    try:
        placement.delete()
    except ProtectedError:
        raise in_use from None
    audit(access.caller, access.tenant, "tenant.unplace", access.tenant.name, cluster=cluster)
