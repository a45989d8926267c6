"""What the service keeps for a job, and hands to each of its attempts."""

from dataclasses import dataclass, field

from jobsvc.specs.findings import Json


@dataclass(frozen=True)
class Supplies:
    """Settled at submission and stored as JSON, so a new field needs a default and a plain JSON type."""

    # Of the Secrets that its pods name, those that are stored here. The rest are the namespace's own.
    secrets: list[str] = field(default_factory=list)
    # How many ConfigMaps its code takes.
    code_parts: int = 1
    # The name and the selector of each Service that came in its file.
    services: list[Json] = field(default_factory=list)


class SupplyLostError(Exception):
    """What a job was accepted with is gone. The text is for its owner."""
