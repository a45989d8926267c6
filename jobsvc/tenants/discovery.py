"""Asking a cluster which job kinds it serves."""

from django.utils import timezone

from jobsvc.specs.kinds import job_resources
from jobsvc.tenants.models import Cluster


def discover_kinds(cluster: Cluster) -> None:
    cluster.served = sorted(resource.key for resource in cluster.connect().served(job_resources()))
    cluster.discovered_at = timezone.now()
    cluster.save(update_fields=["served", "discovered_at"])
