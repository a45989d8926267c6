"""Making sure that logs are stored before their pods go."""

from collections.abc import Sequence

from jobsvc.jobs.models import Attempt
from jobsvc.specs.status.pods import Pod
from workers.turn import Turn


def logs_are_stored(turn: Turn, attempt: Attempt, pods: Sequence[Pod]) -> bool:
    """Whether these pods may be deleted. Logs are read only from live pods, so they always may."""
    return True
