"""Warnings about the volumes that submitted jobs mount."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from jobsvc.jobs.models import JobSpec
from jobsvc.jobs.review import Review
from jobsvc.specs.findings import FieldPath, Finding
from jobsvc.specs.volume_claims import ACCESS_MODE_CODE, claims_in, is_exclusive, sharing_problem
from jobsvc.tenants.access import Access
from jobsvc.volumes.brought import review_claims
from jobsvc.volumes.managing import volumes_of
from jobsvc.volumes.models import Volume
from jobsvc.volumes.syncing import refresh


def warn_about_volumes(
    access: Access, reviews: Sequence[Review], resuming: bool = False, **signal: object
) -> None:
    specs = [review.job.spec for review in reviews if review.job]
    mounting = [(spec, claims) for spec in specs if (claims := claims_in(spec.manifest))]
    if resuming or not mounting:
        return
    volumes, answers = _by_name(access), []
    # Only a name that is new to us is worth a call to the cluster.
    if any(name not in volumes for _, claims in mounting for _, name in claims):
        answers = [refresh(placement) for placement in access.tenant.all_placements]
        volumes = _by_name(access)
    volumes |= review_claims(access, reviews)
    for spec, claims in mounting:
        # A claim in the job's file was judged as it is written, but its volume may exist with other modes.
        spec.warnings = [each for each in spec.warnings if each["code"] != ACCESS_MODE_CODE]
        spec.warnings += [each.as_json() for each in _warnings(spec, claims, volumes, all(answers))]


def _by_name(access: Access) -> dict[str, Volume]:
    return {volume.name: volume for volume in volumes_of(access.tenant).exclude(status="deleting")}


def _warnings(
    spec: JobSpec, claims: list[tuple[FieldPath, str]], volumes: Mapping[str, Volume], is_complete: bool
) -> Iterator[Finding]:
    plan = cache(spec.plan)
    for name, at in {name: at for at, name in reversed(claims)}.items():
        if name not in volumes:
            if is_complete:
                remedy = f"make it with `jobsvc volume create {name} --size 10Gi`"
                yield Finding(
                    at, "volume_not_found", f"there is no volume {name}, so no pod can start; {remedy}"
                )
            continue
        modes = volumes[name].access_modes
        if is_exclusive(modes) and (problem := sharing_problem(name, modes, plan().roles)):
            yield Finding(at, ACCESS_MODE_CODE, problem)
