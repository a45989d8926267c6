"""Which of a tenant's clusters a job goes to: the first of its own that is open and has room."""

from collections.abc import Iterator, Sequence
from functools import partial

from jobsvc.jobs.admission.line import Line
from jobsvc.jobs.admission.order import Rank
from jobsvc.jobs.models import Job
from jobsvc.tenants.models import Cluster, Placement


def open_choices(job: Job, placements: Sequence[Placement]) -> list[Placement]:
    """A cluster that does not answer is waited for only if there is no other."""
    unpaused = [each for each in job.choices_among(placements) if not each.cluster.paused_at]
    return [each for each in unpaused if not each.cluster.unreachable_since] or unpaused


def paused_for(job: Job, placements: Sequence[Placement]) -> Cluster | None:
    """The cluster that it waits for, if all of its own are paused."""
    return None if open_choices(job, placements) else job.choices_among(placements)[0].cluster


def lines_of(placements: Sequence[Placement], last: Rank | None) -> Iterator[Line]:
    """The walks of one pass: first choices before second ones, and clusters with free nodes before the rest.

    A cluster that looks full is still tried in the end, as it may grow.
    """

    def chooses(placement: Placement, among_first: int, job: Job) -> bool:
        return placement in open_choices(job, placements)[:among_first]

    unpaused = [each for each in placements if not each.cluster.paused_at]
    for minds_capacity in (True, False) if len(unpaused) > 1 else (False,):
        for among_first in range(1, len(unpaused) + 1):
            for placement in unpaused:
                yield Line(placement, last, partial(chooses, placement, among_first), minds_capacity)
