"""Celery's tasks. Each only says where to look, so any may be lost, repeated or cut off."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from celery.signals import task_prerun
from django.db import close_old_connections
from django.db.models import QuerySet

from jobsvc.celery import app
from jobsvc.database.compiled import compiled
from jobsvc.jobs.admission.admit import admit_jobs, placements_with_a_line, placements_with_changes
from jobsvc.jobs.admission.lending import share_cluster, sharing_clusters
from jobsvc.jobs.usage.metering import meter_active_jobs
from jobsvc.jobs.wake import mark_taken, wake
from jobsvc.schedules.firing import due_schedules, fire
from jobsvc.sweeps.trials import advance_sweep, sweeps_with_work
from jobsvc.volumes.tending import tend_volumes
from workers.logs.archive import archive_cluster, clusters_with_due_logs
from workers.logs.silence import wake_silent_jobs
from workers.measure import measure_clusters
from workers.observe.health import due_for_poll
from workers.observe.poll import poll_if_due
from workers.reconcile.loop import placements_with_work, reconcile_cluster
from workers.retention import prune
from workers.webhooks import TIME_LIMIT_SECONDS, notify_webhook, webhooks_with_work

Subjects = Callable[[], list[int | UUID]]


def _marking_taken(name: str, work: Callable[..., None]) -> Callable[[int | str], None]:
    def task(subject: int | str) -> None:
        mark_taken(name, [subject])
        work(subject)

    return task


# These three mark their message as taken themselves, once they have their lock.
app.task(name="admit")(admit_jobs)
app.task(name="share")(share_cluster)
app.task(name="drive")(reconcile_cluster)
app.task(name="archive")(_marking_taken("archive", archive_cluster))
app.task(name="poll")(_marking_taken("poll", poll_if_due))
app.task(name="notify", soft_time_limit=TIME_LIMIT_SECONDS)(_marking_taken("notify", notify_webhook))
app.task(name="measure")(measure_clusters)
app.task(name="trials")(_marking_taken("trials", advance_sweep))
app.task(name="fire")(_marking_taken("fire", fire))
app.task(name="meter")(meter_active_jobs)
app.task(name="stalls")(wake_silent_jobs)
app.task(name="volumes")(tend_volumes)
app.task(name="prune")(prune)


def _subjects(find: Callable[[], QuerySet[Any]], field: str = "pk") -> Subjects:
    return compiled(lambda: find().order_by().values_list(field, flat=True).distinct())


# Each task, and what finds its subjects.
DUE_WORK: dict[str, Subjects] = {
    "drive": _subjects(placements_with_work, "cluster"),
    "admit": _subjects(placements_with_changes, "tenant"),
    "archive": _subjects(clusters_with_due_logs),
    "trials": _subjects(sweeps_with_work),
    "notify": _subjects(webhooks_with_work),
    # It reads this process's clock, so it cannot be compiled.
    "fire": lambda: list(due_schedules().values_list("pk", flat=True)),
}
SURVEYED = {
    "poll": _subjects(due_for_poll),
    "share": _subjects(sharing_clusters),
    # In case something has made room without leaving a record, such as a repair of the database.
    "admit": _subjects(placements_with_a_line, "tenant"),
}


def _wake_each(tasks: Mapping[str, Subjects]) -> None:
    for task, find_subjects in tasks.items():
        for subject in find_subjects():
            wake(task, str(subject) if isinstance(subject, UUID) else subject)


@app.task(name="sweep")
def wake_due_work() -> None:
    """Finds the jobs whose time has come, or whose message was lost."""
    _wake_each(DUE_WORK)


@app.task(name="survey")
def wake_polls_and_queues() -> None:
    _wake_each(SURVEYED)


@task_prerun.connect
def drop_broken_connections(**signal: object) -> None:
    close_old_connections()
