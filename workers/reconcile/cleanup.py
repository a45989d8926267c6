"""Deleting what an attempt left in the cluster. Every delete names a UID, so none can hit a successor."""

from collections.abc import Collection, Iterable, Sequence

from django.utils import timezone

from jobsvc.jobs.logs.store import delete_job_logs
from jobsvc.jobs.models import Attempt, AttemptPhase, ClusterObject, Job
from jobsvc.specs.gang import pod_finalizer
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD
from workers.logs.wait import wait_for_logs
from workers.observe.store import attempt_key, record_gone, record_seen
from workers.reconcile.attempt import mark_removed
from workers.reconcile.lease import Lease

# The poll or the watcher usually says so sooner.
RECHECK_SECONDS = 1


def clean_up(lease: Lease) -> None:
    """An inactive job's leftovers go when their time is up, and a deleted job's row after them."""
    job = lease.job
    for attempt in lease.attempts:
        if attempt.phase != AttemptPhase.STOPPED:
            continue
        assert attempt.remove_at
        # A pod that runs now was created by a worker that died before recording it.
        if job.deleted_at or attempt.remove_at <= timezone.now() or any(pod.active for pod in attempt.pods()):
            remove_objects(lease, attempt)
        else:
            lease.look_again(attempt.remove_at)
    if job.deleted_at and all(attempt.phase == AttemptPhase.REMOVED for attempt in lease.attempts):
        delete_job_logs(job.id)
        with lease.guarded():
            Job.objects.filter(pk=job.pk).delete()


def logs_are_stored(lease: Lease, attempt: Attempt, pods: Sequence[Pod], *, ended_only: bool = False) -> bool:
    """Whether these pods may be deleted. If not, the job is looked at again as soon as they may."""
    if until := wait_for_logs(attempt, pods, ended_only=ended_only):
        lease.look_again(until)
    return until is None


def recover_owner(attempt: Attempt) -> ClusterObject | None:
    """The owner, even if a worker died between creating and recording it."""
    if owner := attempt.owner():
        return owner
    found = attempt.client.find(attempt.owner_resource, attempt.namespace, attempt.job.name)
    if found and attempt_key(found) == (attempt.job_id, attempt.number):
        record_seen(attempt.cluster, attempt.owner_resource, [found])
    return attempt.owner()


def delete_pods(lease: Lease, attempt: Attempt, pods: Iterable[Pod], *, force: bool = False) -> None:
    gone = []
    for pod in pods:
        if not lease.has_time():
            break
        if force:
            _release(lease, attempt, pod)
        if not attempt.client.delete(POD, attempt.namespace, pod.name, pod.uid, force=force):
            gone.append(pod.uid)
    if gone:
        record_gone(attempt.cluster, gone)


def make_way(lease: Lease, attempt: Attempt, pods: Collection[Pod]) -> None:
    """Deletes pods whose replacements need their names, though a scheduler would keep them until then."""
    for pod in pods:
        _release(lease, attempt, pod)
    delete_pods(lease, attempt, pods)


def _release(lease: Lease, attempt: Attempt, pod: Pod) -> None:
    client, finalizer = attempt.client, pod_finalizer(attempt.plan)
    found = client.find(POD, attempt.namespace, pod.name) if finalizer and lease.has_time() else None
    if found and finalizer in (present := found["metadata"].get("finalizers", [])):
        others = [name for name in present if name != finalizer]
        client.patch(POD, attempt.namespace, pod.name, pod.uid, {"metadata": {"finalizers": others}})


def remove_objects(lease: Lease, attempt: Attempt) -> bool:
    """Deletes the owner and all that it owns, and says whether they are gone yet."""
    owner = recover_owner(attempt)
    if owner and not owner.gone_at:
        resource = attempt.owner_resource
        if attempt.client.delete(resource, attempt.namespace, owner.name, owner.uid, dependents_first=True):
            lease.look_again(RECHECK_SECONDS)
            return False
        record_gone(attempt.cluster, [owner.uid])
    # Usually these have gone before their owner. They have not if it was deleted by hand.
    if present := attempt.remaining_pods():
        delete_pods(lease, attempt, present)
        lease.look_again(RECHECK_SECONDS)
        return False
    mark_removed(lease, attempt)
    return True


def remove_strays(lease: Lease) -> None:
    """Deletes objects that turned up after their attempt was removed: a create that was answered late."""
    removed = {attempt.id: attempt for attempt in lease.attempts if attempt.phase == AttemptPhase.REMOVED}
    for stray in ClusterObject.objects.filter(attempt__in=removed, gone_at=None) if removed else ():
        attempt = removed[stray.attempt_id]
        resource = POD if stray.resource == POD.key else attempt.owner_resource
        if lease.has_time() and not attempt.client.delete(resource, attempt.namespace, stray.name, stray.uid):
            record_gone(attempt.cluster, [stray.uid])
