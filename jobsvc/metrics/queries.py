"""Reading the metrics of jobs."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import F, QuerySet

from jobsvc.jobs.models import Job
from jobsvc.metrics.models import Series
from jobsvc.specs.metrics import NAME_RULE, is_metric_name
from jobsvc.tenants.errors import InvalidError


def latest_values(jobs: Iterable[Job]) -> defaultdict[UUID, dict[str, float]]:
    """By job and by name, of the metrics that have been printed. Jobs that never ran take no query."""
    latest: defaultdict[UUID, dict[str, float]] = defaultdict(dict)
    ran = [job.id for job in jobs if job.attempt]
    for job_id, name, last in (
        Series.objects.filter(job__in=ran).values_list("job", "name", "last") if ran else ()
    ):
        if last is not None:
            latest[job_id][name] = last
    return latest


def sorted_by_metric(jobs: QuerySet[Job], sort: str) -> QuerySet[Job]:
    """Those that have printed it: lowest first or, with `-loss`, highest. NaN and infinity come last."""
    name = sort.removeprefix("-")
    if not is_metric_name(name):
        message = f"Give a metric's name, of {NAME_RULE}; with - before it, the highest comes first."
        raise InvalidError.at("sort", "invalid", message)
    value = F("series__finite")
    order = value.desc(nulls_last=True) if sort.startswith("-") else value.asc(nulls_last=True)
    return jobs.filter(series__name=name, series__count__gt=0).order_by(order, "-created_at", "-id")
