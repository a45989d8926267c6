"""What a platform admin allows a tenant's jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from jobsvc.specs.target import Target

# In a list of names: any that is not privileged.
ANY = "*"
# Among priority classes and taints: those that the cluster opens to all its tenants.
CLUSTER = "@cluster"
ACCELERATOR_TAINTS = (
    *("nvidia.com/gpu", "amd.com/gpu", "gpu.intel.com/i915", "google.com/tpu", "aws.amazon.com/neuron"),
    "habana.ai/gaudi",
)
HOST_NAMESPACES = ("hostNetwork", "hostPID", "hostIPC")
# An entry of `allowed_device_claims`.
DEVICE_CLAIM = r"\*|[a-z0-9.-]+=(none|[a-z0-9.-]+/[A-Za-z0-9_.-]+:[1-9][0-9]{0,5})"


class Level(StrEnum):
    """Kubernetes' Pod Security Standards, the loosest first."""

    PRIVILEGED = "privileged"
    BASELINE = "baseline"
    RESTRICTED = "restricted"

    @property
    def rank(self) -> int:
        return list(Level).index(self)


@dataclass(frozen=True)
class ClusterTerms:
    """What a policy is read against."""

    open_taints: Sequence[str] = ACCELERATOR_TAINTS
    # The value of each PriorityClass, and that of a pod which names none.
    priority_classes: Mapping[str, int] = field(default_factory=dict)
    default_priority: int = 0
    # Whether a class that is not among those is taken not to exist.
    has_no_other_classes: bool = False

    @property
    def open_priority_classes(self) -> list[str]:
        return sorted(name for name, value in self.priority_classes.items() if value <= self.default_priority)


@dataclass(frozen=True)
class Policy:
    """The defaults are those of a tenant made with only a name. docs/tenancy.md describes each field."""

    pod_security: str = Level.BASELINE.value
    allowed_capabilities: Sequence[str] = ()
    allowed_host_paths: Sequence[str] = ()
    allowed_host_namespaces: Sequence[str] = ()
    allowed_registries: Sequence[str] = (ANY,)
    allowed_service_accounts: Sequence[str] = ("default",)
    allow_tokens: bool = False
    allow_exec: bool = True
    allowed_secrets: Sequence[str] = ()
    allowed_priority_classes: Sequence[str] = (CLUSTER,)
    allowed_queues: Sequence[str] = ()
    allowed_tolerations: Sequence[str] = (CLUSTER,)
    allowed_storage_classes: Sequence[str] = (ANY,)
    allowed_volume_types: Sequence[str] = ()
    allowed_runtime_classes: Sequence[str] = ()
    allowed_networks: Sequence[str] = ()
    allowed_device_claims: Sequence[str] = ()
    max_priority: int = 1000
    default_run_seconds: int | None = None
    max_run_seconds: int | None = None
    stall_timeout: int | None = None
    idle_gpu_seconds: int = 1800
    max_idle_gpu_seconds: int | None = None
    max_grace_seconds: int = 3600
    default_cpu: str = "50m"
    default_memory: str = "64Mi"
    # The level that a namespace which we do not manage enforces by its own label.
    namespace_security: str = Level.PRIVILEGED.value
    cluster: ClusterTerms = ClusterTerms()

    @property
    def label_level(self) -> str:
        """For the label of a namespace of ours. It knows no exceptions, so with one we alone judge."""
        has_exceptions = self.allowed_capabilities or self.allowed_host_paths or self.allowed_host_namespaces
        return Level.PRIVILEGED.value if has_exceptions else self.pod_security

    @property
    def is_restricted(self) -> bool:
        return Level.RESTRICTED in (self.pod_security, self.namespace_security)

    @property
    def priority_classes(self) -> list[str]:
        return _spelt_out(self.allowed_priority_classes, self.cluster.open_priority_classes)

    @property
    def taints(self) -> list[str]:
        return _spelt_out(self.allowed_tolerations, self.cluster.open_taints)

    @property
    def device_claims(self) -> dict[str, dict[str, int]]:
        """What each claim that is allowed counts for. It may be listed once for each resource."""
        claims: dict[str, dict[str, int]] = {}
        for entry in self.allowed_device_claims:
            name, _, charge = entry.partition("=")
            resource, _, count = charge.partition(":")
            claims.setdefault(name, {}).update({resource: int(count)} if count else {})
        return claims

    @property
    def default_queue(self) -> str:
        """Otherwise a job could leave the tenant's queues by naming none."""
        return "" if ANY in self.allowed_queues else next(iter(self.allowed_queues), "")

    def run_seconds(self, asked: int | None) -> int | None:
        return asked if asked is not None else self.default_run_seconds or self.max_run_seconds

    def narrow(self, target: Target) -> Target:
        """The cluster's target, as it is for this tenant."""
        return replace(
            target,
            default_queue=self.default_queue or target.default_queue,
            allow_tokens=self.allow_tokens,
            restricted=self.is_restricted,
            hides_gpus=True,
            device_claims={name: charge for name, charge in self.device_claims.items() if charge},
        )


# The fields of `Policy` that come from the tenant's place on a cluster, and that nobody sets for the tenant.
PLACEMENT_FIELDS = ("namespace_security", "cluster")


def _spelt_out(allowed: Sequence[str], open_to_all: Sequence[str]) -> list[str]:
    return [name for entry in allowed for name in (open_to_all if entry == CLUSTER else [entry])]


def permits(allowed: Sequence[str], name: str, *, privileged: bool = False) -> bool:
    return name in allowed or (ANY in allowed and not privileged)


def refusal(what: str, allowed: Sequence[str], otherwise: str = "leave it out") -> str:
    """A message that says what would be accepted."""
    named = ", ".join(name for name in allowed if name != ANY)
    choice = f"use {named}" if named else otherwise
    return f"{what} is not allowed for this tenant; {choice}, or ask a platform admin"
