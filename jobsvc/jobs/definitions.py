"""Reading from the cluster what a job names and its file does not hold, such as a TrainJob's runtime."""

from dataclasses import dataclass, field

from jobsvc.cluster.errors import ClusterError
from jobsvc.specs.findings import ROOT, Finding, Json
from jobsvc.specs.kinds import DEFINITIONS, Reference, reference_to, wanted_definitions
from jobsvc.specs.submissions import Submission
from jobsvc.tenants.errors import InvalidError
from jobsvc.tenants.models import Placement


@dataclass
class ClusterDefinitions:
    """Asks for each at most once, so make one for each request."""

    placement: Placement
    _found: dict[Reference, Json | None] = field(default_factory=dict)

    def of(self, submission: Submission) -> list[Json]:
        """Raises InvalidError if the cluster cannot say: a built-in one might not be what the user means."""
        sent = set(map(reference_to, submission.definitions))
        wanted = [
            each
            for each in wanted_definitions(submission.document)
            if each not in sent and each.resource.key in self.placement.cluster.served
        ]
        for reference in set(wanted) - self._found.keys():
            self._found[reference] = self._read(reference)
        return [found for found in map(self._found.get, wanted) if found]

    def _read(self, reference: Reference) -> Json | None:
        cluster, fault = self.placement.cluster, "it is not answering"
        if not cluster.unreachable_since:
            namespace = self.placement.namespace if reference.namespaced else ""
            try:
                return cluster.connect().find(reference.resource, namespace, reference.name)
            except ClusterError as error:
                fault = str(error).rstrip(".")
        message = (
            f"The {reference.resource.kind} {reference.name} cannot be read from cluster {cluster.name} "
            f"({fault}); try again, or put it in the job's file."
        )
        raise InvalidError([Finding(ROOT / DEFINITIONS, "runtime_unavailable", message)])
