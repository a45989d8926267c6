"""The claims in a job's file, which become volumes."""

from collections.abc import Sequence

from jobsvc.jobs.review import Review
from jobsvc.specs.findings import FieldPath, Finding, Json
from jobsvc.specs.objects import name_of
from jobsvc.specs.objects.checking import Brought
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.resources import STORAGE
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import InvalidError
from jobsvc.volumes.managing import volume_from_claim
from jobsvc.volumes.models import Volume

# Where a claim has what a request for a volume calls so.
_FIELDS = {
    "name": ("metadata", "name"),
    "size": ("spec", "resources", "requests", STORAGE),
    "storage_class": ("spec", "storageClassName"),
}


def review_claims(access: Access, reviews: Sequence[Review]) -> dict[str, Volume]:
    """Returns the volumes that are yet to be made, unsaved and by name."""
    new: dict[str, Volume] = {}
    for review in (review for review in reviews if review.job):
        for path, claim in review.checked.brought.claims.items():
            if name_of(claim) in new:
                continue
            try:
                beside = sum(volume.size for volume in new.values())
                volume = volume_from_claim(access, claim, dry_run=True, beside=beside)
            except InvalidError as refusal:
                review.errors += (
                    _in_claim(path, str(each.path), each.code, each.message) for each in refusal.errors
                )
                continue
            if volume.pk:
                _compare(review, path, claim, volume)
            else:
                new[volume.name] = volume
    return new


def _compare(review: Review, path: FieldPath, claim: Json, volume: Volume) -> None:
    if volume.status == "deleting":
        message = "names a volume that is still being deleted; wait for that, or use another name"
        review.errors.append(_in_claim(path, "name", "name_in_use", message))
    elif review.job and parse_quantity(claim["spec"]["resources"]["requests"][STORAGE]) > volume.size:
        message = f"has no effect, as the volume {volume.name} exists with {volume.shown_size}; grow that one"
        warning = _in_claim(path, "size", "volume_exists", message)
        review.checked.warnings.append(warning)
        review.job.spec.warnings.append(warning.as_json())


def _in_claim(path: FieldPath, field: str, code: str, message: str) -> Finding:
    return Finding(FieldPath(path.parts + _FIELDS.get(field, ())), code, message)


def make_brought_volumes(access: Access, brought: Sequence[Brought], **signal: object) -> None:
    for claim in {name_of(claim): claim for each in brought for claim in each.claims.values()}.values():
        volume_from_claim(access, claim)
