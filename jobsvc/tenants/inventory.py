"""What a tenant's namespace holds of jobs, as the cluster says and not as our records do."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import ClusterError, MissingError, UnreachableError
from jobsvc.specs.findings import Json
from jobsvc.specs.gang import group_resources
from jobsvc.specs.identity import JOB_LABEL
from jobsvc.specs.kinds import job_resources
from jobsvc.specs.target import POD, SERVICE, Resource
from jobsvc.tenants.access import Access

# The service may not list these.
BY_NAME = (Resource("v1", "Secret", "secrets"), Resource("v1", "ConfigMap", "configmaps"))


@dataclass(frozen=True)
class Found:
    kind: str
    name: str
    job: str
    phase: str


@dataclass
class Inventory:
    objects: list[Found] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def take_inventory(access: Access, names: Collection[str]) -> Inventory:
    """Call it outside a transaction."""
    access.caller.require_platform_admin()
    placement = access.tenant.placement
    cluster, inventory, seen = placement.cluster, Inventory(), set()
    kinds = [kind for kind in job_resources() if kind.key in cluster.served]
    groups = [
        each for versions in group_resources(cluster.gang_scheduler, cluster.served) for each in versions
    ]
    for resource in (*kinds, SERVICE, POD, *groups, *BY_NAME):
        try:
            for obj in _objects(cluster.connect(), resource, placement.namespace, names):
                # One object may be served in several versions.
                if (uid := obj["metadata"]["uid"]) not in seen:
                    seen.add(uid)
                    inventory.objects.append(_describe(resource, obj))
        except ClusterError as error:
            inventory.errors.append(f"The cluster's {resource.plural} cannot be read: {error}")
            if isinstance(error, UnreachableError):
                break
    return inventory


def _objects(
    client: ClusterClient, resource: Resource, namespace: str, names: Collection[str]
) -> Iterator[Json]:
    if resource in BY_NAME:
        yield from filter(None, (client.find(resource, namespace, name) for name in names))
        return
    with suppress(MissingError):  # What is not served has no objects.
        for page in client.pages(resource, namespace):
            yield from page


def _describe(resource: Resource, obj: Json) -> Found:
    metadata = obj["metadata"]
    phase = obj.get("status", {}).get("phase", "") if resource == POD else ""
    return Found(resource.kind, metadata["name"], metadata.get("labels", {}).get(JOB_LABEL, ""), phase)
