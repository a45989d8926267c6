"""Prometheus metrics on who holds accelerators, who waits and what fails, beside those of `jobs`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import Count, Min, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from jobsvc.jobs.admission.order import needs_of
from jobsvc.jobs.metrics import WINDOW, JobCollector
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import HOLDING_QUOTA, State
from jobsvc.specs.accelerators import count_gpus, is_accelerator
from jobsvc.specs.resources import parse_amounts
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Placement
from jobsvc.utilisation.reports import prometheus_errors

WAITING = (State.AWAITING_APPROVAL, State.QUEUED, State.STARTING)
FLAGS = (Reason.STALLED, Reason.IDLE_GPUS)
PLACED, BY_REASON = ("tenant", "cluster", "resource"), ("tenant", "reason")

# By the values of a metric's labels.
Values = Mapping[Any, float | Decimal]


class ServiceCollector(JobCollector):
    def collect(self) -> Iterator[Metric]:
        yield from super().collect()
        yield from _holdings()
        yield from _reasons(timezone.now())
        up = {(cluster.name,): not error for cluster, error in prometheus_errors().items()}
        yield _gauge("cluster_prometheus_up", "Whether the cluster's Prometheus answers", ["cluster"], up)


def _holdings() -> Iterator[Metric]:
    held = _needs(Job.objects.filter(state__in=HOLDING_QUOTA), "tenant__name", "placement__cluster__name")
    queued = _needs(Job.objects.filter(state=State.QUEUED), "tenant__name")
    quota = {
        (tenant, cluster, name): limit
        for tenant, cluster, limits in Placement.objects.values_list("tenant__name", "cluster__name", "quota")
        for name, limit in parse_amounts(limits).items()
    }
    in_use = dict.fromkeys(quota, 0.0) | held
    yield _gauge("quota", "A tenant's limit on a cluster", PLACED, quota)
    yield _gauge("quota_in_use", "What its jobs hold of that", PLACED, {key: in_use[key] for key in quota})
    yield _gauge("accelerators_in_use", "Held by admitted jobs", PLACED, _accelerators(in_use))
    yield _gauge(
        "accelerators_queued", "Asked for by queued jobs", ["tenant", "resource"], _accelerators(queued)
    )


def _reasons(now: datetime) -> Iterator[Metric]:
    def by_reason(jobs: QuerySet[Job], value: Any) -> dict[tuple[str, ...], Any]:
        rows = jobs.values_list("tenant__name", "reason").annotate(value=value)
        return {(tenant, reason): found for tenant, reason, found in rows}

    waiting = Job.objects.filter(state__in=WAITING)
    yield _gauge("jobs_waiting", "Jobs that do not run yet", BY_REASON, by_reason(waiting, Count("*")))
    # A job that restarts has been at work since it was queued.
    oldest = by_reason(waiting.filter(started_at=None), Min(Coalesce("queued_at", "created_at")))
    waits = {key: (now - since).total_seconds() for key, since in oldest.items()}
    yield _gauge("longest_wait_seconds", "Of the jobs that have never run", BY_REASON, waits)
    failed = Job.objects.filter(state=State.FAILED, finished_at__gt=now - WINDOW)
    yield _gauge("jobs_failed", "Within the last hour", BY_REASON, by_reason(failed, Count("*")))

    flagged: Counter[tuple[str, ...]] = Counter()
    running = Job.objects.filter(state=State.RUNNING, reason__in=FLAGS)
    for tenant, reason, resources in running.values_list("tenant__name", "reason", "resources"):
        flagged[tenant, reason] += count_gpus(parse_amounts(resources))
    yield _gauge("accelerators_flagged", "Held by jobs that are stalled or idle", BY_REASON, flagged)


def _needs(jobs: QuerySet[Job], *keys: str) -> dict[tuple[str, ...], float]:
    totals: dict[tuple[str, ...], float] = {}
    for *whose, resources, count in jobs.values_list(*keys, "resources").annotate(count=Count("*")):
        for name, amount in needs_of(resources).items():
            totals[*whose, name] = totals.get((*whose, name), 0) + float(amount * count)
    return totals


def _accelerators(values: Values) -> Values:
    return {key: value for key, value in values.items() if is_accelerator(key[-1])}


def _gauge(name: str, text: str, labels: Sequence[str], values: Values) -> Metric:
    metric = GaugeMetricFamily(f"jobsvc_{name}", text, labels=labels)
    for key, value in sorted(values.items()):
        metric.add_metric(key, float(value))
    return metric
