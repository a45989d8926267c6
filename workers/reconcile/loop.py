"""Giving a cluster's due jobs their turns, tenant by tenant, so that no burst holds up the others."""

import logging
import random
import time
from contextlib import suppress

from django.db.models import Exists, OuterRef, QuerySet

from jobsvc.cluster.errors import BusyError, ClusterError, UnreachableError
from jobsvc.jobs.states import LIVE, State
from jobsvc.jobs.wake import mark_taken, wake
from jobsvc.logging import logged_with
from jobsvc.sql import Prepared, Slot
from jobsvc.tenants.models import Tenant
from workers.locks import one_of
from workers.observe.poll import mark_unreachable
from workers.reconcile.cleanup import remove_strays, tidy_job
from workers.reconcile.lease import Turn, TurnOverError, due_jobs
from workers.reconcile.run import run_job
from workers.reconcile.stop import stop_job

logger = logging.getLogger(__name__)

# After this long the task makes way for those of other clusters.
TASK_SECONDS = 5
# How soon a task that is busy with one tenant's burst notices another's job.
REREAD_SECONDS = 0.2
LONGEST_BACKOFF_SECONDS = 60


def tenants_with_work() -> QuerySet[Tenant]:
    has_due_job = Exists(due_jobs().filter(tenant=OuterRef("pk")))
    return Tenant.objects.filter(has_due_job, cluster__unreachable_since=None)


@Prepared
def _waiting_in(cluster: Slot) -> QuerySet[Tenant]:
    return tenants_with_work().filter(cluster=cluster).select_related("cluster")


def drive_cluster(cluster_id: int) -> None:
    if waiting := _waiting_in(cluster_id):
        # The slots also keep a cluster that hangs from tying up every worker.
        with one_of(waiting[0].cluster.concurrency, f"drive {cluster_id}") as is_ours:
            # With every slot taken the message stays pending, so that no more are sent in vain.
            if not is_ours:
                return
            mark_taken("drive", [cluster_id])
            if not _give_turns(cluster_id, waiting):
                return
    mark_taken("drive", [cluster_id])
    # Work that came just now may have sent no message, or one that found every slot taken.
    if _waiting_in(cluster_id):
        wake("drive", cluster_id)


def _give_turns(cluster_id: int, waiting: list[Tenant]) -> bool:
    """False if the cluster should be left in peace for now."""
    stop_at, took_turn = time.monotonic() + TASK_SECONDS, True
    reread_at = time.monotonic() + REREAD_SECONDS
    while took_turn and time.monotonic() < stop_at:
        took_turn = False
        if time.monotonic() > reread_at:
            waiting, reread_at = _waiting_in(cluster_id), time.monotonic() + REREAD_SECONDS
        for tenant in waiting:
            if turn := Turn.claim(tenant):
                took_turn = True
                with logged_with(job_id=str(turn.job.id)):
                    if not take_turn(turn):
                        return False
    return True


def take_turn(turn: Turn) -> bool:
    """False if the cluster should be left in peace for now."""
    try:
        _step(turn)
    except TurnOverError:
        turn.look_again(0)
    except UnreachableError as error:
        mark_unreachable(turn.cluster, error)
        _retry_later(turn, "cluster_error", "The cluster did not answer; trying again.")
        return False
    except ClusterError as error:
        logger.warning("Job %s met an error in the cluster: %s", turn.job.id, error)
        pause = error.retry_after if isinstance(error, BusyError) else 0
        _retry_later(turn, "cluster_error", f"Trying again after an error in the cluster: {error}", pause)
        return not pause
    except Exception:
        # One job that always raises must not stall the others.
        logger.exception("Job %s could not be advanced", turn.job.id)
        _retry_later(
            turn, "internal_error", "The service failed on this job and keeps trying; tell its admin."
        )
        return True
    turn.release()
    return True


def _step(turn: Turn) -> None:
    remove_strays(turn)
    if turn.job.state in LIVE:
        run_job(turn)
    elif turn.job.state == State.STOPPING:
        stop_job(turn)
    else:
        tidy_job(turn)


def _retry_later(turn: Turn, reason: str, message: str, at_least: float = 0) -> None:
    job = turn.job
    # A single hiccup is not worth telling, and a stopping job's reason is that of its outcome.
    if job.failed_turns and job.state in LIVE:
        with suppress(TurnOverError):
            turn.report(State(job.state), reason, message)
    backoff = min(2 ** min(job.failed_turns, 10), LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)
    turn.release(retry_in=max(backoff, at_least))
