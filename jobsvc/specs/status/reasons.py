"""The codes by which a job says why it waits or ended. docs/reasons.md explains each."""

from enum import StrEnum, auto


class Reason(StrEnum):
    # Before launch.
    APPROVAL_REQUIRED = auto()
    APPROVED = auto()
    QUEUED = auto()
    RESUMED = auto()
    QUOTA = auto()
    EXCEEDS_QUOTA = auto()
    DEPENDENCY = auto()
    SUSPENDED = auto()
    CLUSTER_PAUSED = auto()
    RECLAIMED = auto()
    MOVED = auto()
    DRAINED = auto()

    # While starting or running.
    ADMITTED = auto()
    CLEARING_LEFTOVERS = auto()
    WAITING_FOR_CONTROLLER = auto()
    WAITING_FOR_ADMISSION = auto()
    PODS_STARTING = auto()
    RUNNING = auto()
    UNSCHEDULABLE = auto()
    GANG_INCOMPLETE = auto()
    SCHEDULING_GATED = auto()
    RESOURCE_QUOTA = auto()
    REFUSED = auto()
    NAME_CONFLICT = auto()
    IMAGE_PULL = auto()
    MISSING_SECRET = auto()
    MISSING_CONFIG_MAP = auto()
    MISSING_VOLUME = auto()
    CONTAINER_CONFIG = auto()
    VOLUME_UNAVAILABLE = auto()
    POD_SETUP = auto()
    CRASH_LOOP = auto()
    POD_DOWN = auto()
    STALLED = auto()
    IDLE_GPUS = auto()
    CLUSTER_UNREACHABLE = auto()
    CLUSTER_ERROR = auto()
    INTERNAL_ERROR = auto()

    # A pod was taken away.
    EVICTED = auto()
    PREEMPTED = auto()
    NODE_FAULT = auto()
    POD_LOST = auto()
    OBJECT_DELETED = auto()

    # At the end.
    COMPLETED = auto()
    CANCELLED = auto()
    REJECTED = auto()
    ABANDONED = auto()
    DEACTIVATED = auto()
    UNEVEN_GANG = auto()
    DEPENDENCY_FAILED = auto()
    NOT_NEEDED = auto()
    DEADLINE_EXCEEDED = auto()
    OUT_OF_MEMORY = auto()
    CUDA_OUT_OF_MEMORY = auto()
    SHARED_MEMORY_FULL = auto()
    DISK_FULL = auto()
    NCCL_TIMEOUT = auto()
    PEER_MISSING = auto()
    NETWORK_FAULT = auto()
    LOCKED_MEMORY = auto()
    GPU_FAULT = auto()
    GPU_DRIVER = auto()
    COMMAND_NOT_FOUND = auto()
    START_ERROR = auto()
    PROBE_FAILED = auto()
    POD_FAILED = auto()
    BACKOFF_LIMIT_EXCEEDED = auto()
    ROLE_COMPLETED = auto()
    ABORTED = auto()
    TERMINATED = auto()


def known_reason(stored: str) -> Reason | None:
    """A later version may have stored one that this version does not have."""
    return Reason.__members__.get(stored.upper())
