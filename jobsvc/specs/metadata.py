"""Labels and annotations: Kubernetes' rules, the keys that are ours, and what `kubectl get` leaves behind."""

import re
from collections.abc import Iterable

from jobsvc.specs.findings import ROOT, FieldPath, Json
from jobsvc.specs.identity import PREFIX, PRIORITY_ANNOTATION
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.schemas import SUBDOMAIN_PATTERN, WORD_PATTERN

METADATA = ROOT / "metadata"
ANNOTATIONS = METADATA / "annotations"
KUEUE_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
MAX_ANNOTATION_BYTES = 256 * 1024  # Kubernetes' limit.
MAX_PRIORITY = 1_000_000_000

_SERVER_FILLED = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_KEY = re.compile(rf"((?P<prefix>{SUBDOMAIN_PATTERN})/)?(?P<name>{WORD_PATTERN})")


def drop_server_fields(obj: Json, report: Report, path: FieldPath = ROOT) -> bool:
    """Takes an object of any shape. Returns whether it was read from a cluster."""
    dropped = [path / "status"] if obj.pop("status", None) else []
    exported = False
    if isinstance(metadata := obj.get("metadata"), dict):
        filled = [key for key in _SERVER_FILLED if metadata.pop(key, None) is not None]
        exported = bool(filled)
        dropped += [path / "metadata" / key for key in filled]
        if isinstance(annotations := metadata.get("annotations"), dict) and annotations.pop(
            _LAST_APPLIED, None
        ):
            dropped.append(path / "metadata" / "annotations" / _LAST_APPLIED)
        for key in ("ownerReferences", "finalizers"):
            if metadata.pop(key, None):
                message = "is left out: the service alone decides when a job's objects are deleted"
                report.warn(path / "metadata" / key, "ignored", message)
    for field in dropped:
        report.change(field, "dropped", "removed, since the cluster fills it in")
    return exported


def set_namespace(metadata: Json, namespace: str, path: FieldPath, report: Report) -> None:
    if metadata.get("namespace", namespace) not in (namespace, ""):
        message = (
            f"{show(metadata['namespace'])} is replaced by {show(namespace)}, where this tenant's jobs run"
        )
        report.warn(path / "namespace", "namespace_replaced", message)
    metadata["namespace"] = namespace


def check_key(key: str, path: FieldPath, report: Report) -> None:
    """The key of a label, an annotation or a taint."""
    match = _KEY.fullmatch(key) if len(key) <= 317 else None
    if not match or len(match["name"]) > 63 or len(match["prefix"] or "") > 253:
        rule = "up to 63 letters, digits, '-', '_' and '.', after an optional prefix such as example.com/"
        report.error(path, "invalid_key", f"the key must be {rule}, not {show(key)}")


def check_metadata(
    metadata: Json, path: FieldPath, report: Report, *, exported: bool, own_annotations: Iterable[str] = ()
) -> None:
    """Our labels are refused, except on an object that was read from a cluster, where we had put them."""
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    for key in list(labels):
        if not key.startswith(PREFIX):
            check_key(key, path / "labels" / key, report)
        elif exported:
            del labels[key]
            report.change(path / "labels" / key, "dropped", "removed, since the service sets it")
        else:
            hint = " (priority and depends-on are annotations)" if key.endswith(("priority", "-on")) else ""
            message = f"labels that start with {PREFIX} are set by the service; remove it{hint}"
            report.error(path / "labels" / key, "reserved", message)
    for key in annotations:
        check_key(key.lower(), path / "annotations" / key, report)
        if key.startswith(PREFIX) and key not in own_annotations:
            hint = did_you_mean(key, own_annotations) or "; ours go in the job's own metadata"
            report.error(
                path / "annotations" / key, "reserved", f"is not an annotation that is read here{hint}"
            )
    if sum(len(f"{key}{value}".encode()) for key, value in annotations.items()) > MAX_ANNOTATION_BYTES:
        report.error(path / "annotations", "too_large", "must be at most 256 KiB in all")


def check_switch(metadata: Json, annotation: str, report: Report) -> None:
    if metadata.get("annotations", {}).get(annotation, "true") not in ("true", "false"):
        report.error(ANNOTATIONS / annotation, "invalid_value", 'must be "true" or "false"')


def read_priority(metadata: Json, report: Report) -> int:
    text = metadata.get("annotations", {}).get(PRIORITY_ANNOTATION, "0").strip()
    if re.fullmatch("[-+]?[0-9]{1,10}", text) and abs(int(text)) <= MAX_PRIORITY:
        return int(text)
    message = f"must be a whole number from -{MAX_PRIORITY} to {MAX_PRIORITY}, not {show(text)}"
    report.error(ANNOTATIONS / PRIORITY_ANNOTATION, "invalid_value", message)
    return 0


def asks_to_suspend(manifest: Json, policy: Json) -> bool:
    """Kueue wants its jobs created suspended. That is not the user's wish to hold the job."""
    return bool(policy.get("suspend")) and KUEUE_QUEUE_LABEL not in manifest["metadata"].get("labels", ())


def own_metadata(manifest: Json) -> Json:
    """For `Plan.metadata`."""
    return {key: manifest["metadata"].get(key, {}) for key in ("labels", "annotations")}
