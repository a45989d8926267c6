"""Deleting what an attempt left in the cluster. Every delete names a UID, so none can hit a successor."""

from collections.abc import Collection, Iterable

from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.jobs.logs.store import delete_job_logs
from jobsvc.jobs.models import Attempt, ClusterObject
from jobsvc.specs.gang import pod_finalizer
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD, Resource
from jobsvc.sql import Prepared, Slot
from workers.observe.store import attempt_key, record_gone, record_seen
from workers.reconcile.lease import Turn

# The poll or the watcher usually says so sooner.
RECHECK_SECONDS = 1


@Prepared
def _owners_of(attempt: Slot) -> QuerySet[ClusterObject]:
    return ClusterObject.objects.filter(attempt=attempt).exclude(resource=POD.key).order_by("-id")


def find_owner(attempt: Attempt) -> ClusterObject | None:
    return _owners_of.first(attempt.id)


def recover_owner(turn: Turn, attempt: Attempt) -> ClusterObject | None:
    """The owner, even if a worker died between creating and recording it."""
    if owner := find_owner(attempt):
        return owner
    found = turn.client.find(attempt.owner_resource, turn.tenant.namespace, turn.job.name)
    if found and attempt_key(found) == (attempt.job_id, attempt.number):
        record_seen(turn.cluster, attempt.owner_resource, [found])
    return find_owner(attempt)


def delete_pods(turn: Turn, pods: Iterable[Pod], *, force: bool = False) -> None:
    gone = []
    for pod in pods:
        if not turn.has_time():
            break
        if force:
            _release(turn, pod)
        if not _delete(turn, POD, pod.name, pod.uid, force=force):
            gone.append(pod.uid)
    if gone:
        record_gone(turn.cluster, gone)


def make_way(turn: Turn, pods: Collection[Pod]) -> None:
    """Deletes pods whose replacements need their names, though a scheduler would keep them until then."""
    for pod in pods:
        _release(turn, pod)
    delete_pods(turn, pods)


def _release(turn: Turn, pod: Pod) -> None:
    finalizer, namespace = pod_finalizer(turn.plan), turn.tenant.namespace
    found = turn.client.find(POD, namespace, pod.name) if finalizer and turn.has_time() else None
    if found and finalizer in (present := found["metadata"].get("finalizers", [])):
        others = [name for name in present if name != finalizer]
        turn.client.patch(POD, namespace, pod.name, pod.uid, {"metadata": {"finalizers": others}})


def remove_objects(turn: Turn, attempt: Attempt) -> bool:
    """Deletes the owner and all that it owns, and says whether they are gone yet."""
    owner = recover_owner(turn, attempt)
    if owner and not owner.gone_at:
        if _delete(turn, attempt.owner_resource, owner.name, owner.uid, dependents_first=True):
            turn.look_again(RECHECK_SECONDS)
            return False
        record_gone(turn.cluster, [owner.uid])
    # Usually these have gone before their owner. They have not if it was deleted by hand.
    if present := attempt.remaining_pods():
        delete_pods(turn, present)
        turn.look_again(RECHECK_SECONDS)
        return False
    turn.save(attempt, removed_at=timezone.now())
    return True


def remove_strays(turn: Turn) -> None:
    """Deletes objects that turned up after their attempt was removed: a create that was answered late."""
    removed = {attempt.id: attempt for attempt in turn.attempts if attempt.removed_at}
    for stray in ClusterObject.objects.filter(attempt__in=removed, gone_at=None) if removed else ():
        resource = POD if stray.resource == POD.key else removed[stray.attempt_id].owner_resource
        if turn.has_time() and not _delete(turn, resource, stray.name, stray.uid):
            record_gone(turn.cluster, [stray.uid])


def _delete(turn: Turn, resource: Resource, name: str, uid: str, **how: bool) -> bool:
    return turn.client.delete(resource, turn.tenant.namespace, name, uid, **how)


def tidy_job(turn: Turn) -> None:
    job = turn.job
    for attempt in turn.attempts:
        if attempt.removed_at or not attempt.remove_at:
            continue
        # A pod that runs now was created by a worker that died before recording it.
        if job.deleted_at or attempt.remove_at <= timezone.now() or any(pod.active for pod in attempt.pods()):
            remove_objects(turn, attempt)
        else:
            turn.look_again(attempt.remove_at)
    if job.deleted_at and all(attempt.removed_at for attempt in turn.attempts):
        delete_job_logs(job.id)
        with turn.guarded():
            job.tenant.jobs.filter(pk=job.pk).delete()
