"""Cancelling, suspending or resuming many jobs at once. One refusal does not stop the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import QueryDict

from jobsvc.jobs.actions import RULES, refusal_of, resume_job, stop_by_request
from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import JobFilter, job_not_found, visible_jobs
from jobsvc.jobs.states import HOLDING_QUOTA
from jobsvc.jobs.submitting import MAX_BULK_JOBS
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit_entry
from jobsvc.tenants.errors import InvalidError, ServiceError
from jobsvc.tenants.models import AuditEntry

ACTIONS = ("cancel", "suspend", "resume")
# Jobs that are locked at a time.
BATCH = 500


@dataclass(frozen=True)
class Refused:
    id: UUID
    name: str
    code: str
    message: str


@dataclass
class Outcome:
    changed: list[Job] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)

    def refuse(self, job_id: UUID, name: str, refusal: ServiceError) -> None:
        self.refused.append(Refused(job_id, name, refusal.code, refusal.message))


def act_on_ids(access: Access, action: str, ids: Sequence[UUID]) -> Outcome:
    outcome = act_on_jobs(access, action, visible_jobs(access).filter(pk__in=ids))
    seen = {job.id for job in outcome.changed} | {each.id for each in outcome.refused}
    for job_id in dict.fromkeys(ids):
        if job_id not in seen:
            outcome.refuse(job_id, "", job_not_found(job_id))
    return outcome


def act_on_selected(access: Access, action: str, selector: str) -> Outcome:
    """Passes over the jobs whose state does not allow the action."""
    jobs = visible_jobs(access).filter(state__in=RULES[action].states)
    outcome = act_on_jobs(access, action, JobFilter(QueryDict(), jobs).with_labels(jobs, "label", selector))
    outcome.refused = [each for each in outcome.refused if each.code != "wrong_state"]
    return outcome


def act_on_jobs(access: Access, action: str, jobs: QuerySet[Job]) -> Outcome:
    access.require(RULES[action].role)
    outcome = Outcome()
    if action == "resume":
        _resume(access, jobs, outcome)
        return outcome
    # Waiting jobs first, or admission would start them in the room that the running ones leave.
    ids = list(
        jobs.alias(holds=Q(state__in=HOLDING_QUOTA)).order_by("holds", "id").values_list("id", flat=True)
    )
    for start in range(0, len(ids), BATCH):
        _stop(access, action, ids[start : start + BATCH], outcome)
    outcome.changed.sort(key=lambda job: job.created_at)
    return outcome


def _resume(access: Access, jobs: QuerySet[Job], outcome: Outcome) -> None:
    """Each is checked anew, as when it was submitted. The oldest is queued first."""
    names = dict(jobs.order_by("created_at").values_list("id", "name")[: MAX_BULK_JOBS + 1])
    if len(names) > MAX_BULK_JOBS:
        message = f"It matches more than {MAX_BULK_JOBS} suspended jobs; add a label, or send their ids."
        raise InvalidError.at("selector", "too_many_jobs", message)
    for job_id, name in names.items():
        try:
            outcome.changed.append(resume_job(access, job_id))
        except ServiceError as refusal:
            outcome.refuse(job_id, name, refusal)


@transaction.atomic
def _stop(access: Access, action: str, ids: Sequence[UUID], outcome: Outcome) -> None:
    allowed = []
    for job in visible_jobs(access).filter(pk__in=ids).order_by("id").select_for_update(no_key=True):
        if refusal := refusal_of(access, job, action):
            outcome.refuse(job.id, job.name, refusal)
        else:
            allowed.append(job)
    stop_by_request(access, allowed, action)
    AuditEntry.objects.bulk_create(
        audit_entry(access.caller, access.tenant, f"job.{action}", job.name, id=str(job.id))
        for job in allowed
    )
    outcome.changed += allowed
