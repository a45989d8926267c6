"""ConfigMaps that come in a job's file. Each job gets its own immutable copies."""

import base64
import re
from collections.abc import Iterator, Sequence
from typing import Any

from jobsvc.specs.findings import ROOT, FieldPath, Json
from jobsvc.specs.identity import Identity
from jobsvc.specs.metadata import check_metadata, drop_server_fields
from jobsvc.specs.report import Report, did_you_mean
from jobsvc.specs.schemas import kubernetes
from jobsvc.specs.schemas.pod_types import CONFIG_KEY
from jobsvc.specs.shape import Shape
from jobsvc.specs.trees import clone, find_keys

# Findings about the job's nth ConfigMap go under `configMaps[n]`.
CONFIG_MAPS = ROOT / "configMaps"
MAX_DATA_BYTES = 1024 * 1024  # Kubernetes' limit.
MAX_NAME = 216  # Leaves room for the job's id within 253.

# In volumes and projected volumes, in envFrom, and in env.
_REFERENCE_KEYS = ("configMap", "configMapRef", "configMapKeyRef")
# The end of a copy's name: the id of its job.
COPY_SUFFIX = "-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_COPY_NAME = re.compile(f"{COPY_SUFFIX}$")
_SHAPE = Shape(kubernetes("ConfigMap"))


def references(value: Any, path: FieldPath = ROOT) -> Iterator[tuple[FieldPath, Json]]:
    """Each mapping whose `name` is a ConfigMap's. The value may have any shape."""
    for at, item in find_keys(value, _REFERENCE_KEYS, path):
        if isinstance(item, dict) and isinstance(item.get("name"), str):
            yield at, item


def check_config_maps(submitted: Sequence[Json], manifest: Json, report: Report) -> tuple[Json, ...]:
    config_maps = tuple(map(clone, submitted))
    for index, config_map in enumerate(config_maps):
        path = CONFIG_MAPS / index
        exported = drop_server_fields(config_map, report, path)
        _SHAPE.conform(config_map, report, path)
        metadata = config_map.setdefault("metadata", {})
        metadata.pop("namespace", None)
        check_metadata(metadata, path / "metadata", report, exported=exported)
        if len(metadata.setdefault("name", "")) > MAX_NAME:
            report.error(
                path / "metadata" / "name", "invalid_name", f"must have at most {MAX_NAME} characters"
            )
        _check_data(config_map, path, report)
    if config_maps and report.intact(CONFIG_MAPS):
        _check_keys_exist(config_maps, manifest, report)
    _warn_of_other_jobs_copies(config_maps, manifest, report)
    return config_maps


def _check_data(config_map: Json, path: FieldPath, report: Report) -> None:
    text, binary = config_map.get("data", {}), config_map.get("binaryData", {})
    for field in ("data", "binaryData"):
        for key in config_map.get(field, ()):
            if (
                not re.fullmatch(CONFIG_KEY["pattern"], key)
                or len(key) > 253
                or key == "."
                or key[:2] == ".."
            ):
                message = f"must be a file name of {CONFIG_KEY['description']}, with no folder"
                report.error(path / field / key, "invalid_name", message)
    size = sum(len(value.encode()) for value in text.values())
    for key, value in binary.items():
        if key in text:
            report.error(path / "binaryData" / key, "duplicate", "is also a key of data; keep one")
        try:
            size += len(base64.b64decode(re.sub("[\r\n]", "", value), validate=True))
        except ValueError:
            report.error(
                path / "binaryData" / key, "invalid_value", "must be base64; plain text goes under data"
            )
    if size > MAX_DATA_BYTES:
        report.error(
            path / "data", "too_large", "must be at most 1 MiB in all; put more in an image or a volume"
        )


def _check_keys_exist(config_maps: Sequence[Json], manifest: Json, report: Report) -> None:
    keys = {
        each["metadata"]["name"]: each.get("data", {}) | each.get("binaryData", {}) for each in config_maps
    }
    for path, reference in references(manifest):
        if reference["name"] not in keys or reference.get("optional"):
            continue
        known = keys[reference["name"]]
        wanted = [(path / "items" / index, item) for index, item in enumerate(reference.get("items", ()))]
        for place, user in [(path, reference), *wanted]:
            if "key" in user and user["key"] not in known:
                message = (
                    f"is not a key of the ConfigMap {reference['name']}{did_you_mean(user['key'], known)}"
                )
                report.error(place / "key", "unknown_reference", message)


def _warn_of_other_jobs_copies(config_maps: Sequence[Json], manifest: Json, report: Report) -> None:
    """A manifest that was read from the cluster names the copies of the job that it came from."""
    bundled = {config_map["metadata"]["name"] for config_map in config_maps}
    for path, reference in references(manifest):
        if _COPY_NAME.search(reference["name"]) and reference["name"] not in bundled:
            message = (
                "looks like another job's copy, which goes when that job does; put the ConfigMap in this file"
            )
            report.warn(path / "name", "copied_config_map", message)


def copy_name(name: str, identity: Identity) -> str:
    return f"{name}-{identity.job}"


def copy_for_job(config_map: Json, identity: Identity) -> Json:
    copy: Json = clone(config_map) | {"immutable": True}
    copy["metadata"]["name"] = copy_name(copy["metadata"]["name"], identity)
    return copy


def refer_to_copies(template: Json, config_maps: Sequence[Json], identity: Identity) -> None:
    names = {config_map["metadata"]["name"] for config_map in config_maps}
    for _, reference in references(template) if names else ():
        if reference["name"] in names:
            reference["name"] = copy_name(reference["name"], identity)
