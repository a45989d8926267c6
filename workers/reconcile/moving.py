"""Sending a job back to the queue when its cluster is paused, or has no nodes for it while another might."""

from datetime import timedelta

from django.utils import timezone

from jobsvc.jobs.admission.choosing import open_choices
from jobsvc.jobs.admission.decisions import paused
from jobsvc.jobs.models import Attempt
from jobsvc.jobs.requeuing import move, requeue
from jobsvc.jobs.states import State
from jobsvc.specs.status.reasons import Reason
from workers.observe.events import WAITING_FOR_NODES
from workers.reconcile.lease import Lease

WAITING_FOR_ROOM = (*WAITING_FOR_NODES, Reason.WAITING_FOR_ADMISSION)
RECHECK_SECONDS = 30


def leaves_paused_cluster(lease: Lease) -> bool:
    """For a job that is about to get an attempt."""
    cluster = lease.placement.cluster
    if cluster.paused_at:
        with lease.guarded():
            requeue(lease.job, Reason.CLUSTER_PAUSED, paused(cluster).message)
    return bool(cluster.paused_at)


def move_if_overdue(lease: Lease, attempt: Attempt) -> None:
    job, cluster = lease.job, attempt.cluster
    if len(job.placements) < 2 or job.state != State.STARTING or job.reason not in WAITING_FOR_ROOM:
        return
    due_at = attempt.created_at + timedelta(seconds=cluster.spill_seconds)
    if due_at > timezone.now():
        lease.look_again(due_at)
    elif any(each != lease.placement for each in open_choices(job, job.tenant.all_placements)):
        message = (
            f"It got no nodes on {cluster.name} in {cluster.spill_seconds} s, and is queued for another."
        )
        with lease.guarded():
            move(job, message)
    else:
        lease.look_again(RECHECK_SECONDS)
