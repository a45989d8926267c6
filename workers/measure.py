"""Measuring what a cluster's jobs use. A Prometheus that is slow ties up one worker process at most."""

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.wake import wake
from jobsvc.locks import one_of
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Cluster
from jobsvc.utilisation.recording import record_use
from workers.due import make_due


def wake_measuring() -> None:
    # A job must lose its flag even if its cluster's Prometheus has been unset.
    flagged = Job.objects.filter(state=State.RUNNING, reason=Reason.IDLE_GPUS)
    with_flags = set(flagged.values_list("placement__cluster", flat=True).distinct())
    for cluster in Cluster.objects.all():
        if cluster.prometheus or cluster.id in with_flags:
            wake("measure", cluster.id)


def measure_cluster(cluster_id: int) -> None:
    with one_of(1, f"measure {cluster_id}") as is_ours:
        if is_ours and (cluster := Cluster.objects.filter(pk=cluster_id).first()):
            make_due(cluster, record_use(cluster))
