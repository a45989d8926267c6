"""Deleting an attempt's pods, and seeing to it that neither a finalizer nor a dead node keeps one."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from jobsvc.cluster.errors import BusyError, ClusterError, RefusedError
from jobsvc.database.compiled import compiled
from jobsvc.jobs.models import Attempt, ClusterObject
from jobsvc.specs.findings import Json
from jobsvc.specs.gang import kueue
from jobsvc.specs.identity import FINALIZER
from jobsvc.specs.status.pods import FINAL_PHASES, Pod
from jobsvc.specs.target import POD
from workers.observe.finalizer import has_gone, release
from workers.observe.store import record_gone, record_seen
from workers.reconcile.batches import send_each
from workers.reconcile.lease import Lease

logger = logging.getLogger(__name__)

# A pod that is still there this long after its own grace period is on a node that does not answer.
SILENT_NODE_SECONDS = 120
RETRY_SECONDS = 5
# What a request showed of a pod: the pod, or whether it is still there.
Sighting = Json | bool


def delete_pods(
    lease: Lease, attempt: Attempt, pods: Iterable[Pod], *, for_name: bool = False, force: bool = False
) -> None:
    """With `for_name` or `force` Kueue's finalizer goes too, which would wait for the pod's replacement."""
    client, namespace = attempt.client, attempt.namespace
    finalizers = (FINALIZER, kueue.FINALIZER) if for_name or force else (FINALIZER,)

    def delete(pod: Pod) -> Sighting:
        if not client.delete(POD, namespace, pod.name, pod.uid, force=force):
            return False
        if for_name or force or (pod.held and (pod.ended or not pod.node)):
            # A webhook that refuses this must not keep the other pods from being deleted.
            with suppress(RefusedError, BusyError):
                return release(client, namespace, pod.name, pod.uid, finalizers) or False
        return True

    _send_and_record(lease, attempt, delete, pods)


@compiled
def _leaving_pods(job: UUID) -> QuerySet[ClusterObject]:
    is_over = Q(state__held=True, state__phase__in=FINAL_PHASES) | Q(state__deleting=True)
    return ClusterObject.objects.filter(is_over, attempt__job=job, resource=POD.key, gone_at=None)


def let_pods_go(lease: Lease) -> None:
    """Releases the pods whose end or deletion is stored. It needs no plan, so it works for any job."""
    attempts = {attempt.id: attempt for attempt in lease.attempts}
    leaving: dict[int, list[Pod]] = {}
    for row in _leaving_pods(lease.job.pk) if attempts else ():
        if row.attempt_id in attempts:  # A worker that has taken over may have begun another.
            leaving.setdefault(row.attempt_id, []).append(row.pod)
    try:
        for attempt_id, pods in leaving.items():
            if lease.has_time():
                _release(lease, attempts[attempt_id], [pod for pod in pods if pod.held])
                _force_overdue(lease, attempts[attempt_id], pods)
    except ClusterError as error:
        logger.warning("The pods of job %s cannot be released yet: %s", lease.job.id, error)
        lease.look_again(max(RETRY_SECONDS, error.retry_after if isinstance(error, BusyError) else 0))


def is_overdue(lease: Lease, pod: Pod, told_at: datetime) -> bool:
    """Whether a pod that was told to stop should long have. If not, the job is looked at again then."""
    overdue_at = told_at + timedelta(seconds=pod.grace_seconds + SILENT_NODE_SECONDS)
    if overdue_at > timezone.now():
        lease.look_again(overdue_at)
        return False
    return True


def _release(lease: Lease, attempt: Attempt, pods: Sequence[Pod]) -> None:
    client, namespace = attempt.client, attempt.namespace
    _send_and_record(lease, attempt, lambda pod: release(client, namespace, pod.name, pod.uid) or False, pods)


def _force_overdue(lease: Lease, attempt: Attempt, pods: Sequence[Pod]) -> None:
    """Kubernetes keeps a dead node's pod until the node is deleted, and a replacement needs its name."""
    deleted = (pod for pod in pods if pod.deleted_at and pod.node and not pod.ended)
    overdue = [pod for pod in deleted if is_overdue(lease, pod, datetime.fromisoformat(pod.deleted_at))]
    delete_pods(lease, attempt, overdue, force=True)


def _send_and_record(
    lease: Lease, attempt: Attempt, send: Callable[[Pod], Sighting], pods: Iterable[Pod]
) -> None:
    """The answers are stored at once, so that no request is repeated while the watcher is behind."""
    seen, gone = [], []
    try:
        for uid, sighting in send_each(lease, attempt, lambda pod: (pod.uid, send(pod)), pods):
            if isinstance(sighting, dict):
                seen.append(sighting)
            elif not sighting:
                gone.append(uid)
    finally:
        record_seen(attempt.cluster, POD, seen, {pod["metadata"]["uid"] for pod in seen if has_gone(pod)})
        if gone:
            record_gone(attempt.cluster, gone)
