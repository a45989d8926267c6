"""Celery's tasks. Each only says where to look, so any may be lost, repeated or cut off."""

from collections.abc import Sequence

from celery import Task
from celery.signals import task_prerun
from django.db import close_old_connections
from django.db.models import Exists, OuterRef

from jobsvc.celery import app
from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.usage.metering import meter_active_jobs
from jobsvc.jobs.wake import gather, mark_taken, wake
from jobsvc.tenants.models import Tenant
from workers.logs.archive import archive_cluster, clusters_with_due_logs
from workers.observe.health import due_for_poll
from workers.observe.poll import poll_if_due
from workers.reconcile.loop import placements_with_work, reconcile_cluster
from workers.retention import prune
from workers.webhooks import TIME_LIMIT_SECONDS, notify_webhook, webhooks_with_work

app.task(name="admit")(admit_jobs)
app.task(name="archive")(archive_cluster)
app.task(name="drive")(reconcile_cluster)
app.task(name="meter")(meter_active_jobs)
app.task(name="poll")(poll_if_due)
app.task(name="notify", soft_time_limit=TIME_LIMIT_SECONDS)(notify_webhook)
app.task(name="prune")(prune)


@app.task(name="sweep")
def wake_due_work() -> None:
    """Finds the jobs whose time has come, or whose message was lost."""
    for cluster_id in placements_with_work().order_by().values_list("cluster", flat=True).distinct():
        wake("drive", cluster_id)
    for cluster_id in clusters_with_due_logs().values_list("id", flat=True):
        wake("archive", cluster_id)
    for webhook_id in webhooks_with_work().values_list("id", flat=True):
        wake("notify", str(webhook_id))


@app.task(name="survey")
def wake_polls_and_queues() -> None:
    for cluster_id in due_for_poll().values_list("id", flat=True):
        wake("poll", cluster_id)
    has_queue = Exists(Job.objects.filter(tenant=OuterRef("pk"), state=State.QUEUED))
    for tenant_id in Tenant.objects.filter(has_queue).values_list("id", flat=True):
        wake("admit", tenant_id)


@task_prerun.connect
def begin_task(task: "Task[..., None]", args: Sequence[object], **signal: object) -> None:
    if task.name == "admit":
        gather(task.name, args)
    if task.name != "drive":  # It does so itself.
        mark_taken(task.name, args)
    close_old_connections()
