"""Closing a trial once its job has ended and its last metrics are read."""

from collections.abc import Sequence
from math import isfinite

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobsvc.jobs.models import Job, Log
from jobsvc.jobs.states import FINAL, State
from jobsvc.jobs.wake import wake
from jobsvc.metrics.models import Series
from jobsvc.metrics.queries import latest_values
from jobsvc.specs.metrics import as_json
from jobsvc.sweeps.models import OPEN, Trial, sweep_id_of

TASK = "trials"


def follow_jobs(moved: Sequence[Job], **signal: object) -> None:
    """It must not lock the sweep, which is locked before its jobs."""
    if ended := [job for job in moved if job.is_finished and sweep_id_of(job)]:
        close_trials(Trial.objects.filter(job__in=ended))
        for sweep_id in {sweep_id_of(job) for job in ended}:
            wake(TASK, str(sweep_id))


def ready_to_close(trials: QuerySet[Trial]) -> QuerySet[Trial]:
    """A job ends without its whole log if the archiver is down. One that could be best waits for the rest."""
    unread = Log.objects.filter(pod__attempt__job=OuterRef("job"), due_at__isnull=False)
    has_metrics = Series.objects.filter(job=OuterRef("job"))
    is_awaited = Q(Exists(has_metrics), Exists(unread), job__state=State.SUCCEEDED)
    return trials.filter(Q(job=None) | (Q(job__state__in=FINAL) & ~is_awaited), state=OPEN)


def close_trials(among: QuerySet[Trial]) -> None:
    ready = ready_to_close(among).select_related("job", "sweep").defer("sweep__source")
    trials = list(ready.order_by("id").select_for_update(of=["self"], no_key=True))
    latest = latest_values(trial.job for trial in trials if trial.job)
    for trial in trials:
        if not (job := trial.job):
            trial.state, trial.message = State.CANCELLED, "Its job was deleted before its metrics were read."
            continue
        trial.state, trial.message = job.state, job.message
        trial.metrics = {name: as_json(value) for name, value in latest[job.id].items()}
        value = latest[job.id].get(trial.sweep.metric)
        if job.state == State.SUCCEEDED and value is not None and isfinite(value):
            trial.value = value
    Trial.objects.bulk_update(trials, ["state", "message", "metrics", "value"])
