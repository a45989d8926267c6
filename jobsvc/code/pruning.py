"""Removing the copies that no job needs any more, and the snapshots that nothing names."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import IntegrityError
from django.db.models import Exists, OuterRef, ProtectedError
from django.dispatch import Signal
from django.utils import timezone

from jobsvc.cluster.errors import ClusterError
from jobsvc.code.copies import delete_parts, make_parts
from jobsvc.code.models import Copy, Snapshot, Use
from jobsvc.code.snapshots import NOTED_EVERY, note_use
from jobsvc.jobs.states import UNFINISHED
from jobsvc.specs.supplies import SupplyLostError

logger = logging.getLogger(__name__)

# Long enough for a quick resubmit. Copies take room in etcd, which has little.
COPY_KEPT_FOR = timedelta(minutes=10)
BATCH = 20

# With `snapshot`, before it is pruned. What will yet make jobs of it, as a schedule does, answers True.
snapshot_unused = Signal()


def prune_copies() -> None:
    needing = Use.objects.filter(job__state__in=UNFINISHED)
    idle = Copy.objects.filter(
        ~Exists(needing.filter(snapshot=OuterRef("snapshot"))),
        wanted_at__lt=timezone.now() - COPY_KEPT_FOR,
        placement__cluster__unreachable_since=None,
    )
    for copy in idle.select_related("snapshot", "placement__cluster").order_by("wanted_at")[:BATCH]:
        # One that cannot be deleted goes to the back of the line.
        Copy.objects.filter(pk=copy.pk).update(generation=0, wanted_at=timezone.now())
        try:
            delete_parts(copy)
            if needing.filter(snapshot=copy.snapshot).exists():
                make_parts(copy)  # A job came meanwhile, and its launch may have counted on these.
            else:
                Copy.objects.filter(pk=copy.pk, generation=0).delete()
        except (ClusterError, SupplyLostError) as error:
            logger.warning("The copy of the code %s cannot be pruned yet: %s", copy, error)


def prune_snapshots() -> None:
    if not settings.KEEP_CODE_DAYS:
        return
    before = timezone.now() - timedelta(days=settings.KEEP_CODE_DAYS) - NOTED_EVERY
    unused = Snapshot.objects.filter(used_at__lt=before, uses=None, copies=None)
    for snapshot in unused[:BATCH]:
        if any(is_wanted for _, is_wanted in snapshot_unused.send(Snapshot, snapshot=snapshot)):
            note_use([snapshot])
            continue
        try:
            is_deleted, _ = unused.filter(pk=snapshot.pk).delete()
        except (ProtectedError, IntegrityError):  # A job came meanwhile.
            continue
        if is_deleted:
            default_storage.delete(snapshot.file)
