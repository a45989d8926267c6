"""Where a job names claims, and whether all its pods can mount one."""

from collections.abc import Collection, Sequence

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.plan import Role
from jobsvc.specs.policy.references import VOLUME_CLAIM_KEYS, find_fields

ACCESS_MODE_CODE = "volume_access_mode"
_ONE_NODE, _ONE_POD = "ReadWriteOnce", "ReadWriteOncePod"


def claims_in(manifest: Json) -> list[tuple[FieldPath, str]]:
    found = find_fields(manifest["spec"], VOLUME_CLAIM_KEYS, SPEC)
    return [(at, name) for at, name in found if isinstance(name, str)]


def is_exclusive(modes: Collection[str]) -> bool:
    return bool(modes) and set(modes) <= {_ONE_NODE, _ONE_POD}


def sharing_problem(name: str, modes: Collection[str], roles: Sequence[Role]) -> str | None:
    """Of a claim with exclusive modes. One that is named outside every template is mounted by all pods."""
    naming = [role for role in roles if name in (each for _, each in claims_in(role.template))]
    if (pods := sum(role.most_replicas for role in naming or roles)) < 2:
        return None
    if _ONE_POD in modes:
        problem = f"is {_ONE_POD}, so only one of the {pods} pods that mount it can start"
    else:
        problem = f"is {_ONE_NODE}, so the {pods} pods that mount it start only if they share a node"
    return f"volume {name} {problem}; use a volume that is ReadWriteMany"
