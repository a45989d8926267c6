"""Pruning what has outlived its retention period, in batches small enough not to be noticed."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Func, QuerySet, UUIDField
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.code.pruning import prune_copies, prune_snapshots
from jobsvc.jobs.actions import discard_jobs
from jobsvc.jobs.logs.store import delete_job_logs
from jobsvc.jobs.models import Delivery, IdempotencyKey, Job, Log
from jobsvc.jobs.states import UNFINISHED
from jobsvc.locks import one_of
from jobsvc.nodes.faults import prune_faults
from jobsvc.sweeps.models import Sweep

BATCH = 1000
# Each job takes several requests to the storage.
LOG_BATCH = 200
# Each may have 10,000 trials.
SWEEP_BATCH = 10
IDEMPOTENCY_KEY_DAYS = 7
DELIVERY_DAYS = 30


def prune() -> None:
    with one_of(1, "prune") as is_ours:
        if not is_ours:
            return
        _delete_all(IdempotencyKey.objects.filter(created_at__lt=_days_ago(IDEMPOTENCY_KEY_DAYS)))
        _delete_all(Delivery.objects.filter(created_at__lt=_days_ago(DELIVERY_DAYS), next_try_at=None))
        _delete_all(Session.objects.filter(expire_date__lt=timezone.now()))
        prune_faults()
        if settings.KEEP_JOBS_DAYS:
            _retire_jobs(_days_ago(settings.KEEP_JOBS_DAYS))
        if settings.KEEP_LOGS_DAYS:
            _expire_logs(_days_ago(settings.KEEP_LOGS_DAYS))
        prune_snapshots()
        prune_copies()


def _days_ago(days: float) -> datetime:
    return timezone.now() - timedelta(days=days)


def _delete_all(rows: QuerySet[Any]) -> None:
    while rows.filter(pk__in=rows.values("pk")[:BATCH]).delete()[0]:
        pass


def _retire_jobs(before: datetime) -> None:
    """Deletes them as a user would, so that their leftovers and logs go first. A batch at a time."""
    old = Job.objects.filter(finished_at__lt=before)
    room = BATCH - old.exclude(due_at=None).exclude(deleted_at=None).count()
    dependency = Func("depends_on", function="unnest", output_field=UUIDField())
    awaited = Job.objects.filter(state__in=UNFINISHED).annotate(dependency=dependency).values("dependency")
    batch = old.filter(deleted_at=None).exclude(pk__in=awaited).values_list("pk", flat=True)[: max(room, 0)]
    discard_jobs(list(batch))
    sweeps = Sweep.objects.filter(finished_at__lt=before).exclude(pk__in=awaited)
    sweeps.filter(pk__in=sweeps.values("pk")[:SWEEP_BATCH]).delete()


def _expire_logs(before: datetime) -> None:
    """A job is marked last, so that one whose files did not all go is found again."""
    keeping = Job.objects.filter(finished_at__lt=before, logs_expired_at=None).order_by("finished_at")
    for job_id in keeping.values_list("id", flat=True)[:LOG_BATCH]:
        Log.objects.filter(pod__attempt__job=job_id).update(parts=[], complete=False, due_at=None, lease=None)
        delete_job_logs(job_id)
        Job.objects.filter(pk=job_id).update(logs_expired_at=Now())
