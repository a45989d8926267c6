"""What a platform admin allows a tenant's jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

# In a list of names: any that is not privileged.
ANY = "*"


class Level(StrEnum):
    """Kubernetes' Pod Security Standards, the loosest first."""

    PRIVILEGED = "privileged"
    BASELINE = "baseline"
    RESTRICTED = "restricted"

    @property
    def rank(self) -> int:
        return list(Level).index(self)


@dataclass(frozen=True)
class Policy:
    """The defaults are those of a tenant made with only a name. docs/tenancy.md describes each field."""

    pod_security: str = Level.BASELINE.value
    allowed_registries: Sequence[str] = (ANY,)
    allowed_service_accounts: Sequence[str] = ("default",)
    allow_tokens: bool = False
    allowed_secrets: Sequence[str] = ()
    allowed_priority_classes: Sequence[str] = (ANY,)
    allowed_queues: Sequence[str] = (ANY,)
    allowed_tolerations: Sequence[str] = (ANY,)
    allowed_storage_classes: Sequence[str] = (ANY,)
    max_priority: int = 1000
    default_run_seconds: int | None = None
    max_run_seconds: int | None = None
    max_grace_seconds: int = 3600
    default_cpu: str = "50m"
    default_memory: str = "64Mi"
    # The level that a namespace which we do not manage enforces by its own label.
    namespace_security: str = Level.PRIVILEGED.value

    @property
    def default_queue(self) -> str:
        """Otherwise a job could leave the tenant's queues by naming none."""
        return "" if ANY in self.allowed_queues else next(iter(self.allowed_queues), "")

    def run_seconds(self, asked: int | None) -> int | None:
        return asked if asked is not None else self.default_run_seconds or self.max_run_seconds


def permits(allowed: Sequence[str], name: str, *, privileged: bool = False) -> bool:
    return name in allowed or (ANY in allowed and not privileged)


def refusal(what: str, allowed: Sequence[str], otherwise: str = "leave it out") -> str:
    """A message that says what would be accepted."""
    named = ", ".join(name for name in allowed if name != ANY)
    choice = f"use {named}" if named else otherwise
    return f"{what} is not allowed for this tenant; {choice}, or ask a platform admin"
