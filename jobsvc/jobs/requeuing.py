"""Sending an admitted job back to its place in the queue. It costs no retry and no disruption."""

from collections.abc import Iterable

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import LIVE, State
from jobsvc.jobs.transitions import begin_stopping
from jobsvc.specs.status.reasons import Reason


def requeue(job: Job, reason: Reason, message: str, *, actor: str = "") -> None:
    """It is queued only once its pods have stopped, so it never runs in two places."""
    # The time that it has left is worked out again at its next launch.
    fields = {"reclaimed": reason is Reason.RECLAIMED, "deadline_at": None, "launch_after": None}
    begin_stopping(job, State.QUEUED, reason, message, actor=actor, **fields)


def move(job: Job, message: str, *, actor: str = "") -> None:
    """Its present cluster becomes its last choice."""
    if job.placement_id in job.placements:
        job.set_placements(sorted(job.placements, key=lambda pk: pk == job.placement_id))
        job.save(update_fields=["placements", "resource_set"])
    requeue(job, Reason.MOVED, message, actor=actor)


def make_give_way(jobs: Iterable[Job], message: str) -> None:
    """Leaves alone any that has begun to stop, or has been admitted anew, since it was read."""
    read = {job.pk: (job.admitted_at, job.borrowed) for job in jobs}
    locked = Job.objects.filter(pk__in=read).order_by("pk").select_for_update(no_key=True)
    for job in locked if read else ():
        if job.state in LIVE and (job.admitted_at, job.borrowed) == read[job.pk]:
            requeue(job, Reason.RECLAIMED, message)
