"""Which nodes a new attempt stays off, and giving that up when it only keeps the job waiting."""

import time
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from django.conf import settings

from jobsvc.jobs.models import Attempt, AttemptOutcome
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.avoidance import Avoidance, Node, choose_avoidance
from jobsvc.specs.plan import Plan
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.view import AttemptView, Obstacle
from jobsvc.tenants.models import Cluster
from workers.observe.events import NODE, WAITING_FOR_NODES
from workers.observe.listing import listed
from workers.reconcile.attempt import start_over
from workers.reconcile.lease import Lease

# For this long one list of a cluster's nodes serves all the launches of a process.
NODES_KEPT_SECONDS = 30
NAMES_SHOWN = 3


def avoidance_for(lease: Lease, plan: Plan) -> Avoidance | None:
    cluster, earlier = lease.placement.cluster, _attempts_here(lease)
    faulty = {node for attempt in earlier for node in attempt.faulty_nodes or ()}
    if not faulty and not cluster.set_aside_nodes:
        return None
    last = earlier[-1] if earlier else None
    has_waited = last and last.outcome == AttemptOutcome.STOPPED and last.reason in WAITING_FOR_NODES
    nodes = _nodes_of(cluster, int(time.monotonic() // NODES_KEPT_SECONDS))
    avoidance = choose_avoidance(plan, nodes, faulty, cluster.set_aside_nodes, patient=not has_waited)
    if avoidance.last_resort and not has_waited:
        message = f"The job has no room without {_named(avoidance.last_resort)}, so it may run there too."
        with lease.guarded():
            change_state([lease.job], State.STARTING, Reason.ADMITTED, message)
    return avoidance


def stops_waiting(lease: Lease, attempt: Attempt, view: AttemptView, obstacle: Obstacle) -> bool:
    """For what the sizes of the nodes do not show, such as a volume that only the faulty one can reach."""
    faulty = sorted(set(attempt.avoided.barred) - set(attempt.cluster.set_aside_nodes))
    is_queued = view.gang_hold and view.gang_hold.queued
    if not faulty or obstacle.reason not in WAITING_FOR_NODES or is_queued or not view.unplaced:
        return False
    if lease.job.state != State.STARTING or any(pod.succeeded for pod in view.pods):
        return False  # Work would be lost.
    waits_since = datetime.fromisoformat(min(pod.created_at for pod in view.unplaced))
    give_up_at = waits_since + timedelta(seconds=settings.AVOID_SECONDS)
    if view.now < give_up_at:
        lease.look_again(give_up_at)
        return False
    message = f"No other node took the job in time; starting a new attempt that may use {_named(faulty)}."
    start_over(lease, attempt, obstacle.reason, message)
    return True


def with_avoided_nodes(attempt: Attempt, obstacle: Obstacle) -> Obstacle:
    """The scheduler tells of an affinity that the user did not write."""
    barred = attempt.avoided.barred
    if not barred or obstacle.reason not in WAITING_FOR_NODES:
        return obstacle
    return replace(obstacle, message=f"{obstacle.message} It avoids {_named(barred)}, which may be faulty.")


def _attempts_here(lease: Lease) -> list[Attempt]:
    return [attempt for attempt in lease.attempts if attempt.placement_id == lease.placement.pk]


@lru_cache(maxsize=8)
def _nodes_of(cluster: Cluster, period: int) -> list[Node]:
    return [Node.read(node) for node in listed(cluster, NODE)]


def _named(nodes: list[str]) -> str:
    more = f" and {len(nodes) - NAMES_SHOWN} more" * (len(nodes) > NAMES_SHOWN)
    return f"node{'s' * (len(nodes) > 1)} {', '.join(nodes[:NAMES_SHOWN])}{more}"
