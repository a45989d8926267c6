"""Lists that only explain a job, and that its status can do without."""

import logging
from collections.abc import Iterator

from jobsvc.cluster.errors import MissingError, RefusedError
from jobsvc.specs.findings import Json
from jobsvc.specs.target import Resource
from jobsvc.tenants.models import Cluster

logger = logging.getLogger(__name__)


def listed(cluster: Cluster, resource: Resource, namespace: str = "", **selectors: str) -> Iterator[Json]:
    """Nothing, where we may not look: the job is then explained in less detail."""
    try:
        for page in cluster.connect().pages(resource, namespace, **selectors):
            yield from page
    except MissingError:
        pass
    except RefusedError as error:
        logger.warning("Cannot list %s to explain jobs: %s", resource.plural, error)
