"""What people see of a job's use. It comes from our own database, so no page waits for a Prometheus."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import F
from django.utils import timezone

from jobsvc.jobs.models import Attempt, Job
from jobsvc.jobs.queries import find_attempt, shown_pods
from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.resources import parse_amounts
from jobsvc.tenants.models import Cluster
from jobsvc.utilisation.figures import Advice, Figure, PodUse, advise, pod_use
from jobsvc.utilisation.models import Measurement, Sample, Source, patience
from jobsvc.utilisation.readings import CPU, GPU, GPU_MEMORY, GPU_MEMORY_SIZE, MEASURES, MEMORY
from jobsvc.utilisation.tallies import read_tallies


@dataclass(frozen=True)
class Utilisation:
    attempt: int | None
    ended: bool
    measured_at: datetime | None
    # Why figures are missing, if we know.
    note: str
    pods: list[PodUse]
    advice: list[Advice]
    history: list[dict[str, Any]]


@dataclass(frozen=True)
class JobUse:
    """All of a running job's pods together, at the last reading."""

    job: Job
    gpus: int
    cpu_cores: Figure
    memory_bytes: Figure
    gpu_percent: Figure
    gpu_memory_bytes: Figure


def utilisation_of(job: Job, number: int | None = None) -> Utilisation:
    attempt = find_attempt(job, number)
    if attempt is None:
        return Utilisation(None, job.is_finished, None, "The job has not started.", [], [], [])
    measurement = Measurement.objects.filter(attempt=attempt).first()
    stored = measurement.pods if measurement else {}
    pods = [(pod, read_tallies(stored.get(pod.name, {}))) for pod in shown_pods(attempt)]
    is_current = not attempt.ended_at and _is_recent(measurement)
    return Utilisation(
        attempt.number,
        bool(attempt.ended_at),
        measurement.measured_at if measurement else None,
        "" if is_current else _why_unknown(attempt, was_measured=bool(measurement)),
        [pod_use(pod, tallies, is_current=is_current) for pod, tallies in pods],
        list(advise(pods)),
        [dict(row) for row in Sample.objects.filter(attempt=attempt).order_by("at").values("at", *MEASURES)],
    )


def use_of_jobs(jobs: Sequence[Job]) -> list[JobUse]:
    current = Measurement.objects.filter(attempt__job__in=jobs, attempt__number=F("attempt__job__attempt"))
    found = current.only("measured_at", "latest").annotate(job_id=F("attempt__job"))
    latest = {each.job_id: each.latest for each in found if _is_recent(each)}
    return [_job_use(job, latest.get(job.id, {})) for job in jobs]


def prometheus_errors() -> dict[Cluster, str]:
    """For each cluster whose Prometheus has been asked, what went wrong the last time, if anything."""
    sources = Source.objects.select_related("cluster").order_by("cluster__name")
    return {source.cluster: source.error for source in sources if source.cluster.prometheus}


def _job_use(job: Job, latest: dict[str, float]) -> JobUse:
    asked = parse_amounts(job.resources)
    gpus = count_gpus(asked)
    return JobUse(
        job,
        gpus,
        Figure(latest.get(CPU), requested=float(asked.get("cpu", 0))),
        Figure(latest.get(MEMORY), requested=float(asked.get("memory", 0))),
        Figure(latest.get(GPU), requested=100 if gpus else None),
        Figure(latest.get(GPU_MEMORY), requested=latest.get(GPU_MEMORY_SIZE)),
    )


def _is_recent(measurement: Measurement | None) -> bool:
    return measurement is not None and timezone.now() - measurement.measured_at <= patience()


def _why_unknown(attempt: Attempt, *, was_measured: bool) -> str:
    cluster = attempt.cluster
    if attempt.ended_at and was_measured:
        return ""
    if not cluster.prometheus:
        return (
            f"Cluster {cluster} has no Prometheus set, so use is not measured. A platform admin can set one."
        )
    if attempt.ended_at:
        return "Nothing was measured before the pods ended."
    if Source.objects.filter(cluster=cluster).exclude(error="").exists():
        return f"The Prometheus of cluster {cluster} does not answer. The job is not affected."
    return "There is no recent reading. The first comes a minute or two after the pods start."
