"""Small operations on JSON values."""

import json
from typing import Any, TypeVar

from jobsvc.specs.findings import Json

T = TypeVar("T")


def clone(value: T) -> T:
    """A deep copy, several times quicker than `copy.deepcopy`."""
    copy: Any = value
    if isinstance(value, dict):
        copy = {key: item if isinstance(item, str) else clone(item) for key, item in value.items()}
    elif isinstance(value, list):
        copy = [clone(item) for item in value]
    return copy  # type: ignore[no-any-return]


def json_size(value: object) -> int:
    """In bytes."""
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def section(parent: Json, *keys: str) -> Json:
    """The mapping under these keys, which is made if it is missing."""
    for key in keys:
        parent = parent.setdefault(key, {})
    return parent
