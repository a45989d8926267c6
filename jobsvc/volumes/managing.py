"""What people do with volumes."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet

from jobsvc.cluster.errors import ClusterError, RefusedError
from jobsvc.jobs.admission.totals import jobs_on, total
from jobsvc.jobs.models import Job
from jobsvc.jobs.wake import wake
from jobsvc.specs.findings import Json
from jobsvc.specs.names import MAX_NAME
from jobsvc.specs.policy.terms import permits, refusal
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import show
from jobsvc.specs.resources import STORAGE
from jobsvc.specs.schemas import SUBDOMAIN_PATTERN
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from jobsvc.tenants.models import Placement, Role, Tenant
from jobsvc.volumes.claims import CLAIM
from jobsvc.volumes.helper import remove_helper
from jobsvc.volumes.models import Volume, held_by_volumes, shown
from jobsvc.volumes.syncing import record, refresh, try_to_make_claim
from jobsvc.volumes.users import users_of

# Anything less is a size whose unit was forgotten.
SMALLEST = 1024 * 1024
JOBS_NAMED = 3


def volumes_of(tenant: Tenant) -> QuerySet[Volume]:
    """As they were last seen."""
    return Volume.objects.filter(placement__tenant=tenant).select_related("placement__cluster")


def list_volumes(access: Access) -> dict[Volume, list[Job]]:
    """Each with the unfinished jobs that mount it."""
    for placement in access.tenant.all_placements:
        refresh(placement)
    return users_of(access.tenant, volumes_of(access.tenant))


def find_volume(access: Access, name: str, cluster: str = "", *, fresh: bool = True) -> Volume:
    """Without `fresh`, the cluster is asked only about a name that is new to us."""
    placements = [_placement(access.tenant, cluster)] if cluster else access.tenant.all_placements
    named = volumes_of(access.tenant).filter(placement__in=placements, name=name)
    if fresh or not named.exists():
        for placement in placements:
            refresh(placement)
    found = list(named)
    if not found:
        raise NotFoundError("volume_not_found", f"Tenant {access.tenant} has no volume named {name!r}.")
    if len(found) > 1:
        clusters = " or ".join(each.placement.cluster.name for each in found)
        raise InvalidError.at("cluster", "ambiguous", f"Several clusters have {name}; choose {clusters}.")
    return found[0]


def create_volume(
    access: Access, name: str, size: str, storage_class: str = "", access_mode: str = "", cluster: str = ""
) -> Volume:
    access.require(Role.SUBMITTER)
    placement = _placement(access.tenant, cluster)
    volume = _checked(access, placement, name, size, storage_class, [access_mode] if access_mode else [])
    refresh(placement)
    with transaction.atomic():
        _store(volume)
    try:
        try_to_make_claim(volume)
    except (InvalidError, RefusedError) as error:
        volume.delete()
        raise _as_refusal(error) from None
    _announce(access, volume)
    return volume


@transaction.atomic
def volume_from_claim(access: Access, claim: Json, *, dry_run: bool = False, beside: int = 0) -> Volume:
    """The volume that a PersistentVolumeClaim describes, or the one of its name. It calls no cluster.

    A dry run leaves room for `beside` bytes, which other new volumes will take.
    """
    access.require(Role.SUBMITTER)
    name, spec = claim["metadata"]["name"], claim.get("spec", {})
    if existing := volumes_of(access.tenant).filter(name=name).first():
        return existing
    size = str(spec.get("resources", {}).get("requests", {}).get(STORAGE, ""))
    storage_class, modes = spec.get("storageClassName") or "", spec.get("accessModes", [])
    volume = _checked(access, access.tenant.placement, name, size, storage_class, modes)
    if dry_run:
        _require_room(volume.placement, volume.size + beside)
    else:
        _store(volume)
        _announce(access, volume)
    return volume


def grow_volume(access: Access, name: str, size: str, cluster: str = "") -> Volume:
    volume = _own_volume(access, name, cluster)
    before, after, placement = volume.size, _bytes_in(size), volume.placement
    if after < before:
        raise InvalidError.at("size", "too_small", f"A volume cannot shrink; use more than {shown(before)}.")
    if after == before:
        return volume
    if not volume.uid:
        raise ConflictError("volume_not_ready", f"{name} is still being created; try again shortly.")
    row = Volume.objects.filter(pk=volume.pk)
    with transaction.atomic():
        if volume.made_by:
            _require_room(placement, after - before)
        row.update(size=after)
    changes = {"spec": {"resources": {"requests": {STORAGE: shown(after)}}}}
    try:
        if claim := placement.cluster.connect().patch(CLAIM, placement.namespace, name, volume.uid, changes):
            record(volume, claim)
    except ClusterError as error:
        row.update(size=before)
        raise _as_refusal(error) from None
    audit(access.caller, access.tenant, "volume.grow", name, before=shown(before), after=shown(after))
    return volume


def delete_volume(access: Access, name: str, cluster: str = "") -> None:
    volume = _own_volume(access, name, cluster)
    if jobs := users_of(access.tenant, [volume])[volume]:
        more = f" and {len(jobs) - JOBS_NAMED} more" if len(jobs) > JOBS_NAMED else ""
        names = ", ".join(job.name for job in jobs[:JOBS_NAMED]) + more
        raise ConflictError("volume_in_use", f"{name} is in use by {names}; wait for that, or cancel it.")
    if volume.uid:
        remove_helper(volume)
        volume.placement.cluster.connect().delete(CLAIM, volume.placement.namespace, name, volume.uid)
        Volume.objects.filter(pk=volume.pk).update(status="deleting")
        wake("volumes")
    else:
        volume.delete()
    audit(access.caller, access.tenant, "volume.delete", name, size=volume.shown_size)
    wake("admit", access.tenant.pk)


def may_change(access: Access, volume: Volume) -> bool:
    if not volume.made_by:
        return access.caller.is_platform_admin
    return access.has(Role.SUBMITTER if volume.made_by == access.caller.name else Role.ADMIN)


def _own_volume(access: Access, name: str, cluster: str) -> Volume:
    access.require(Role.SUBMITTER)
    volume = find_volume(access, name, cluster)
    if not may_change(access, volume):
        who = f"{volume.made_by} or a tenant admin" if volume.made_by else "a platform admin"
        raise ForbiddenError("not_owner", f"Only {who} can change or delete {name}.")
    return volume


def _placement(tenant: Tenant, cluster: str) -> Placement:
    placements = {each.cluster.name: each for each in tenant.all_placements}
    if cluster and cluster not in placements:
        raise InvalidError.at(
            "cluster", "unknown_cluster", f"Use {' or '.join(placements)}, not {show(cluster)}."
        )
    return placements.get(cluster, tenant.placement)


def _checked(
    access: Access, placement: Placement, name: str, size: str, storage_class: str, modes: Sequence[str]
) -> Volume:
    if len(name) > MAX_NAME or not re.fullmatch(SUBDOMAIN_PATTERN, name):
        rule = f"up to {MAX_NAME} lower-case letters, digits, '-' and '.', with a letter or digit at each end"
        raise InvalidError.at("name", "invalid_name", f"Use {rule}, not {show(name)}.")
    allowed = access.tenant.allowed_storage_classes
    if not permits(allowed, storage_class):
        what = f"The storage class {show(storage_class)}" if storage_class else "The default storage class"
        message = refusal(what, allowed, "use an existing volume") + "."
        raise InvalidError.at("storage_class", "storage_class_not_allowed", message)
    return Volume(
        placement=placement,
        name=name,
        size=_bytes_in(size),
        storage_class=storage_class,
        access_modes=list(modes),
        made_by=access.caller.name,
    )


def _bytes_in(size: str) -> int:
    try:
        amount = parse_quantity(size)
    except ValueError:
        amount = Decimal(0)
    if amount < SMALLEST:
        message = f"Use a size of at least 1Mi with its unit, such as 10Gi or 500G, not {show(size)}."
        raise InvalidError.at("size", "invalid", message)
    return math.ceil(amount)


def _store(volume: Volume) -> None:
    placement = _locked(volume.placement)
    if taken := placement.volumes.filter(name=volume.name).first():
        why = "is still being deleted" if taken.status == "deleting" else "exists"
        raise ConflictError("name_in_use", f"A volume named {volume.name} {why}; use another name.")
    _require_room(placement, volume.size)
    volume.save()


def _announce(access: Access, volume: Volume) -> None:
    audit(access.caller, access.tenant, "volume.create", volume.name, size=volume.shown_size)
    if not volume.uid:
        wake("volumes")


def _locked(placement: Placement) -> Placement:
    """Admission takes the same lock, so a job and a volume cannot both get the last of the quota."""
    return Placement.objects.select_for_update(no_key=True).get(pk=placement.pk)


def _require_room(placement: Placement, more: int) -> None:
    placement = _locked(placement)
    if (limit := placement.quota.get(STORAGE)) is None:
        return
    used = held_by_volumes(placement)[STORAGE] + total(jobs_on(placement)).get(STORAGE, 0)
    if more > (free := max(parse_quantity(limit) - used, Decimal(0))):
        message = (
            f"This needs {shown(more)} of the storage quota of {limit}, which has {shown(free)} left; "
            "ask for less, delete a volume, or ask a platform admin for more."
        )
        raise InvalidError.at("size", "exceeds_quota", message)


def _as_refusal(error: Exception) -> Exception:
    if isinstance(error, RefusedError):
        return ConflictError("refused_by_cluster", f"The cluster refused: {error}")
    return error
