"""Keeping volumes' rows and their claims in step. Call these outside a transaction."""

from contextlib import suppress

from jobsvc.cluster import errors
from jobsvc.database import release_connection
from jobsvc.specs.findings import Json
from jobsvc.specs.report import show
from jobsvc.tenants.errors import InvalidError
from jobsvc.tenants.models import Placement
from jobsvc.tenants.namespaces import prepare_namespace
from jobsvc.volumes.claims import (
    CLAIM,
    STORAGE_CLASS,
    belongs_to_a_job,
    choose_class,
    claim_for,
    fields_of,
    usual_access_mode,
)
from jobsvc.volumes.models import Volume


def refresh(placement: Placement) -> bool:
    """Records the claims that the namespace has now. False if the cluster cannot say."""
    if placement.cluster.unreachable_since or not placement.was_ever_ready:
        return False
    # Read before the list is, so that a claim which is made meanwhile is not taken to be gone.
    known = {volume.name: volume for volume in placement.volumes.all()}
    release_connection()
    try:
        pages = list(placement.cluster.connect().pages(CLAIM, placement.namespace))
    except errors.ClusterError:
        return False
    claims = {each["metadata"]["name"]: each for page in pages for each in page if not belongs_to_a_job(each)}
    if gone := [volume.pk for name, volume in known.items() if volume.uid and name not in claims]:
        Volume.objects.filter(pk__in=gone).delete()
    for name, claim in claims.items():
        fields = fields_of(claim)
        if (volume := known.get(name)) is None:
            defaults = fields | {"created_at": claim["metadata"]["creationTimestamp"]}
            Volume.objects.get_or_create(placement=placement, name=name, defaults=defaults)
        elif not fields.items() <= vars(volume).items():
            Volume.objects.filter(pk=volume.pk, size=volume.size).update(**fields)
    return True


def make_claim(volume: Volume) -> None:
    """Does nothing while the namespace is not ready. Safe to repeat."""
    placement = volume.placement
    client = placement.cluster.connect()
    _settle_class(volume, [each for page in client.pages(STORAGE_CLASS) for each in page])
    if not (placement.is_ready or prepare_namespace(placement)):
        return
    try:
        claim = client.create(CLAIM, claim_for(volume))
    except errors.ConflictError:
        if found := client.find(CLAIM, placement.namespace, volume.name):
            record(volume, found)
        return
    if not record(volume, claim):  # It was deleted meanwhile.
        client.delete(CLAIM, placement.namespace, volume.name, volume.uid)


def try_to_make_claim(volume: Volume) -> None:
    """Raises only refusals. After any other failure a worker tries again."""
    if not volume.placement.cluster.unreachable_since:
        with suppress(errors.UnreachableError, errors.BusyError, errors.MissingError):
            make_claim(volume)


def record(volume: Volume, claim: Json) -> bool:
    fields = fields_of(claim)
    vars(volume).update(fields)
    return bool(Volume.objects.filter(pk=volume.pk).update(**fields))


def _settle_class(volume: Volume, classes: list[Json]) -> None:
    chosen = choose_class(volume.storage_class, classes)
    if chosen is None:
        wanted = (
            f"storage class {show(volume.storage_class)}" if volume.storage_class else "default storage class"
        )
        names = ", ".join(each["metadata"]["name"] for each in classes)
        remedy = f"use one of {names}" if names else "ask a platform admin for one"
        message = f"Cluster {volume.placement.cluster} has no {wanted}; {remedy}."
        raise InvalidError.at("storage_class", "unknown_storage_class", message)
    volume.storage_class = chosen["metadata"]["name"]
    volume.access_modes = volume.access_modes or [usual_access_mode(chosen)]
