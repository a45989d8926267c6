"""Pruning what has outlived its retention period, in batches small enough not to be noticed."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Func, QuerySet, UUIDField
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.jobs.models import Delivery, IdempotencyKey, Job
from jobsvc.jobs.states import UNFINISHED
from workers.locks import one_of

BATCH = 1000
IDEMPOTENCY_KEY_DAYS = 7
DELIVERY_DAYS = 30


def prune() -> None:
    with one_of(1, "prune") as is_ours:
        if not is_ours:
            return
        _delete_all(IdempotencyKey.objects.filter(created_at__lt=_days_ago(IDEMPOTENCY_KEY_DAYS)))
        _delete_all(Delivery.objects.filter(created_at__lt=_days_ago(DELIVERY_DAYS), next_try_at=None))
        if settings.KEEP_JOBS_DAYS:
            _retire_jobs(_days_ago(settings.KEEP_JOBS_DAYS))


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
    batch = old.filter(deleted_at=None).exclude(pk__in=awaited).values("pk")[: max(room, 0)]
    Job.objects.filter(pk__in=batch).update(deleted_at=Now(), due_at=Now())
