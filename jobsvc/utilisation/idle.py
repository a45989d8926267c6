"""When a job's GPUs count as idle, and what follows from that."""

from datetime import datetime, timedelta

from jobsvc.jobs.models import Attempt
from jobsvc.tenants.models import Tenant
from jobsvc.utilisation.models import Measurement, patience
from jobsvc.utilisation.readings import IDLE_BELOW_PERCENT


def note_activity(measurement: Measurement, busy_gpus: float | None, now: datetime) -> None:
    """Time in which nothing was known is never idle time: after a gap, the count starts again."""
    if busy_gpus or (measurement.idle_until and now - measurement.idle_until > patience()):
        measurement.idle_from = measurement.idle_until = None
    if busy_gpus == 0:
        measurement.idle_from, measurement.idle_until = measurement.idle_from or now, now


def flag(attempt: Attempt, measurement: Measurement, tenant: Tenant) -> bool:
    """Brings the attempt's idle spans up to date, and says whether they changed."""
    before = attempt.is_idle, attempt.idle_spans
    start, end = measurement.idle_from, measurement.idle_until
    attempt.is_idle = False
    if start and end and end - start >= _flagged_after(tenant):
        earlier = [span for span in attempt.idle_spans if span[0] != start.isoformat()]
        attempt.is_idle, attempt.idle_spans = True, [*earlier, [start.isoformat(), end.isoformat()]]
    return before != (attempt.is_idle, attempt.idle_spans)


def _flagged_after(tenant: Tenant) -> timedelta:
    """Early enough that the owner is told before the job is stopped."""
    seconds, limit = tenant.idle_gpu_seconds, tenant.max_idle_gpu_seconds
    return timedelta(seconds=min(seconds, limit / 2) if limit else seconds)


def must_stop(attempt: Attempt, tenant: Tenant) -> bool:
    if not (attempt.is_idle and tenant.max_idle_gpu_seconds):
        return False
    start, end = attempt.idle_times()[-1]
    return (end - start).total_seconds() >= tenant.max_idle_gpu_seconds


def idle_message(attempt: Attempt, tenant: Tenant) -> str:
    since = f"{attempt.idle_times()[-1][0]:%Y-%m-%d %H:%M:%S} UTC"
    found = f"All the job's GPUs have been less than {IDLE_BELOW_PERCENT}% busy since {since}."
    if not (limit := tenant.max_idle_gpu_seconds):
        return f"{found} It keeps running; cancel it if it no longer needs them."
    if must_stop(attempt, tenant):
        return f"{found} It was stopped, as the tenant's policy allows {limit} s of that."
    return f"{found} The tenant's policy stops it after {limit} s of that."
