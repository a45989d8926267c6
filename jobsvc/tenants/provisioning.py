"""Making tenants and setting their limits, which only platform admins do."""

from collections.abc import Mapping

from django.db import IntegrityError, transaction

from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.models import Cluster, Placement, Tenant
from jobsvc.tenants.namespaces import mark_outdated
from jobsvc.tenants.placements import set_placement
from jobsvc.tenants.quota import clean_borrowing, clean_quota
from jobsvc.tenants.validation import problems_with


def create_tenant(
    caller: Caller,
    *,
    name: str,
    quota: Mapping[str, object] | None = None,
    borrow_up_to: Mapping[str, object] | None = None,
    cluster: str = "",
    namespace: str = "",
) -> Tenant:
    caller.require_platform_admin()
    tenant = Tenant(name=name)
    placement = Placement(
        tenant=tenant, cluster=_find_cluster(cluster), namespace=namespace, quota=clean_quota(quota or {})
    )
    placement.borrow_up_to = clean_borrowing(borrow_up_to or {}, placement.quota)
    if errors := problems_with(tenant) + problems_with(placement, exclude=["tenant"]):
        raise InvalidError(errors)
    try:
        with transaction.atomic():
            tenant.save()
            placement.save()
            if not placement.owns_namespace:
                # The other tenants' NetworkPolicies must learn this namespace's name.
                mark_outdated(placement.cluster.placements.exclude(pk=placement.pk))
            audit(caller, tenant, "tenant.create", name, quota=placement.quota, namespace=placement.namespace)
    except IntegrityError:
        message = f"Another tenant has the name {name!r} or the namespace {placement.namespace!r}."
        raise ConflictError("tenant_exists", message) from None
    return tenant


@transaction.atomic
def correct_namespace(access: Access, namespace: str) -> None:
    """Only for one that has never been ready, so that nothing of the tenant's is left behind there."""
    access.caller.require_platform_admin()
    tenant, stored = access.tenant, access.tenant.placement
    if namespace == stored.namespace:
        return
    wanted = Placement(tenant=tenant, cluster=stored.cluster, namespace=namespace)
    if errors := problems_with(wanted):
        raise InvalidError(errors)
    unused = tenant.placements.filter(pk=stored.pk, observed_generation=0)
    try:
        with transaction.atomic():
            if not unused.update(
                namespace=wanted.namespace, owns_namespace=wanted.owns_namespace, last_error=""
            ):
                raise InvalidError.at(
                    "namespace", "in_use", "A namespace that has been set up cannot be changed."
                )
    except IntegrityError:
        raise InvalidError.at("namespace", "taken", "Another tenant has this namespace.") from None
    mark_outdated(stored.cluster.placements.all())
    audit(
        access.caller,
        tenant,
        "tenant.namespace",
        tenant.name,
        before=stored.namespace,
        namespace=wanted.namespace,
    )
    stored.refresh_from_db()


def set_quota(access: Access, quota: Mapping[str, object]) -> None:
    """That of the tenant's first placement."""
    set_placement(access, access.tenant.placement.cluster.name, quota=quota)


def _find_cluster(name: str) -> Cluster:
    cluster = Cluster.objects.filter(**{"name": name} if name else {"is_default": True}).first()
    if cluster is None:
        known = (
            ", ".join(Cluster.objects.values_list("name", flat=True)) or "none yet; run `manage.py bootstrap`"
        )
        raise InvalidError.at("cluster", "unknown", f"Name one of the clusters: {known}.")
    return cluster
