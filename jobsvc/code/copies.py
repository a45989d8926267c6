"""A snapshot's copy in a namespace: ConfigMaps that all its jobs there mount, made when the first starts."""

from contextlib import suppress
from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from jobsvc.cluster.errors import ConflictError
from jobsvc.code.models import Copy, Snapshot
from jobsvc.jobs.models import Attempt
from jobsvc.specs.code import CODE, CONFIG_MAP, PART_BYTES, part_name, part_object
from jobsvc.specs.supplies import SupplyLostError

# A sweep's launches would otherwise each read the whole copy from the cluster.
TRUSTED_FOR = timedelta(minutes=1)
LOST = "The store has lost the job's code. Resubmit it with --code."


def provide_code(attempt: Attempt) -> None:
    """Raises SupplyLostError if the code is gone for good."""
    if not (digest := CODE.read(attempt.plan.metadata)):
        return
    placement = attempt.placement
    if not (snapshot := Snapshot.objects.filter(tenant=placement.tenant_id, digest=digest).first()):
        raise SupplyLostError(LOST)
    copy, _ = Copy.objects.get_or_create(snapshot=snapshot, placement=placement)
    if copy.generation != placement.generation or copy.wanted_at < timezone.now() - TRUSTED_FOR:
        copy.snapshot, copy.placement = snapshot, placement
        make_parts(copy)
        Copy.objects.filter(pk=copy.pk).update(wanted_at=timezone.now(), generation=placement.generation)


def make_parts(copy: Copy) -> None:
    snapshot, namespace = copy.snapshot, copy.placement.namespace
    client = copy.placement.cluster.connect_as_worker()
    missing = [
        number
        for number in range(snapshot.parts)
        if not client.find(CONFIG_MAP, namespace, part_name(snapshot.digest, number))
    ]
    if not missing:
        return
    try:
        file = default_storage.open(snapshot.file)
    except FileNotFoundError:
        raise SupplyLostError(LOST) from None
    with file:
        for number in missing:
            file.seek(number * PART_BYTES)
            with suppress(ConflictError):  # Another job's launch was quicker.
                client.create(
                    CONFIG_MAP, part_object(snapshot.digest, number, file.read(PART_BYTES), namespace)
                )


def delete_parts(copy: Copy) -> None:
    client, namespace = copy.placement.cluster.connect_as_worker(), copy.placement.namespace
    for number in range(copy.snapshot.parts):
        name = part_name(copy.snapshot.digest, number)
        if found := client.find(CONFIG_MAP, namespace, name):
            client.delete(CONFIG_MAP, namespace, name, found["metadata"]["uid"])
