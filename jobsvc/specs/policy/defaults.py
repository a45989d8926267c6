"""What a tenant's policy adds to pods that leave it unsaid."""

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.pods import Template, all_containers
from jobsvc.specs.policy.pod_security import harden
from jobsvc.specs.policy.terms import Policy
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_requests, pod_requests
from jobsvc.specs.trees import section


def add_defaults(template: Template, policy: Policy, report: Report) -> None:
    """For a valid manifest, which it changes in place."""
    spec, path = template.body["spec"], template.path / "spec"
    if not policy.allow_tokens:
        report.default(spec, path / "automountServiceAccountToken", False)
    if policy.is_restricted:
        harden(spec, path, report)
    for resource, amount in (("cpu", policy.default_cpu), ("memory", policy.default_memory)):
        for at, holder in _without_request(spec, path, resource) if amount else ():
            _request(holder, resource, amount, at / "resources" / "requests", report)


def _without_request(spec: Json, path: FieldPath, resource: str) -> list[tuple[FieldPath, Json]]:
    """A request of 0 counts as none, or it would be a way around the quota."""
    if resource in container_requests(spec):  # What is stated for the whole pod covers its containers.
        return [] if pod_requests(spec).get(resource) else [(path, spec)]
    return [
        (at, each) for at, each in all_containers(spec, path) if not container_requests(each).get(resource)
    ]


def _request(holder: Json, resource: str, amount: str, path: FieldPath, report: Report) -> None:
    limits = holder.get("resources", {}).get("limits", {})
    if resource in limits and not parse_quantity(limits[resource]):
        del limits[resource]  # To the kubelet, too, a limit of 0 is none.
    requests = section(holder, "resources", "requests")
    requests.pop(resource, None)
    report.default(requests, path / resource, min(amount, limits.get(resource, amount), key=parse_quantity))
