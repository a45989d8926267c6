"""Making sure that logs are stored before their pods go."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from jobsvc.jobs.logs.runs import has_logs
from jobsvc.jobs.models import Attempt, Log
from jobsvc.jobs.wake import wake
from jobsvc.specs.identity import ATTEMPT_LABEL, JOB_LABEL
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD, Backend
from workers.observe.store import record_seen
from workers.reconcile.lease import Turn

logger = logging.getLogger(__name__)

# To come back later than this after a wait has run out means that the service or the cluster was down.
OUTAGE = timedelta(seconds=10)


def present_pods(turn: Turn, attempt: Attempt) -> list[Pod]:
    """An ended attempt's pods. One that we think has no log yet may have started since the last poll."""
    pods = attempt.remaining_pods()
    may_have_started = any(pod.active and not pod.started and not pod.deleting for pod in pods)
    may_be_unseen = turn.plan.backend is Backend.OPERATOR and not pods
    if attempt.stopped_at or not (may_have_started or may_be_unseen):
        return pods
    selector = f"{JOB_LABEL}={turn.job.id},{ATTEMPT_LABEL}={attempt.number}"
    for page in turn.client.pages(POD, turn.tenant.namespace, labels=selector):
        record_seen(turn.cluster, POD, page)
    return attempt.remaining_pods()


def logs_are_stored(turn: Turn, attempt: Attempt, pods: Sequence[Pod]) -> bool:
    """Whether these pods may be deleted. If not, the job gets another turn as soon as they may."""
    uids = [pod.uid for pod in pods if has_logs(pod)]
    if not uids:
        return True
    now, patience = timezone.now(), timedelta(seconds=settings.LOG_WAIT_SECONDS)
    open_logs = Log.objects.filter(pod__in=uids).exclude(due_at=None).defer("parts")
    with transaction.atomic():
        # In the order in which observations lock them.
        logs = list(open_logs.order_by("pod_id", "container", "restart").select_for_update(no_key=True))
        if new := [log.id for log in logs if log.wanted_at is None]:
            Log.objects.filter(pk__in=new).update(wanted_at=now, wait_until=now + patience, due_at=Now())
            wake("archive", turn.cluster.id)
            turn.look_again(now + patience)
        is_waiting = [_keep_waiting(turn, log, patience) for log in logs if log.awaited]
    return not new and not any(is_waiting)


def _keep_waiting(turn: Turn, log: Log, patience: timedelta) -> bool:
    now = timezone.now()
    if log.wanted_at and log.wait_until and log.wait_until <= now:
        # The archiver had no chance during an outage, so the wait begins again, once.
        is_first_wait = log.wait_until - log.wanted_at <= patience
        log.wait_until = now + patience if is_first_wait and now - log.wait_until > OUTAGE else None
        log.save(update_fields=["wait_until"])
        if log.wait_until is None:
            logger.warning("Job %s goes on without the whole log of %s", turn.job.id, log)
    if log.wait_until:
        turn.look_again(log.wait_until)
    return log.wait_until is not None
