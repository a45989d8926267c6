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
    """The walks of one pass. A job joins a cluster's line once its better choices have turned it away.

    Clusters with free nodes come first. One that looks full is still tried in the end, as it may grow.
    """

    def joins(placement: Placement, walked: Sequence[Placement], job: Job) -> bool:
        choices, earlier = open_choices(job, placements), iter(walked)
        # Each `in` uses up the walks as far as its match, so they must have come in the job's order.
        return placement in choices and all(each in earlier for each in choices[: choices.index(placement)])

    unpaused = [each for each in placements if not each.cluster.paused_at]
    # A job that wants them in another order may need a round for each of its choices.
    order = unpaused * len(unpaused)
    for minds_capacity in (True, False) if len(unpaused) > 1 else (False,):
        for step, placement in enumerate(order):
            yield Line(placement, last, partial(joins, placement, order[:step]), minds_capacity)
