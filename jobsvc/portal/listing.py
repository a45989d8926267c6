"""A job as lists and headings show it."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobsvc.jobs.actions import allowed_actions
from jobsvc.jobs.admission.position import Why, explain_jobs
from jobsvc.jobs.models import Job
from jobsvc.tenants.access import Access


@dataclass(frozen=True)
class Listed:
    job: Job
    why: Why
    actions: list[str]


def listed(access: Access, jobs: Sequence[Job]) -> list[Listed]:
    found = explain_jobs(access.tenant, jobs)
    return [Listed(job, found[job.id], allowed_actions(access, job)) for job in jobs]
