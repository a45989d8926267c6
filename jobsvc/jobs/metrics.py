"""Prometheus metrics, read from PostgreSQL when scraped, so that every web process gives the same answer."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from django.db.models import Count, F, Min, Q
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from jobsvc.jobs.logs.health import unstorable_logs
from jobsvc.jobs.models import Attempt, ClusterObject, Delivery, Job
from jobsvc.jobs.states import UNFINISHED, State
from jobsvc.tenants.models import Cluster

WINDOW = timedelta(hours=1)
SAMPLE = 500
QUANTILES = (0.5, 0.9, 0.99)


class JobCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        since = now - WINDOW
        yield _jobs_by_state(since)
        yield from _clusters(now)

        latest = Attempt.objects.order_by("-id").values("id")[:SAMPLE]
        first = Attempt.objects.filter(pk__in=latest, created_at__gt=since, job__attempt=1)
        waits = first.values_list(F("created_at") - F("job__queued_at"), flat=True)
        yield _quantiles("queue_wait", "From being queued to being launched", waits)
        launches = first.values_list(F("job__started_at") - F("created_at"), flat=True)
        yield _quantiles("launch", "From being launched to running", launches)
        yield _quantiles("status_lag", "From a job's last pod ending to our knowing its result", _lags(since))

        oldest = Job.objects.filter(due_at__lte=now).aggregate(oldest=Min("due_at"))["oldest"]
        behind = (now - (oldest or now)).total_seconds()
        yield GaugeMetricFamily(
            "jobsvc_work_overdue_seconds", "How long a job has waited for a worker", behind
        )
        pending = Delivery.objects.exclude(next_try_at=None).count()
        yield GaugeMetricFamily("jobsvc_webhook_deliveries_pending", "Deliveries in the outbox", pending)
        yield GaugeMetricFamily(
            "jobsvc_log_store_failing_logs",
            "Logs that the log store does not take",
            unstorable_logs().count(),
        )


def _jobs_by_state(since: datetime) -> Metric:
    text = "Unfinished jobs, and those that finished within the last hour"
    metric = GaugeMetricFamily("jobsvc_jobs", text, labels=["tenant", "state"])
    current = Job.objects.filter(Q(state__in=UNFINISHED) | Q(finished_at__gt=since))
    for tenant, state, count in current.values_list("tenant__name", "state").annotate(count=Count("*")):
        metric.add_metric([tenant, state], count)
    return metric


def _clusters(now: datetime) -> Iterable[Metric]:
    up, age, unknown = (
        GaugeMetricFamily(f"jobsvc_cluster_{name}", text, labels=["cluster"])
        for name, text in (
            ("up", "Whether the cluster answers"),
            ("poll_age_seconds", "Time since the last complete poll"),
            ("unknown_objects", "Objects with our label that belong to no known job"),
        )
    )
    for cluster in Cluster.objects.all():
        up.add_metric([cluster.name], cluster.unreachable_since is None)
        age.add_metric(
            [cluster.name], (now - cluster.polled_at).total_seconds() if cluster.polled_at else float("inf")
        )
        unknown.add_metric([cluster.name], cluster.unknown_objects)
    return up, age, unknown


def _lags(since: datetime) -> Iterator[timedelta]:
    succeeded = Job.objects.filter(state=State.SUCCEEDED, finished_at__gt=since).order_by("-finished_at")
    attempts = Attempt.objects.filter(job__in=succeeded.values("id")[:SAMPLE], number=F("job__attempt"))
    known_at, last_end = dict(attempts.values_list("id", "ended_at")), dict[int, datetime]()
    # Bounded, for the sake of jobs with thousands of pods.
    settled = ClusterObject.objects.filter(attempt__in=known_at, settled=True).order_by("-attempt")
    for seen in settled[: SAMPLE * 10]:
        if (at := seen.pod.finished_at) and (end := datetime.fromisoformat(at)) <= (
            known_at[seen.attempt_id] or since
        ):
            last_end[seen.attempt_id] = max(end, last_end.get(seen.attempt_id, end))
    return ((known_at[attempt] or end) - end for attempt, end in last_end.items())


def _quantiles(name: str, text: str, durations: Iterable[timedelta | None]) -> Metric:
    metric = GaugeMetricFamily(f"jobsvc_{name}_seconds", f"{text}, among recent jobs", labels=["quantile"])
    seconds = sorted(duration.total_seconds() for duration in durations if duration is not None)
    for quantile in QUANTILES if seconds else ():
        metric.add_metric([str(quantile)], seconds[int(quantile * len(seconds))])
    return metric
