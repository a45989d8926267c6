"""Measuring what jobs use. It takes one worker process, however many Prometheuses are slow."""

from concurrent.futures import ThreadPoolExecutor, as_completed

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.locks import one_of
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Cluster
from jobsvc.utilisation.prometheus import ask_about_pods
from jobsvc.utilisation.recording import record_use
from workers.due import make_due


def measure_clusters() -> None:
    with one_of(1, "measure") as is_ours:
        if not is_ours or not (clusters := _clusters_to_measure()):
            return
        # The threads only ask. The database is left to this one.
        with ThreadPoolExecutor(len(clusters)) as pool:
            asked = {
                pool.submit(
                    ask_about_pods, cluster, [each.namespace for each in cluster.placements.all()]
                ): cluster
                for cluster in clusters
            }
            for reply in as_completed(asked):
                make_due(asked[reply], record_use(asked[reply], reply.result()))


def _clusters_to_measure() -> list[Cluster]:
    # A job must lose its flag even if its cluster's Prometheus has been unset.
    flagged = Job.objects.filter(state=State.RUNNING, reason=Reason.IDLE_GPUS)
    with_flags = set(flagged.values_list("placement__cluster", flat=True).distinct())
    return [cluster for cluster in Cluster.objects.all() if cluster.prometheus or cluster.id in with_flags]
