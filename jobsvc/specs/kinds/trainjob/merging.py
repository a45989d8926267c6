"""Kubernetes' strategic merge, for the fields that a TrainJob may set, noting where each value came from."""

from typing import Any

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.trees import clone

# An entry of these lists changes the one with the same name, which must exist.
_CHANGED = ("replicatedJobs", "containers", "initContainers")
# An entry of these replaces the one with the same key, or is added. `envFrom` grows; any other is replaced.
_KEYS = {
    "env": "name",
    "imagePullSecrets": "name",
    "schedulingGates": "name",
    "volumeMounts": "mountPath",
    "volumes": "name",
}


def merge(into: Json, path: FieldPath, patch: Json, origin: FieldPath, report: Report) -> None:
    """`path` is that of `into` in the JobSet, and `origin` that of `patch` in the TrainJob."""
    for key, value in patch.items():
        put(into, path / key, value, origin / key, report)


def put(parent: Json, path: FieldPath, value: Any, origin: FieldPath, report: Report) -> None:
    """Merges `value` into the field of `parent` that `path` ends in."""
    key = str(path.parts[-1])
    if isinstance(value, list) and key in _CHANGED:
        _change_entries(parent.get(key, []), path, value, origin, report)
    elif isinstance(value, list) and key in _KEYS:
        for position, index in enumerate(set_entries(parent, key, clone(value))):
            report.trace(path / index, origin / position)
    elif key == "envFrom":
        sources = parent.setdefault(key, [])
        for position, source in enumerate(value):
            report.trace(path / len(sources), origin / position)
            sources.append(clone(source))
    elif isinstance(value, dict) and key in parent:
        merge(parent[key], path, value, origin, report)
    else:
        parent[key] = clone(value)
        report.trace(path, origin)


def set_entries(parent: Json, field: str, added: list[Json]) -> list[int]:
    """Returns their indexes."""
    existing, key = parent.setdefault(field, []), _KEYS[field]
    indexes = {entry.get(key): index for index, entry in enumerate(existing)}
    for entry in added:
        index = indexes.setdefault(entry.get(key), len(existing))
        existing[index : index + 1] = [entry]
    return [indexes[entry.get(key)] for entry in added]


def _change_entries(
    existing: list[Json], path: FieldPath, changes: list[Json], origin: FieldPath, report: Report
) -> None:
    indexes = {entry["name"]: index for index, entry in enumerate(existing)}
    for position, change in enumerate(changes):
        name, at = change["name"], origin / position
        if name in indexes:
            rest = {key: value for key, value in change.items() if key != "name"}
            merge(existing[indexes[name]], path / indexes[name], rest, at, report)
        else:
            hint = did_you_mean(name, indexes) or f"; it has {', '.join(list(indexes)[:20]) or 'none'}"
            report.error(at / "name", "unknown_reference", f"the runtime has no {show(name)} here{hint}")
