"""A snapshot of a folder: how a job names it, and how its pods get it without reaching the service."""

import posixpath
import re
from base64 import b64encode
from collections.abc import Iterable

from jobsvc.specs.findings import Json
from jobsvc.specs.forms import FieldType, FormField
from jobsvc.specs.forms.annotations import JobAnnotation
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.pods import Template, all_containers, containers_of, entries, find_container
from jobsvc.specs.report import Report
from jobsvc.specs.target import Resource, Target
from jobsvc.specs.trees import clone

WORKSPACE = "/workspace"
ID_PATTERN = "[0-9a-f]{64}"
CONFIG_MAP = Resource("v1", "ConfigMap", "configmaps")
# All that a ConfigMap holds.
PART_BYTES = 1024 * 1024
# Of the init container, and of the volume that holds the parts.
UNPACKER = "jobsvc-code"
WORKSPACE_VOLUME = "jobsvc-workspace"
NOBODY = 65534

_PARTS = "/jobsvc-code"
_UNPACK = f"""set -e
if [ "$(cat {_PARTS}/* | sha256sum)" != "$1  -" ]; then
  echo "The namespace's copy of the code is not the snapshot $1; delete the ConfigMaps jobsvc.code.$1.*" >&2
  exit 1
fi
cat {_PARTS}/* | tar -xzomf -
shift
mkdir -p . "$@"
"""
# Where the job leaves its user to its image, the files cannot be given to that user.
_OPEN_FOLDERS = "find . -mindepth 1 -type d -exec chmod a+rwx {} +\nchmod -f a+rwx . || true\n"
_OPEN_ALL = "find . -mindepth 1 ! -type l -exec chmod a+rwX {} +\n"
_IDENTITY = ("runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile")


def _snapshot_id(text: str) -> str:
    if not re.fullmatch(ID_PATTERN, text):
        raise ValueError("must be a snapshot's id, such as `jobsvc code upload FOLDER` prints")
    return text


CODE = JobAnnotation(
    PREFIX + "code",
    FormField("code", FieldType.TEXT, f"The id of a snapshot of code, which is unpacked at {WORKSPACE}."),
    _snapshot_id,
)


def part_name(snapshot: str, number: int) -> str:
    """No job's own ConfigMap can have it, as theirs end in a word or in the job's id."""
    return f"jobsvc.code.{snapshot}.{number}"


def part_object(snapshot: str, number: int, data: bytes, namespace: str) -> Json:
    return {
        "apiVersion": CONFIG_MAP.api_version,
        "kind": CONFIG_MAP.kind,
        "metadata": {"name": part_name(snapshot, number), "namespace": namespace},
        "immutable": True,
        # The shell sorts these names.
        "binaryData": {f"{number:03}": b64encode(data).decode()},
    }


def check_room_for_code(metadata: Json, templates: Iterable[Template], report: Report) -> None:
    for template in templates if CODE.key in metadata.get("annotations", ()) else ():
        spec, path = template.body["spec"], template.path / "spec"
        for at, named in (*entries(spec, "volumes", path), *all_containers(spec, path)):
            if named.get("name") in (UNPACKER, WORKSPACE_VOLUME):
                report.error(
                    at / "name", "reserved", "is the name of what brings the job's code; choose another"
                )
            for place, mount in entries(named, "volumeMounts", at):
                if posixpath.normpath(mount.get("mountPath", "")) == WORKSPACE:
                    message = (
                        f"cannot be at {WORKSPACE}, where the code goes; mount it below that, or elsewhere"
                    )
                    report.error(place / "mountPath", "conflict", message)


def add_code(template: Json, main: str, snapshot: str, parts: int, target: Target) -> None:
    spec, mount = template["spec"], {"name": WORKSPACE_VOLUME, "mountPath": WORKSPACE}
    unpacker = _unpacker(spec, find_container(template, main)[1], snapshot, target)
    spec["initContainers"] = [unpacker, *spec.get("initContainers", ())]
    for container in containers_of(spec):
        container["volumeMounts"] = [dict(mount), *container.get("volumeMounts", ())]
        container["workingDir"] = posixpath.join(WORKSPACE, container.get("workingDir") or WORKSPACE)
    # The runtime would make those that the snapshot lacks, but for root alone.
    folders = {posixpath.normpath(container["workingDir"]) for container in containers_of(spec)}
    unpacker["command"] += sorted(
        each.replace("$", "$$") for each in folders if each.startswith(f"{WORKSPACE}/")
    )
    sources = [{"configMap": {"name": part_name(snapshot, number)}} for number in range(parts)]
    spec["volumes"] = [
        *spec.get("volumes", ()),
        {"name": UNPACKER, "projected": {"sources": sources}},
        {"name": WORKSPACE_VOLUME, "emptyDir": {}},
    ]


def _unpacker(spec: Json, main: Json, snapshot: str, target: Target) -> Json:
    """It runs as the job's own container does, and meets the restricted level if that one does."""
    own = main.get("securityContext", {})
    context = {key: clone(own[key]) for key in _IDENTITY if key in own}
    effective, script = spec.get("securityContext", {}) | context, _UNPACK
    if "runAsUser" not in effective and effective.get("runAsNonRoot"):
        context["runAsUser"], script = NOBODY, script + _OPEN_ALL
    elif "runAsUser" not in effective:
        script += _OPEN_FOLDERS
    # The same amounts add nothing to what the pod asks for, and satisfy a ResourceQuota if it does.
    resources = {
        side: {name: amounts[name] for name in ("cpu", "memory", "ephemeral-storage") if name in amounts}
        for side, amounts in main.get("resources", {}).items()
        if side in ("requests", "limits")
    }
    return {
        "name": UNPACKER,
        "image": target.helper_image,
        "command": ["sh", "-c", script.replace("$", "$$"), "unpack", snapshot],
        "resources": resources,
        "volumeMounts": [{"name": UNPACKER, "mountPath": _PARTS, "readOnly": True}],
        "securityContext": context
        | {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
