"""Deleting what an attempt left in the cluster. Every delete names a UID, so none can hit a successor."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain

from django.utils import timezone

from jobsvc.cluster.errors import BusyError, MissingError, RefusedError
from jobsvc.jobs.logs.health import unstorable_logs
from jobsvc.jobs.logs.store import delete_job_logs
from jobsvc.jobs.models import Attempt, AttemptPhase, ClusterObject, Job
from jobsvc.specs.gang import group_resources
from jobsvc.specs.identity import JOB_LABEL
from jobsvc.specs.plan import CleanPods
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD, SERVICE, Backend
from workers.logs.wait import wait_for_logs
from workers.observe.store import attempt_key, record_gone, record_seen
from workers.reconcile.attempt import mark_removed
from workers.reconcile.deletion import delete_pods
from workers.reconcile.lease import Lease

logger = logging.getLogger(__name__)

# The poll or the watcher usually says so sooner.
RECHECK_SECONDS = 1


def clean_up(lease: Lease) -> None:
    """An inactive job's leftovers go when their time is up, and a deleted job's row after them."""
    job = lease.job
    for attempt in lease.attempts:
        if attempt.phase != AttemptPhase.STOPPED:
            continue
        assert attempt.remove_at
        present = attempt.remaining_pods()
        # A pod that runs now was created by a worker that died before recording it.
        if job.deleted_at or any(pod.active for pod in present):
            remove_objects(lease, attempt)
        elif attempt.remove_at > timezone.now():
            lease.look_again(attempt.remove_at)
            delete_halted_pods(lease, attempt, present)
        elif _may_go(lease, attempt, present):
            remove_objects(lease, attempt)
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


def awaits_log_store(lease: Lease, attempt: Attempt) -> bool:
    """Whether a stopped attempt's pods stay, as the only place that has their logs, until they expire."""
    expires_at = _expiry(attempt)
    if expires_at <= timezone.now() or not unstorable_logs().filter(pod__attempt=attempt).exists():
        return False
    lease.look_again(expires_at)
    return True


def delete_halted_pods(lease: Lease, attempt: Attempt, present: Sequence[Pod]) -> None:
    """As `cleanPodPolicy: Running` asks."""
    halted = [pod for pod in present if pod.halted]
    if halted and attempt.plan.run.clean_pods is CleanPods.RUNNING and _may_go(lease, attempt, halted):
        delete_pods(lease, attempt, halted)


def _may_go(lease: Lease, attempt: Attempt, pods: Sequence[Pod]) -> bool:
    return not awaits_log_store(lease, attempt) and (
        _expiry(attempt) <= timezone.now() or logs_are_stored(lease, attempt, pods)
    )


def _expiry(attempt: Attempt) -> datetime:
    assert attempt.halt_at
    return attempt.halt_at + timedelta(seconds=attempt.cluster.leftover_seconds)


def freeze_endpoints(attempt: Attempt) -> None:
    """Kubernetes rewrites a Service's endpoints from all its pods as each goes, unless it has no selector.

    The names that it has published stay until the Service goes.
    """
    if attempt.owner_resource == SERVICE and (owner := attempt.owner()):
        with suppress(RefusedError, BusyError):  # This only saves work.
            attempt.client.patch(
                SERVICE, attempt.namespace, owner.name, owner.uid, {"spec": {"selector": None}}
            )


def delete_pod_groups(attempt: Attempt) -> bool:
    """Volcano reserves a group's resources once it lacks pods. False if we may not delete them."""
    is_ours = attempt.plan.backend is Backend.PODS
    # An operator makes groups by its own settings, and need not give them our labels.
    served, labels = ((), f"{JOB_LABEL}={attempt.job_id}") if is_ours else (attempt.cluster.served, "")
    versions = group_resources(attempt.plan.target.gang_scheduler, served)
    resources = [resource for each in versions for resource in each if resource.kind == "PodGroup"]
    if not resources or not (owner := recover_owner(attempt)):
        return True
    client, namespace = attempt.client, attempt.namespace
    try:
        for resource in resources:
            with suppress(MissingError):
                for group in chain.from_iterable(client.pages(resource, namespace, labels=labels)):
                    metadata = group["metadata"]
                    if any(each["uid"] == owner.uid for each in metadata.get("ownerReferences", ())):
                        client.delete(resource, namespace, metadata["name"], metadata["uid"])
    except RefusedError as error:
        logger.warning("The PodGroup of job %s can only go with all its objects: %s", attempt.job_id, error)
        return False
    return True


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
        if not lease.has_time():
            return
        if stray.resource == POD.key:
            delete_pods(lease, attempt, [stray.pod])
        elif not attempt.client.delete(attempt.owner_resource, attempt.namespace, stray.name, stray.uid):
            record_gone(attempt.cluster, [stray.uid])
