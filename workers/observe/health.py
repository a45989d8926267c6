"""Whether a cluster answers, as its polls find, and when to poll it next."""

import logging
from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from jobsvc.cluster.errors import BusyError, ClusterError
from jobsvc.tenants.models import Cluster

logger = logging.getLogger(__name__)

LONGEST_PAUSE = timedelta(seconds=30)
# A large or busy cluster is polled less often: the rest after a poll is this many times as long as it took.
REST = 9


def due_for_poll() -> QuerySet[Cluster]:
    return Cluster.objects.exclude(next_poll_at__gt=Now())


def mark_polled(cluster: Cluster, took: timedelta, **findings: object) -> None:
    next_poll_at = Now() + min(REST * took, LONGEST_PAUSE)
    Cluster.objects.filter(pk=cluster.pk).update(
        unreachable_since=None, next_poll_at=next_poll_at, **findings
    )


def mark_unreachable(cluster: Cluster, error: ClusterError) -> None:
    """Workers leave the cluster's jobs alone until a poll gets through again."""
    logger.warning("Cluster %s is unreachable: %s", cluster.name, error)
    now = timezone.now()
    pause = min((now - (cluster.unreachable_since or now)) / 4, LONGEST_PAUSE)
    if isinstance(error, BusyError):
        pause = max(pause, timedelta(seconds=error.retry_after))
    Cluster.objects.filter(pk=cluster.pk).update(
        unreachable_since=Coalesce("unreachable_since", Now()),
        next_poll_at=now + pause,
        last_error=str(error),
    )
