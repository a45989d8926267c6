"""Making sure that logs are stored before their pods go."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.jobs.logs.runs import has_logs
from jobsvc.jobs.models import Attempt, Log
from jobsvc.jobs.wake import wake
from jobsvc.specs.status.pods import Pod

logger = logging.getLogger(__name__)

# To come back later than this after a wait has run out means that the service or the cluster was down.
OUTAGE = timedelta(seconds=10)


def wait_for_logs(attempt: Attempt, pods: Sequence[Pod], *, ended_only: bool = False) -> datetime | None:
    """Until when the pods must stay, or None if they may go. The archiver's finish makes the job due."""
    uids = [pod.uid for pod in pods if has_logs(pod)]
    if not uids:
        return None
    now, patience = timezone.now(), timedelta(seconds=settings.LOG_WAIT_SECONDS)
    open_logs = Log.objects.filter(pod__in=uids).exclude(due_at=None).defer("parts")
    if ended_only:
        open_logs = open_logs.filter(stage=Log.Stage.ENDED)
    with transaction.atomic():
        # In the order in which observations lock them.
        logs = list(open_logs.order_by("pod_id", "container", "restart").select_for_update(no_key=True))
        waits = [_end_of_wait(attempt, log, patience) for log in logs if log.awaited]
        if new := [log.id for log in logs if log.wanted_at is None]:
            Log.objects.filter(pk__in=new).update(wanted_at=now, wait_until=now + patience, due_at=Now())
            wake("archive", attempt.cluster.id)
            waits.append(now + patience)
    return min(filter(None, waits), default=None)


def _end_of_wait(attempt: Attempt, log: Log, patience: timedelta) -> datetime | None:
    now = timezone.now()
    if log.wanted_at and log.wait_until and log.wait_until <= now:
        # The archiver had no chance during an outage, so the wait begins again, once.
        is_first_wait = log.wait_until - log.wanted_at <= patience
        log.wait_until = now + patience if is_first_wait and now - log.wait_until > OUTAGE else None
        log.save(update_fields=["wait_until"])
        if log.wait_until is None:
            logger.warning("Job %s goes on without the whole log of %s", attempt.job_id, log)
    return log.wait_until
