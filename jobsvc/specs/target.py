"""What the pipeline needs to know about the place where a job will run."""

from dataclasses import dataclass, field
from enum import StrEnum

from jobsvc.specs.findings import Json


class Backend(StrEnum):
    OPERATOR = "operator"
    PODS = "pods"


class GangScheduler(StrEnum):
    NONE = "none"
    VOLCANO = "volcano"
    YUNIKORN = "yunikorn"
    COSCHEDULING = "coscheduling"
    KUEUE = "kueue"
    KAI = "kai"


# For `Target.gang_scheduler` where there is no cluster: each job has the scheduler that it names.
AS_WRITTEN = "as-written"


@dataclass(frozen=True)
class Resource:
    """A kind of Kubernetes object, with what it takes to address it."""

    api_version: str
    kind: str
    plural: str

    @property
    def key(self) -> str:
        return f"{self.api_version}/{self.plural}"

    def new(self, metadata: Json, spec: Json) -> Json:
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, "spec": spec}


POD = Resource("v1", "Pod", "pods")
SERVICE = Resource("v1", "Service", "services")


@dataclass(frozen=True)
class Target:
    """Stored as JSON with each job, so a new field needs a default and a plain JSON type."""

    namespace: str = "default"
    # The `Resource.key` of each job kind that the cluster serves. None stands for all of them.
    served: list[str] | None = None
    # Use plain pods even where the kind is served.
    prefer_pods: bool = False
    gang_scheduler: str = "none"
    # The `schedulerName` and the default queue of that scheduler, where they are not its usual ones.
    scheduler_name: str = ""
    default_queue: str = ""
    cluster_domain: str = "cluster.local"
    default_backoff_limit: int = 6
    # Whether pods may hold a service account token, which some operators hand out.
    allow_tokens: bool = True
    # Whether pods must meet the restricted Pod Security level, which some that operators make do not.
    restricted: bool = False
    # Whether a container may see only its own GPUs, which we cannot ensure for one that a controller adds.
    hides_gpus: bool = False
    # What each device claim counts for, by its name or its template's.
    device_claims: dict[str, dict[str, int]] = field(default_factory=dict)
    # A busybox, for the containers that the service adds.
    helper_image: str = "busybox:1.37"

    def serves(self, resource: Resource) -> bool:
        return self.served is None or resource.key in self.served
