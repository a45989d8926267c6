"""What a tenant's policy adds to pods that leave it unsaid."""

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.pods import Template, all_containers
from jobsvc.specs.policy.pod_security import harden
from jobsvc.specs.policy.terms import Level, Policy
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_requests
from jobsvc.specs.trees import section


def add_defaults(template: Template, policy: Policy, report: Report) -> None:
    """For a valid manifest, which it changes in place."""
    spec, path = template.body["spec"], template.path / "spec"
    if not policy.allow_tokens:
        report.default(spec, path / "automountServiceAccountToken", False)
    if Level.RESTRICTED in (policy.pod_security, policy.namespace_security):
        harden(spec, path, report)
    for resource, amount in (("cpu", policy.default_cpu), ("memory", policy.default_memory)):
        # What is stated for the whole pod covers its containers.
        if amount and not container_requests(spec).get(resource):
            for at, container in all_containers(spec, path):
                _request(container, resource, amount, at / "resources" / "requests", report)


def _request(container: Json, resource: str, amount: str, path: FieldPath, report: Report) -> None:
    """A request of 0 counts as none, or it would be a way around the quota."""
    if container_requests(container).get(resource):
        return
    limits = container.get("resources", {}).get("limits", {})
    if resource in limits and not parse_quantity(limits[resource]):
        del limits[resource]  # To the kubelet, too, a limit of 0 is none.
    requests = section(container, "resources", "requests")
    requests.pop(resource, None)
    report.default(requests, path / resource, min(amount, limits.get(resource, amount), key=parse_quantity))
