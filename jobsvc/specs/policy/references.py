"""Finding things in a manifest by their keys, at whatever depth a kind keeps them."""

from collections.abc import Collection, Iterator
from typing import Any

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.trees import find_keys

# These hold the user's own keys, which mean nothing to Kubernetes.
_FREE_TEXT = frozenset(
    {"labels", "annotations", "nodeSelector", "matchLabels", "options", "volumeAttributes"}
)
# A pod's, and a Volcano Job's own.
VOLUME_CLAIM_KEYS = ("claimName", "volumeClaimName")
SECRET_KEYS = frozenset(
    {"secret", "secretName", "secretRef", "secretKeyRef", "nodePublishSecretRef", "imagePullSecrets"}
)


def find_fields(value: Any, keys: Collection[str], path: FieldPath) -> list[tuple[FieldPath, Any]]:
    return find_keys(value, keys, path, passing_over=_FREE_TEXT)


def secret_names(spec: Json, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    """Every Secret that a pod names: in variables, volumes, projections, storage drivers and for pulls."""
    for at, found in find_fields(spec, SECRET_KEYS, path):
        if isinstance(found, str):
            yield at, found
        elif isinstance(found, list):
            yield from ((at / index / "name", each.get("name", "")) for index, each in enumerate(found))
        elif "name" in found:
            yield at / "name", found["name"]
