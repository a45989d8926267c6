"""Asking a cluster which job kinds it serves, and which priority classes it has."""

import logging

from django.utils import timezone

from jobsvc.cluster.errors import BusyError, RefusedError
from jobsvc.specs.kinds import definition_resources, job_resources
from jobsvc.specs.target import Resource
from jobsvc.tenants.models import Cluster

logger = logging.getLogger(__name__)

PRIORITY_CLASS = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses")


def discover_kinds(cluster: Cluster) -> None:
    resources = [*job_resources(), *definition_resources()]
    cluster.served = sorted(resource.key for resource in cluster.connect().served(resources))
    cluster.discovered_at = timezone.now()
    cluster.save(update_fields=["served", "discovered_at"])
    try:
        discover_priority_classes(cluster)
    except (RefusedError, BusyError) as error:  # Jobs that name no class can still run.
        logger.warning("The priority classes of %s cannot be listed: %s", cluster, error)


def discover_priority_classes(cluster: Cluster) -> None:
    classes = [each for page in cluster.connect().pages(PRIORITY_CLASS) for each in page]
    cluster.priority_classes = {each["metadata"]["name"]: each["value"] for each in classes}
    # Of several defaults, Kubernetes takes the lowest.
    cluster.default_priority = min(
        (each["value"] for each in classes if each.get("globalDefault")), default=0
    )
    cluster.save(update_fields=["priority_classes", "default_priority"])
