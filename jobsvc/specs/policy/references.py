"""Finding things in a manifest by their keys, at whatever depth a kind keeps them."""

from collections.abc import Container, Iterator
from typing import Any

from jobsvc.specs.findings import FieldPath, Json

# These hold the user's own keys, which mean nothing to Kubernetes.
_FREE_TEXT = frozenset(
    {"labels", "annotations", "nodeSelector", "matchLabels", "options", "volumeAttributes"}
)
_SECRET_KEYS = frozenset(
    {"secret", "secretName", "secretRef", "secretKeyRef", "nodePublishSecretRef", "imagePullSecrets"}
)


def find_keys(value: Any, keys: Container[str], path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key in keys:
            yield path / key, item
        if isinstance(item, dict | list) and key not in _FREE_TEXT:
            yield from find_keys(item, keys, path / key)


def secret_names(spec: Json, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    """Every Secret that a pod names: in variables, volumes, projections, storage drivers and for pulls."""
    for at, found in find_keys(spec, _SECRET_KEYS, path):
        if isinstance(found, str):
            yield at, found
        elif isinstance(found, list):
            yield from ((at / index / "name", each.get("name", "")) for index, each in enumerate(found))
        elif "name" in found:
            yield at / "name", found["name"]
