"""Warnings about the volumes that submitted jobs mount."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from jobsvc.jobs.models import JobSpec
from jobsvc.jobs.review import Review
from jobsvc.specs.findings import FieldPath, Finding
from jobsvc.tenants.access import Access
from jobsvc.volumes.brought import review_claims
from jobsvc.volumes.claims import claims_in
from jobsvc.volumes.managing import volumes_of
from jobsvc.volumes.models import AccessMode, Volume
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
        spec.warnings += [each.as_json() for each in _warnings(spec, claims, volumes, all(answers))]


def _by_name(access: Access) -> dict[str, Volume]:
    return {volume.name: volume for volume in volumes_of(access.tenant).exclude(status="deleting")}


def _warnings(
    spec: JobSpec, claims: list[tuple[FieldPath, str]], volumes: Mapping[str, Volume], is_complete: bool
) -> Iterator[Finding]:
    pods: Counter[str] | None = None
    for name, at in {name: at for at, name in reversed(claims)}.items():
        if name not in volumes:
            if is_complete:
                remedy = f"make it with `jobsvc volume create {name} --size 10Gi`"
                yield Finding(
                    at, "volume_not_found", f"there is no volume {name}, so no pod can start; {remedy}"
                )
            continue
        modes = set(volumes[name].access_modes)
        if modes and modes <= {AccessMode.ONE_NODE, AccessMode.ONE_POD}:
            pods = pods or _pods_mounting(spec, claims)
            if pods[name] > 1:
                yield Finding(at, "volume_access_mode", _too_many(name, modes, pods[name]))


def _pods_mounting(spec: JobSpec, claims: list[tuple[FieldPath, str]]) -> Counter[str]:
    """A claim that is named outside every role's template is mounted by all pods."""
    roles, pods = spec.plan().roles, Counter[str]()
    for name in {name for _, name in claims}:
        naming = [role for role in roles if name in (each for _, each in claims_in(role.template))]
        pods[name] = sum(role.most_replicas for role in naming or roles)
    return pods


def _too_many(name: str, modes: set[str], pods: int) -> str:
    if AccessMode.ONE_POD in modes:
        problem = f"is {AccessMode.ONE_POD}, so only one of the {pods} pods that mount it can start"
    else:
        problem = (
            f"is {AccessMode.ONE_NODE}, so the {pods} pods that mount it start only if they share a node"
        )
    return f"volume {name} {problem}; use a volume that is {AccessMode.MANY_NODES}"
