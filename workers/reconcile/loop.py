"""Reconciling a cluster's due jobs, one placement after another, so that no burst holds up the others."""

import logging
import random
import time
from contextlib import suppress

from django.db.models import Exists, OuterRef, QuerySet

from jobsvc.cluster.errors import BusyError, ClusterError, UnreachableError
from jobsvc.jobs.models import AttemptPhase
from jobsvc.jobs.states import LIVE, State
from jobsvc.jobs.wake import mark_taken, wake
from jobsvc.locks import one_of
from jobsvc.logging import logged_with
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Placement
from workers.backoff import backoff
from workers.reconcile.cleanup import clean_up, remove_strays
from workers.reconcile.deletion import let_pods_go
from workers.reconcile.lease import Lease, LeaseLostError, due_jobs
from workers.reconcile.run import run_job
from workers.reconcile.stop import stop_attempt, stop_job

logger = logging.getLogger(__name__)

# After this long the task makes way for those of other clusters.
TASK_SECONDS = 5
# How soon a task that is busy with one tenant's burst notices another's job.
REREAD_SECONDS = 0.2
LONGEST_BACKOFF_SECONDS = 60


def placements_with_work() -> QuerySet[Placement]:
    has_due_job = Exists(due_jobs().filter(placement=OuterRef("pk")))
    return Placement.objects.filter(has_due_job, cluster__unreachable_since=None)


def reconcile_cluster(cluster_id: int) -> None:
    with_work = placements_with_work().filter(cluster=cluster_id).select_related("tenant", "cluster")
    if with_work:
        # The slots also keep a cluster that hangs from tying up every worker.
        with one_of(with_work[0].cluster.concurrency, f"drive {cluster_id}") as is_ours:
            # With every slot taken the message stays pending, so that no more are sent in vain.
            if not is_ours:
                return
            mark_taken("drive", [cluster_id])
            if not _reconcile_due_jobs(with_work):
                return
    mark_taken("drive", [cluster_id])
    # Work that came just now may have sent no message, or one that found every slot taken.
    if with_work.all().exists():
        wake("drive", cluster_id)


def _reconcile_due_jobs(placements: QuerySet[Placement]) -> bool:
    """False if the cluster should be left in peace for now."""
    stop_at, found_one = time.monotonic() + TASK_SECONDS, True
    reread_at = time.monotonic() + REREAD_SECONDS
    while found_one and time.monotonic() < stop_at:
        found_one = False
        if time.monotonic() > reread_at:
            placements, reread_at = placements.all(), time.monotonic() + REREAD_SECONDS
        for placement in placements:
            if lease := Lease.claim(placement):
                found_one = True
                with logged_with(job_id=str(lease.job.id)):
                    if not reconcile(lease):
                        return False
    return True


def reconcile(lease: Lease) -> bool:
    """Takes the job a step further and releases it. False if the cluster should be left in peace for now."""
    try:
        _step(lease)
    except LeaseLostError:
        lease.look_again(0)
    except UnreachableError as error:
        # One request may hang by itself, as on a slow webhook. Only the poll says that a cluster is down.
        logger.warning("Job %s got no answer from the cluster: %s", lease.job.id, error)
        wake("poll", lease.placement.cluster_id)
        _retry_later(lease, Reason.CLUSTER_ERROR, "The cluster did not answer; trying again.")
        return False
    except ClusterError as error:
        logger.warning("Job %s met an error in the cluster: %s", lease.job.id, error)
        pause = error.retry_after if isinstance(error, BusyError) else 0
        message = f"Trying again after an error in the cluster: {error}"
        _retry_later(lease, Reason.CLUSTER_ERROR, message, pause)
        return not pause
    except Exception:
        # One job that always raises must not stall the others.
        logger.exception("Job %s could not be advanced", lease.job.id)
        message = "The service failed on this job and keeps trying; tell its admin."
        _retry_later(lease, Reason.INTERNAL_ERROR, message)
        return True
    lease.release()
    return True


def _step(lease: Lease) -> None:
    try:
        _advance(lease)
    finally:
        let_pods_go(lease)


def _advance(lease: Lease) -> None:
    remove_strays(lease)
    if lease.job.state in LIVE:
        run_job(lease)
    elif lease.job.state == State.STOPPING:
        stop_job(lease)
    else:
        # Only a job that was abandoned still has an attempt to stop.
        unstopped = (each for each in lease.attempts if not each.has_reached(AttemptPhase.STOPPED))
        if all(stop_attempt(lease, attempt, discard=True, may_linger=True) for attempt in unstopped):
            clean_up(lease)


def _retry_later(lease: Lease, reason: Reason, message: str, at_least: float = 0) -> None:
    job = lease.job
    # A single hiccup is not worth telling, and a stopping job's reason is that of its outcome.
    if job.errors_in_a_row and job.state in LIVE:
        with suppress(LeaseLostError):
            lease.report(State(job.state), reason, message)
    pause = backoff(1, job.errors_in_a_row, LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)
    lease.release_after_error(max(pause, at_least))
