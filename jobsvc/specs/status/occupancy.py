"""When a pod held its resources: from its first container's start to its last container's end."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from jobsvc.specs.status.pods import Container, Pod

Span = tuple[datetime, datetime]


def seconds_by_day(pod: Pod, now: datetime, within: Span | None = None) -> Iterator[tuple[date, float]]:
    """`now` is in UTC, and ends the time of a pod that still runs."""
    start = _start(pod)
    if start is None:
        return
    end = _end(pod) or now
    if within:
        start, end = max(start, within[0]), min(end, within[1])
    while start < end:
        midnight = datetime.combine(start.date() + timedelta(days=1), time(), start.tzinfo)
        yield start.date(), (min(end, midnight) - start).total_seconds()
        start = midnight


def _start(pod: Pod) -> datetime | None:
    starts = [run.started_at for each in pod.containers for run in each.runs if run.started_at]
    if not starts:
        return None
    inits = [each for each in pod.containers if each.init]
    # Kubernetes reports only a container's last two runs, so this is the nearest time that is left.
    if pod.accepted_at and all(map(_first_run_is_lost, inits[:1] or pod.containers)):
        starts.append(pod.accepted_at)
    return datetime.fromisoformat(min(starts))


def _first_run_is_lost(container: Container) -> bool:
    return container.restarts >= len(container.runs)


def _end(pod: Pod) -> datetime | None:
    if not pod.ended:
        return pod.gone_at
    last_runs = [each.runs[-1] for each in pod.containers if each.runs]
    if all(run.finished_at for run in last_runs):
        return datetime.fromisoformat(pod.finished_at)
    # Its node was lost, so nobody saw its containers end.
    return datetime.fromisoformat(pod.disrupted_at) if pod.disrupted_at else pod.gone_at
