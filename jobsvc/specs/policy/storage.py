"""The PersistentVolumeClaims that a job has made for it."""

from decimal import Decimal

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds import SharedClaim, kind_of
from jobsvc.specs.metadata import check_metadata
from jobsvc.specs.plan import Plan
from jobsvc.specs.policy.references import find_fields
from jobsvc.specs.policy.terms import Policy, permits, refusal
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report, show
from jobsvc.specs.resources import STORAGE, Amounts

# Kubernetes prefers this annotation to `storageClassName`.
_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"


def check_claims(manifest: Json, policy: Policy, report: Report) -> None:
    of_pods = [
        SharedClaim(path / "spec", found.get("spec", {}), found.get("metadata", {}))
        for path, found in find_fields(manifest["spec"], ("volumeClaimTemplate",), SPEC)
        if isinstance(found, dict)
    ]
    for path, spec, metadata in (*kind_of(manifest).shared_claims(manifest), *of_pods):
        at = FieldPath(path.parts[:-1]) / "metadata"
        check_metadata(metadata, at, report, exported=False)
        if (named := metadata.get("annotations", {}).get(_CLASS_ANNOTATION)) is not None:
            _check_class(named, at / "annotations" / _CLASS_ANNOTATION, policy, report)
        _check_claim(spec, path, policy, report)


def job_storage(manifest: Json, plan: Plan) -> Amounts:
    """What the claims that are made for the job ask for: its own once, and a pod's for each pod."""
    claims = [(claim.spec, 1) for claim in kind_of(manifest).shared_claims(manifest)]
    for role in plan.roles:
        for _, template in find_fields(role.template["spec"], ("volumeClaimTemplate",), role.path):
            claims.append((template.get("spec", {}), role.most_pods))
    total = sum((_size(spec) * count for spec, count in claims if isinstance(spec, dict)), Decimal(0))
    return {STORAGE: total} if total else {}


def _size(claim: Json) -> Decimal:
    return parse_quantity(claim.get("resources", {}).get("requests", {}).get(STORAGE, 0))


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
