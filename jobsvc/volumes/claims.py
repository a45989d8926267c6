"""Where jobs name claims, and what a claim looks like. No I/O."""

import math
from collections.abc import Sequence
from typing import Any

from jobsvc.specs.findings import Json
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.resources import STORAGE
from jobsvc.specs.target import Resource
from jobsvc.volumes.models import AccessMode, Volume

CLAIM = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
STORAGE_CLASS = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses")
MADE_BY_ANNOTATION = PREFIX + "made-by"
# On a storage class: the access mode of volumes that ask for none.
ACCESS_MODE_ANNOTATION = PREFIX + "access-mode"
DEFAULT_CLASS_ANNOTATION = "storageclass.kubernetes.io/is-default-class"
# Parts of the names of provisioners that make only shared file systems.
SHARED_PROVISIONERS = ("nfs", "cephfs", "efs.csi.aws.com", "fsx.csi", "filestore.csi", "file.csi.azure.com")


def claim_for(volume: Volume) -> Json:
    return {
        "apiVersion": CLAIM.api_version,
        "kind": CLAIM.kind,
        "metadata": {
            "name": volume.name,
            "namespace": volume.placement.namespace,
            "annotations": {MADE_BY_ANNOTATION: volume.made_by},
        },
        "spec": {
            "accessModes": volume.access_modes,
            "storageClassName": volume.storage_class,
            "resources": {"requests": {STORAGE: volume.shown_size}},
        },
    }


def fields_of(claim: Json) -> dict[str, Any]:
    """What a volume's row keeps of its claim."""
    metadata, spec, status = claim["metadata"], claim["spec"], claim.get("status", {})
    return {
        "uid": metadata["uid"],
        "made_by": metadata.get("annotations", {}).get(MADE_BY_ANNOTATION, "")[:200],
        "size": math.ceil(parse_quantity(spec["resources"]["requests"][STORAGE])),
        "capacity": math.ceil(parse_quantity(status.get("capacity", {}).get(STORAGE, 0))),
        "storage_class": spec.get("storageClassName", ""),
        "access_modes": spec["accessModes"],
        "status": "deleting" if "deletionTimestamp" in metadata else status.get("phase", "Pending").lower(),
        "message": "",
    }


def belongs_to_a_job(claim: Json) -> bool:
    """Such a claim comes and goes with its job, and counts towards that job's resources."""
    owners = claim["metadata"].get("ownerReferences", ())
    return any(owner["kind"] in ("Pod", "Job") for owner in owners)


def choose_class(name: str, classes: Sequence[Json]) -> Json | None:
    """With no name, the newest default one, as Kubernetes has it."""
    if name:
        return next((each for each in classes if each["metadata"]["name"] == name), None)
    defaults = [each for each in classes if _annotation(each, DEFAULT_CLASS_ANNOTATION) == "true"]
    return max(defaults, key=lambda each: each["metadata"]["creationTimestamp"], default=None)


def usual_access_mode(storage_class: Json) -> str:
    if (stated := _annotation(storage_class, ACCESS_MODE_ANNOTATION)) in AccessMode.values:
        return stated
    is_shared = any(part in storage_class["provisioner"] for part in SHARED_PROVISIONERS)
    return (AccessMode.MANY_NODES if is_shared else AccessMode.ONE_NODE).value


def _annotation(obj: Json, key: str) -> str:
    return str(obj["metadata"].get("annotations", {}).get(key, ""))
