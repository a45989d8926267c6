"""What becomes of each object in a job's file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.objects import CLAIM, OBJECTS, SECRET, SERVICE, is_core, is_secret, name_of
from jobsvc.specs.objects.secrets import secret_values
from jobsvc.specs.objects.services import check_service, plan_service
from jobsvc.specs.objects.sorting import is_workload, named_in
from jobsvc.specs.plan import Plan
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.schemas import kubernetes
from jobsvc.specs.shape import Shape
from jobsvc.specs.trees import clone
from jobsvc.specs.volume_claims import ACCESS_MODE_CODE, claims_in, is_exclusive, sharing_problem

MAX_SERVICES = 16
_CLAIM_SHAPE = Shape(kubernetes("PersistentVolumeClaimSpec"))
# With these, a claim is not simply new and empty storage.
_BOUND_BY_ADMIN = ("volumeName", "selector", "dataSource", "dataSourceRef")
_ADMINS = "a platform admin must make it"
_WHO_MAKES = {
    kind: who
    for kinds, who in (
        ("Namespace", "jobs run in the tenant's namespace, which the service or a platform admin makes"),
        ("ResourceQuota LimitRange", "a platform admin sets the tenant's quota and limits"),
        ("PodGroup Workload", "the service makes each job's gang itself"),
        (
            "Queue LocalQueue ClusterQueue ResourceFlavor Cohort Topology AdmissionCheck",
            "the admin of the cluster's scheduler must make it, or the job waits",
        ),
        (
            "ServiceAccount Role RoleBinding ClusterRole ClusterRoleBinding",
            f"{_ADMINS}, and allow the service account in the tenant's policy",
        ),
        (
            "ResourceClaim ResourceClaimTemplate DeviceClass ComputeDomain",
            f"{_ADMINS}, and list the device claim in the tenant's policy",
        ),
        (
            "PriorityClass WorkloadPriorityClass RuntimeClass StorageClass",
            f"{_ADMINS}, and allow it in the tenant's policy",
        ),
        ("Ingress Route HTTPRoute", f"{_ADMINS}; to reach a port, run `jobsvc port-forward`"),
    )
    for kind in kinds.split()
}


@dataclass
class Brought:
    """The objects that a job gets, each by its path."""

    services: dict[FieldPath, Json] = field(default_factory=dict)
    claims: dict[FieldPath, Json] = field(default_factory=dict)
    # Each one's name and values.
    secrets: dict[FieldPath, tuple[str, dict[str, bytes]]] = field(default_factory=dict, repr=False)


def check_objects(objects: Sequence[Json], manifest: Json, report: Report) -> Brought:
    brought, named = Brought(), set(named_in(manifest)) if objects else set()
    for index, obj in enumerate(objects):
        path, name, kind = OBJECTS / index, name_of(obj), obj["kind"]
        if not any(is_core(obj, each) for each in (SERVICE, CLAIM, SECRET)):
            _refuse_or_leave_out(obj, path, report)
        elif not name:
            report.error(path / "metadata" / "name", "required", f"is required in a {kind}")
        elif kind == SERVICE:
            brought.services[path] = check_service(clone(obj), path, report)
        elif (kind, name) not in named:
            hint = (
                did_you_mean(name, [other for of, other in named if of == kind]) or "; use it, or remove it"
            )
            message = f"leaves the {kind} {show(name)} out, as no job in the file names it{hint}"
            report.warn(path / "metadata" / "name", "left_out", message)
        elif kind == SECRET:
            brought.secrets[path] = name, secret_values(obj, path, report)
        elif claim := _check_claim(obj, path, report):
            brought.claims[path] = claim
    if len(brought.services) > MAX_SERVICES:
        report.error(OBJECTS, "too_large", f"a job may bring at most {MAX_SERVICES} Services")
    return brought


def plan_services(brought: Brought, plan: Plan, report: Report) -> list[Json]:
    planned = (plan_service(service, plan, path, report) for path, service in brought.services.items())
    return [service for service in planned if service]


def advise_on_claims(brought: Brought, manifest: Json, plan: Plan, report: Report) -> None:
    modes = {name_of(claim): claim["spec"].get("accessModes", ()) for claim in brought.claims.values()}
    for at, name in claims_in(manifest) if modes else ():
        own = modes.pop(name, ())
        if is_exclusive(own) and (problem := sharing_problem(name, own, plan.roles)):
            report.warn(at, ACCESS_MODE_CODE, problem)


def _refuse_or_leave_out(obj: Json, path: FieldPath, report: Report) -> None:
    kind = obj["kind"][:100]
    title = f"{kind} {show(name_of(obj))}"
    if is_secret(obj) or kind == CLAIM:
        right = SECRET if is_secret(obj) else CLAIM
        report.error(path / "kind", "unsupported_kind", f"must be {right}, with apiVersion: v1")
    elif kind not in _WHO_MAKES and is_workload(obj):
        message = (
            f"the {title} is a workload that the service cannot run. If it ends, write it as a Job. If the "
            "job needs it, make it a sidecar or a part of a JobSet. Otherwise remove it, and ask a platform "
            "admin to run it"
        )
        report.error(path / "kind", "unsupported_workload", message)
    else:
        report.warn(path / "kind", "left_out", f"the {title} is left out: {_WHO_MAKES.get(kind, _ADMINS)}")


def _check_claim(obj: Json, path: FieldPath, report: Report) -> Json | None:
    spec, at = clone(obj.get("spec") or {}), path / "spec"
    if not isinstance(spec, dict):
        report.error(at, "wrong_type", "must be a mapping")
        return None
    # An empty class asks for a volume that an admin has made.
    is_static = spec.get("storageClassName") == "" or spec.get("volumeMode") == "Block"
    if is_static or any(map(spec.get, _BOUND_BY_ADMIN)):
        message = f"leaves the claim {show(name_of(obj))} out, as it is not for new, empty storage: {_ADMINS}"
        report.warn(at, "left_out", message)
        return None
    _CLAIM_SHAPE.conform(spec, report, at)
    if "storage" not in spec.get("resources", {}).get("requests", {}) and report.intact(at):
        report.error(at / "resources" / "requests" / "storage", "required", "is required, as in 10Gi")
    return {"metadata": {"name": name_of(obj)}, "spec": spec}
