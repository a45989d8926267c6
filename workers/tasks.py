"""Celery's tasks. Each only says where to look, so any may be lost, repeated or cut off."""

from collections.abc import Callable

from celery.signals import task_prerun
from django.db import close_old_connections

from jobsvc.celery import app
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


@app.task(name="sweep")
def wake_due_work() -> None:
    """Finds the jobs whose time has come, or whose message was lost."""
    for cluster_id in placements_with_work().order_by().values_list("cluster", flat=True).distinct():
        wake("drive", cluster_id)
    for tenant_id in placements_with_changes().values_list("tenant", flat=True):
        wake("admit", tenant_id)
    for cluster_id in clusters_with_due_logs().values_list("id", flat=True):
        wake("archive", cluster_id)
    for sweep_id in sweeps_with_work().values_list("id", flat=True):
        wake("trials", str(sweep_id))
    for webhook_id in webhooks_with_work().values_list("id", flat=True):
        wake("notify", str(webhook_id))
    for schedule_id in due_schedules().values_list("id", flat=True):
        wake("fire", str(schedule_id))


@app.task(name="survey")
def wake_polls_and_queues() -> None:
    for cluster_id in due_for_poll().values_list("id", flat=True):
        wake("poll", cluster_id)
    for cluster_id in sharing_clusters().values_list("id", flat=True):
        wake("share", cluster_id)
    # In case something has made room without leaving a record, such as a repair of the database.
    for tenant_id in placements_with_a_line().values_list("tenant", flat=True):
        wake("admit", tenant_id)


@task_prerun.connect
def drop_broken_connections(**signal: object) -> None:
    close_old_connections()
