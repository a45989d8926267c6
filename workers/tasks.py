"""Celery's tasks. Each only says where to look, so any may be lost, repeated or cut off."""

from collections.abc import Sequence

from celery import Task
from celery.signals import task_prerun
from django.db import close_old_connections
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from jobsvc.celery import app
from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.usage.metering import meter_active_jobs
from jobsvc.jobs.wake import gather, mark_taken, wake
from jobsvc.sql import Prepared
from jobsvc.tenants.models import Cluster, Tenant
from workers.logs.archive import archive_cluster, clusters_with_due_logs
from workers.observe.poll import poll_cluster
from workers.reconcile.loop import drive_cluster, tenants_with_work
from workers.retention import prune
from workers.webhooks import TIME_LIMIT_SECONDS, notify_webhook, webhooks_with_work

app.task(name="admit")(admit_jobs)
app.task(name="archive")(archive_cluster)
app.task(name="drive")(drive_cluster)
app.task(name="meter")(meter_active_jobs)
app.task(name="poll")(poll_cluster)
app.task(name="notify", soft_time_limit=TIME_LIMIT_SECONDS)(notify_webhook)
app.task(name="prune")(prune)


_to_drive = Prepared(lambda: tenants_with_work().order_by().values_list("cluster", flat=True).distinct())
_to_archive = Prepared(lambda: clusters_with_due_logs().values_list("id", flat=True))
_to_notify = Prepared(lambda: webhooks_with_work().values_list("id", flat=True))


@app.task(name="sweep")
def sweep() -> None:
    """Finds the jobs whose time has come, or whose message was lost."""
    for cluster_id in _to_drive():
        wake("drive", cluster_id)
    for cluster_id in _to_archive():
        wake("archive", cluster_id)
    for webhook_id in _to_notify():
        wake("notify", str(webhook_id))


@app.task(name="survey")
def survey() -> None:
    """Has every cluster polled and every queue looked at."""
    for cluster_id in Cluster.objects.exclude(retry_at__gt=Now()).values_list("id", flat=True):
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
