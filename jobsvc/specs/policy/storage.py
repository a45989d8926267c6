"""The PersistentVolumeClaims that a job has made for it."""

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.metadata import check_metadata
from jobsvc.specs.policy.references import find_fields
from jobsvc.specs.policy.terms import Policy, permits, refusal
from jobsvc.specs.report import Report, show

# Kubernetes prefers this annotation to `storageClassName`.
_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"


def check_claims(manifest: Json, policy: Policy, report: Report) -> None:
    """A `volumeClaimTemplate` is an object with a spec; a `volumeClaim` is the spec alone."""
    for path, found in find_fields(manifest["spec"], ("volumeClaimTemplate", "volumeClaim"), SPEC):
        if not isinstance(found, dict):
            continue
        if path.parts[-1] == "volumeClaim":
            _check_claim(found, path, policy, report)
            continue
        metadata, at = found.get("metadata", {}), path / "metadata"
        check_metadata(metadata, at, report, exported=False)
        if (named := metadata.get("annotations", {}).get(_CLASS_ANNOTATION)) is not None:
            _check_class(named, at / "annotations" / _CLASS_ANNOTATION, policy, report)
        _check_claim(found.get("spec", {}), path / "spec", policy, report)


def _check_claim(spec: Json, path: FieldPath, policy: Policy, report: Report) -> None:
    _check_class(spec.get("storageClassName", ""), path / "storageClassName", policy, report)
    # PersistentVolumes have no namespace, so the one that is picked may be meant for another tenant.
    picks = [path / key for key in ("volumeName", "selector") if spec.get(key)]
    if spec.get("dataSourceRef", {}).get("namespace"):
        picks.append(path / "dataSourceRef" / "namespace")
    for at in picks:
        message = "could reach storage that is not this tenant's; remove it, or mount an existing claim"
        report.error(at, "volume_not_allowed", message)


def _check_class(name: str, path: FieldPath, policy: Policy, report: Report) -> None:
    allowed = policy.allowed_storage_classes
    if not permits(allowed, name):
        # With no class named, it would get the cluster's default one.
        what = f"the storage class {show(name)}" if name else "a claim that names no storage class"
        report.error(path, "storage_class_not_allowed", refusal(what, allowed, "mount an existing claim"))
