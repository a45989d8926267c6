"""When waiting jobs are likely to start, going by deadlines and by how long similar jobs took."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.utils import timezone

from jobsvc.jobs.admission.holders import holders_among
from jobsvc.jobs.admission.line import first_in_line
from jobsvc.jobs.admission.outlook import likely_duration, likely_end, project
from jobsvc.jobs.admission.totals import free_quota, jobs_on
from jobsvc.jobs.models import Job
from jobsvc.jobs.models.jobs import IN_LINE_REASONS
from jobsvc.jobs.states import State
from jobsvc.tenants.models import Tenant

# How many of a tenant's latest successes are remembered.
HISTORY = 500
FURTHEST = timedelta(days=365)
LIKENESS_FIELDS = ("name", "kind", "resources")
# What tells apart the runs of one thing: train-7, train-x4k2z and train-2026-03-01 are all train.
_SERIAL = re.compile(r"[a-z]*[0-9][a-z0-9]*|[bcdfghj-np-tv-xz]{5}")


def estimate_start(job: Job) -> datetime | None:
    is_in_line = job.state == State.QUEUED and job.reason in IN_LINE_REASONS
    return estimate_starts(job.tenant).get(job.id) if is_in_line else None


def estimate_starts(tenant: Tenant) -> dict[UUID, datetime]:
    """For the first jobs of its line. One is left out where there is no basis."""
    now, found = timezone.now(), dict[UUID, float]()
    history = History(tenant)
    for placement in tenant.all_placements:
        if placement.cluster.paused_at or not (line := first_in_line(placement)):
            continue
        holders = [
            replace(each, ends_at=likely_end(each, history.runs_like(each.job), now.timestamp()))
            for each in holders_among(jobs_on(placement).filter(borrowed=False), now, *LIKENESS_FIELDS)
        ]
        for at, job in project(free_quota(placement), holders, line, history.duration_of, now.timestamp()):
            found[job.id] = min(at, found.get(job.id, at))
    limit = (now + FURTHEST).timestamp()
    return {pk: datetime.fromtimestamp(round(at), UTC) for pk, at in found.items() if at < limit}


class History:
    """Jobs are alike if they have the same kind, the same resources and the same name but for a serial."""

    def __init__(self, tenant: Tenant) -> None:
        self._runs: defaultdict[Hashable, list[float]] = defaultdict(list)
        succeeded = tenant.jobs.filter(state=State.SUCCEEDED).order_by("-created_at")
        for job in succeeded.only(
            *LIKENESS_FIELDS, "tenant", "attempt", "admitted_at", "started_at", "finished_at"
        )[:HISTORY]:
            # One that had several attempts may have spent days between them.
            if job.attempt == 1 and job.finished_at and (began := job.admitted_at or job.started_at):
                self._runs[_likeness(job)].append((job.finished_at - began).total_seconds())

    def runs_like(self, job: Job) -> Sequence[float]:
        return self._runs.get(_likeness(job), ())

    def duration_of(self, job: Job) -> float | None:
        return likely_duration(self.runs_like(job), job.deadline_seconds)


def _likeness(job: Job) -> Hashable:
    first, *others = job.name.split("-")
    stem = (first, *(word for word in others if not _SERIAL.fullmatch(word)))
    return job.kind, stem, frozenset(job.resources.items())
