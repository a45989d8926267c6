"""Storing snapshots of code, and giving them back."""

import hashlib
import io
import logging
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse
from django.utils import timezone

from jobsvc.code.models import Snapshot
from jobsvc.database import release_connection
from jobsvc.specs.archives import ArchiveError, examine
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import (
    ConflictError,
    GoneError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from jobsvc.tenants.models import Role

logger = logging.getLogger(__name__)

# Of one tenant, that no job uses.
MAX_UNUSED = 1000
NOTED_EVERY = timedelta(hours=1)


def snapshots_of(access: Access) -> QuerySet[Snapshot]:
    return access.tenant.snapshots.all()


def find_snapshot(access: Access, digest: str) -> Snapshot:
    if snapshot := snapshots_of(access).filter(digest=digest).first():
        return snapshot
    raise NotFoundError("code_not_found", f"{access.tenant.name} has no snapshot of code with this id.")


def store_snapshot(access: Access, archive: bytes) -> Snapshot:
    """The same bytes are the same snapshot. Sending them again mends one whose file was lost."""
    access.require(Role.SUBMITTER)
    release_connection()
    files, digest = _count_files(archive), hashlib.sha256(archive).hexdigest()
    snapshots = snapshots_of(access)
    snapshots.filter(digest=digest).update(used_at=timezone.now())
    known = snapshots.filter(digest=digest).first()
    if known and is_stored(known):
        return known
    if not known and snapshots.filter(uses=None).count() >= MAX_UNUSED:
        message = f"No job uses {MAX_UNUSED} of this tenant's snapshots; wait until they have been pruned."
        raise ConflictError("too_many_snapshots", message)
    with _store_answering():
        name = f"code/{access.tenant.id}/{digest}-{uuid.uuid4().hex[:8]}.tar.gz"
        file = default_storage.save(name, ContentFile(archive))
    new = {"file": file, "size": len(archive), "files": files, "uploaded_by": access.caller.name}
    with transaction.atomic():
        snapshot, is_new = snapshots.get_or_create(tenant=access.tenant, digest=digest, defaults=new)
        if is_new:
            audit(access.caller, access.tenant, "code.upload", digest, size=len(archive), files=files)
        elif known:
            snapshot.file = file
            snapshot.save(update_fields=["file"])
    if snapshot.file != file:  # The same upload came twice at once.
        default_storage.delete(file)
    return snapshot


def is_stored(snapshot: Snapshot) -> bool:
    """It may not be, after the database alone was restored."""
    with _store_answering():
        try:
            return default_storage.size(snapshot.file) == snapshot.size
        except FileNotFoundError:
            return False


def download(snapshot: Snapshot) -> FileResponse:
    if not is_stored(snapshot):
        raise GoneError("code_lost", "The store has lost this snapshot's file; send the folder again.")
    with _store_answering():
        file = default_storage.open(snapshot.file)
    name = f"code-{snapshot.digest[:12]}.tar.gz"
    return FileResponse(file, as_attachment=True, filename=name, content_type="application/gzip")


def note_use(snapshots: Iterable[Snapshot]) -> None:
    """Puts off their pruning."""
    now = timezone.now()
    if stale := [each.pk for each in snapshots if each.used_at < now - NOTED_EVERY]:
        Snapshot.objects.filter(pk__in=stale).update(used_at=now)


def _count_files(archive: bytes) -> int:
    try:
        contents = examine(io.BytesIO(archive))
        if len(archive) > settings.CODE_MAX_BYTES:
            raise contents.over_the_limit(settings.CODE_MAX_BYTES)
    except ArchiveError as error:
        message = str(error).encode(errors="replace").decode()
        if error.code == "too_large":
            raise TooLargeError(error.code, message) from None
        raise InvalidError([Finding(ROOT, error.code, message)]) from None
    return len(contents.sizes)


@contextmanager
def _store_answering() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A folder's errors and S3's share no narrower class.
        logger.warning("The store of logs and code failed: %s", error)
        raise UnavailableError("store_unavailable", "The store of code failed; try again shortly.") from None
