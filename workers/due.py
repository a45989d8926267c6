"""Telling the reconciler that there is news about some attempts."""

from collections.abc import Collection

from django.db import transaction
from django.db.models.functions import Now

from jobsvc.jobs.models import Attempt, Job
from jobsvc.jobs.wake import wake
from jobsvc.tenants.models import Cluster


def make_due(cluster: Cluster, attempt_ids: Collection[int]) -> None:
    if not attempt_ids:
        return
    jobs = Job.objects.filter(pk__in=Attempt.objects.filter(pk__in=attempt_ids).values("job"))
    with transaction.atomic(savepoint=False):
        # Locked in one order, as the poll and the watcher do this at the same time.
        locked = list(jobs.order_by("id").select_for_update(no_key=True).values_list("id", flat=True))
        Job.objects.filter(pk__in=locked).update(due_at=Now())
        wake("drive", cluster.id)
