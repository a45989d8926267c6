"""Recognising a submission that was sent before."""

import hashlib
import json
from collections.abc import Sequence

from jobsvc.jobs.models import IdempotencyKey, Job
from jobsvc.specs.objects import without_values
from jobsvc.specs.submissions import Submission
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import ConflictError, InvalidError, MismatchError

MAX_KEY_LENGTH = 255


def check_key(key: str) -> None:
    if len(key) > MAX_KEY_LENGTH or not key.isprintable():
        raise InvalidError.at(
            "Idempotency-Key", "invalid", f"Use at most {MAX_KEY_LENGTH} printable characters."
        )


def new_key(access: Access, key: str, submissions: Sequence[Submission]) -> IdempotencyKey:
    """Unsaved. The digest is of what was said, not of how it was spelt."""
    check_key(key)
    # The JSON of the whole list, a job at a time.
    digest = hashlib.sha256(b"[")
    for index, entry in enumerate(submissions):
        digest.update(b", " if index else b"")
        # A digest of a Secret's values would let a weak one be guessed.
        said = (entry.document, entry.config_maps, *entry.definitions, *map(without_values, entry.objects))
        digest.update(json.dumps(said, sort_keys=True).encode())
    digest.update(b"]")
    token = access.caller.service_token
    return IdempotencyKey(
        tenant=access.tenant,
        caller=f"token:{token.id}" if token else f"user:{access.caller.user.id}",
        key=key,
        digest=digest.hexdigest(),
    )


def jobs_made_with(key: IdempotencyKey) -> list[Job] | None:
    used = IdempotencyKey.objects.filter(tenant=key.tenant, caller=key.caller, key=key.key).first()
    if used is None:
        return None
    if used.digest != key.digest:
        raise MismatchError(
            "idempotency_key_reused", "This Idempotency-Key came with another body; use a new key."
        )
    jobs = key.tenant.jobs.filter(deleted_at=None).select_related("spec").in_bulk(used.job_ids)
    if len(jobs) < len(used.job_ids):
        raise ConflictError(
            "job_deleted", "The job that this Idempotency-Key made was deleted; use a new key."
        )
    return [jobs[job_id] for job_id in used.job_ids]
