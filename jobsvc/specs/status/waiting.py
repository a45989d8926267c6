"""Why an attempt's pods are not all running: one answer, the one most worth acting on."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from jobsvc.specs.gang.request import DEFAULT_SCHEDULER
from jobsvc.specs.status.crashes import crash_loops, pod_is_down
from jobsvc.specs.status.gangs import gang_waits, gated
from jobsvc.specs.status.placement import never_fits, no_node_fits
from jobsvc.specs.status.refusals import controller_is_refused
from jobsvc.specs.status.startup import pull_is_being_retried, startup_faults
from jobsvc.specs.status.view import AttemptView, Obstacle

# A running job may get new pods all the time, and only a slow one is news.
SLOW_POD = timedelta(seconds=15)


def find_obstacle(view: AttemptView) -> Obstacle | None:
    found = [obstacle for obstacle in _obstacles(view) if obstacle]
    previous = view.previous.reason if view.previous else None
    # Among equals the first wins. Staying with the reason already given keeps it from flapping.
    return max(
        found, key=lambda each: (each.hopeless, each.reason is previous, not each.retrying), default=None
    )


def _obstacles(view: AttemptView) -> Iterator[Obstacle | None]:
    yield controller_is_refused(view)
    yield from startup_faults(view)
    yield pull_is_being_retried(view)
    yield never_fits(view)
    yield gang_waits(view)
    yield gated(view)
    yield no_node_fits(view)
    yield from crash_loops(view)
    yield pod_is_down(view)


def still_starting(view: AttemptView) -> str:
    """What the pods are doing when nothing is wrong with them, or "" once they are all up."""
    for pod in view.unplaced:
        if pod.scheduler not in ("", DEFAULT_SCHEDULER):
            return (
                f"Waiting for the scheduler {pod.scheduler} to place pod {pod.name}; "
                "if this lasts, ask a platform admin whether that scheduler is running."
            )
    pending = [pod for pod in view.active if pod.phase == "Pending"]
    for pod in pending:
        if (notices := view.about(pod)) and notices[-1].reason == "Pulling":
            return f"Pod {pod.name} is downloading its image, which can take minutes for a large one."
    for pod in pending:
        for container in pod.containers:
            if container.init and container.run and container.run.exit_code is None:
                return f"Pod {pod.name} is waiting for its init container {container.name} to finish."
    expected = sum(role.replicas for role in view.plan.roles if not (role.starts_after or role.max_replicas))
    return "The job's pods are starting." if pending or 0 < len(view.pods) < expected else ""


def slow_from(view: AttemptView) -> datetime:
    """When the pods that `still_starting` speaks of have taken long enough to be worth telling."""
    pending = [pod.created_at for pod in view.active if pod.phase == "Pending"]
    return datetime.fromisoformat(min(pending, default=view.pods[-1].created_at)) + SLOW_POD
