"""A container sees only the GPUs that it is charged for."""

import re
from collections.abc import Sequence

from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.config_maps import CONFIG_MAPS, references
from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.pods import NO_GPUS, NVIDIA_DEVICES, Template, add_env, all_containers, entries
from jobsvc.specs.policy.references import find_fields
from jobsvc.specs.policy.terms import ANY, Policy, refusal
from jobsvc.specs.report import Report, show
from jobsvc.specs.resources import CLAIM_KEYS, container_requests

_CDI_ANNOTATION = re.compile(r"(.+\.)?cdi\.k8s\.io/")
_NO_DEVICES = {name: (value,) for name, value in NO_GPUS.items()} | {NVIDIA_DEVICES: ("", "none", "void")}
_WHY = "so that the container sees only the GPUs in its resources.limits"


def check_device_claims(manifest: Json, policy: Policy, report: Report) -> None:
    allowed = list(policy.device_claims)
    if ANY in allowed:
        return
    for path, claims in find_fields(manifest["spec"], ("resourceClaims",), SPEC):
        for index, claim in enumerate(claims if isinstance(claims, list) else ()):
            for key in CLAIM_KEYS:
                if key in claim and claim[key] not in allowed:
                    what, otherwise = f"the device claim {show(claim[key])}", "ask under resources.limits"
                    message = refusal(what, allowed, otherwise)
                    report.error(path / index / key, "device_claim_not_allowed", message)


def hide_other_gpus(template: Template, config_maps: Sequence[Json], report: Report) -> None:
    """For a valid manifest, which it changes in place, as it does the job's own ConfigMaps."""
    annotations = template.body.get("metadata", {}).get("annotations", {})
    for key in list(filter(_CDI_ANNOTATION.match, annotations)):
        del annotations[key]
        path = template.path / "metadata" / "annotations" / key
        report.change(path, "visible_devices", f"removed, {_WHY}")
        message = "is removed, as nothing would count its devices; ask for them under resources.limits"
        report.warn(path, "visible_devices", message)
    # Whether or not this job reads it, as another job could name this one's copy.
    for index, config_map in enumerate(config_maps):
        _remove_key(config_map, NVIDIA_DEVICES, index, report)
    for path, container in all_containers(template.body["spec"], template.path / "spec"):
        wanted = dict(NO_GPUS)
        if count_gpus(container_requests(container)):
            # The kubelet puts a pod's variables after the device plugin's, so any value would replace the
            # plugin's list. The plugin's in turn replaces the image's.
            del wanted[NVIDIA_DEVICES]
            if _remove(container, NVIDIA_DEVICES):
                message = f"{NVIDIA_DEVICES} is left to the device plugin, {_WHY}"
                report.change(path / "env", "visible_devices", message)
            _remove_from_sources(container, path, config_maps, report)
        _override(container, wanted, path, report)


def check_removed_keys(manifest: Json, config_maps: Sequence[Json], report: Report) -> None:
    """After `hide_other_gpus`. A pod that names a key which is gone would never start."""
    kept = {
        each["metadata"]["name"]: each.get("data", {}) | each.get("binaryData", {}) for each in config_maps
    }
    for path, reference in references(manifest) if kept else ():
        if reference["name"] in kept and not reference.get("optional"):
            for at, user in [(path, reference), *entries(reference, "items", path)]:
                if "key" in user and user["key"] not in kept[reference["name"]]:
                    message = f"could set {NVIDIA_DEVICES} through envFrom; give the key another name"
                    report.error(at / "key", "conflict", message)


def _override(container: Json, wanted: dict[str, str], path: FieldPath, report: Report) -> None:
    """`env` goes before `envFrom` and the image's own variables."""
    unsafe = {name: value for name, value in wanted.items() if not _gives_nothing(container, name)}
    if unsafe:
        for name in unsafe:
            _remove(container, name)
        add_env(container, unsafe)
        settings = " and ".join(f"{name}={value}" for name, value in unsafe.items())
        report.change(path / "env", "visible_devices", f"set {settings}, {_WHY}")


def _gives_nothing(container: Json, name: str) -> bool:
    stated = [variable for variable in container.get("env", ()) if variable["name"] == name]
    return bool(stated) and all(
        "valueFrom" not in variable and variable.get("value", "") in _NO_DEVICES[name] for variable in stated
    )


def _remove(container: Json, name: str) -> bool:
    variables = container.get("env", [])
    before = len(variables)
    variables[:] = [variable for variable in variables if variable["name"] != name]
    return len(variables) < before


def _remove_from_sources(
    container: Json, path: FieldPath, config_maps: Sequence[Json], report: Report
) -> None:
    own = {config_map["metadata"]["name"]: index for index, config_map in enumerate(config_maps)}
    for at, source in entries(container, "envFrom", path):
        index, prefix = own.get(source.get("configMapRef", {}).get("name")), source.get("prefix", "")
        if not prefix or not NVIDIA_DEVICES.startswith(prefix):
            continue
        if index is None:
            message = f"could make a key into {NVIDIA_DEVICES}; use another prefix, or name the keys in env"
            report.error(at / "prefix", "visible_devices", message)
        else:
            _remove_key(config_maps[index], NVIDIA_DEVICES.removeprefix(prefix), index, report)


def _remove_key(config_map: Json, key: str, index: int, report: Report) -> None:
    if config_map.get("data", {}).pop(key, None) is not None:
        report.change(CONFIG_MAPS / index / "data" / key, "visible_devices", f"removed, {_WHY}")
