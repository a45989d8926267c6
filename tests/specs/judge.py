"""The real API server, with strict validation, as the judge of what we render."""

import json
import re

from jobsvc.specs.render import owned_by, resource_of


class Judge:
    """Raises KubeError for what the server refuses. Asks only once about the same object."""

    def __init__(self, kube):
        self.kube, self.answers = kube, {}

    def create(self, obj):
        """As the server would store it."""
        if (key := json.dumps(obj, sort_keys=True)) not in self.answers:
            resource, namespace = resource_of(obj), obj["metadata"]["namespace"]
            base = f"/apis/{resource.api_version}" if "/" in resource.api_version else "/api/v1"
            path = f"{base}/namespaces/{namespace}/{resource.plural}"
            self.answers[key] = self.kube.create(path, obj, dryRun="All")
        return self.answers[key]

    def create_all(self, rendering):
        """Returns the owner. A role's pods differ only in their index, so the last stands for them all."""
        owner, *rest = rendering.objects()
        created = self.create(owner)
        for obj in {
            (each["kind"], re.sub("-[0-9]+$", "", each["metadata"]["name"])): each for each in rest
        }.values():
            self.create(owned_by(obj, created))
        return created
