"""Small operations on JSON values."""

from collections.abc import Collection, Container
from typing import Any, TypeVar

import orjson

from jobsvc.specs.findings import FieldPath, Json

T = TypeVar("T")

_HOLDERS = (dict, list)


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
    return len(orjson.dumps(value))


def find_keys(
    value: Any, keys: Collection[str], path: FieldPath, *, passing_over: Container[str] = ()
) -> list[tuple[FieldPath, Any]]:
    """Whatever stands under one of the keys, at any depth."""
    # Mostly none of them is anywhere, which a look at the text tells far sooner than a walk.
    if not any(map(repr(value).__contains__, keys)):
        return []
    found = []

    def search(holder: Any, parts: tuple[str | int, ...]) -> None:
        for key, item in holder.items() if type(holder) is dict else enumerate(holder):
            if key in keys:
                found.append((FieldPath((*parts, key)), item))
            if type(item) in _HOLDERS and key not in passing_over:
                search(item, (*parts, key))

    search(value, path.parts)
    return found


def section(parent: Json, *keys: str) -> Json:
    """The mapping under these keys, which is made if it is missing."""
    for key in keys:
        parent = parent.setdefault(key, {})
    return parent
