"""Letting a tenant's queued jobs start, as its quota and their dependencies allow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import Count, QuerySet

from jobsvc.jobs.admission.order import Turnstile, describe, lacking, needs_of
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import FINAL, HOLDING_QUOTA, State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.findings import Json
from jobsvc.specs.resources import Amounts, add_up, parse_amounts
from jobsvc.tenants.models import Tenant

# Bounds how long the tenant's lock, and those of the jobs, are held.
BATCH = 200
WAITING_FOR_QUOTA = "quota"


@dataclass(frozen=True)
class Decision:
    state: State
    reason: str
    message: str


ADMITTED = Decision(State.STARTING, "admitted", "The job is within quota and is being launched.")


def queue_of(tenant: Tenant) -> QuerySet[Job]:
    return _in_order(tenant.jobs.all())


def _in_order(jobs: QuerySet[Job]) -> QuerySet[Job]:
    return jobs.filter(state=State.QUEUED).order_by("-priority", "queued_at", "created_at")


def quota_in_use(tenant: Tenant) -> Amounts:
    return add_up(
        *(
            {name: amount * count for name, amount in needs_of(size).items()}
            for size, count in _sizes(tenant.id)
        )
    )


def _sizes(tenant: int) -> QuerySet[Job, tuple[Json, int]]:
    holding = Job.objects.filter(tenant=tenant, state__in=HOLDING_QUOTA)
    return holding.values("resources").annotate(count=Count("*")).values_list("resources", "count")


def admit_jobs(tenant_id: int) -> None:
    while _admit_batch(tenant_id):
        pass


def foresee(tenant: Tenant, job: Job) -> Decision:
    """What would become of an unsaved job if it were queued now."""
    ahead = queue_of(tenant).filter(priority__gte=job.priority) if tenant.placement.quota else []
    *_, (_, decision) = _decide(tenant, [*ahead, job])
    return decision


@transaction.atomic
def _admit_batch(tenant_id: int) -> bool:
    """Whether there may be more to do."""
    tenant = Tenant.objects.select_for_update(no_key=True).get(pk=tenant_id)
    changes: defaultdict[Decision, list[UUID]] = defaultdict(list)
    changed = 0
    for job, decision in _decide(
        tenant, list(queue_of(tenant).only("tenant", "resources", "depends_on", "reason"))
    ):
        if (decision.state, decision.reason) != (State.QUEUED, job.reason):
            changes[decision].append(job.id)
            changed += 1
        if changed == BATCH:
            break
    for decision, ids in changes.items():
        # Any that were cancelled or suspended since we read them drop out here.
        jobs = list(queue_of(tenant).filter(pk__in=ids).select_for_update(no_key=True))
        bound = {"placement": tenant.placement} if decision.state is State.STARTING else {}
        change_state(jobs, decision.state, decision.reason, decision.message, actor="", **bound)
    return changed == BATCH


def _decide(tenant: Tenant, queue: list[Job]) -> Iterator[tuple[Job, Decision]]:
    quota = parse_amounts(tenant.placement.quota)
    turnstile = Turnstile(quota, quota_in_use(tenant) if quota and queue else {})
    dependencies = {dependency for job in queue for dependency in job.depends_on}
    states = dict(tenant.jobs.filter(pk__in=dependencies).values_list("id", "state")) if dependencies else {}
    for job in queue:
        needs = needs_of(job.resources) if quota else {}
        if held := _held_by_dependencies(job.depends_on, states):
            yield job, held
        elif over := lacking(needs, quota):
            yield job, Decision(State.QUEUED, "exceeds_quota", too_large(needs, quota, over))
        elif short := turnstile.offer(needs):
            message = f"Waiting for quota: the job needs {describe(needs, short)}."
            yield job, Decision(State.QUEUED, WAITING_FOR_QUOTA, message)
        else:
            yield job, ADMITTED


def too_large(needs: Amounts, quota: Amounts, over: list[str]) -> str:
    return (
        f"The job needs {describe(needs, over)}, but the tenant's whole quota is {describe(quota, over)}; "
        "make the job smaller or ask a platform admin for more."
    )


def _held_by_dependencies(depends_on: Iterable[UUID], states: dict[UUID, str]) -> Decision | None:
    unmet = {job: states.get(job) for job in depends_on if states.get(job) != State.SUCCEEDED}
    for job, state in unmet.items():
        if state is None or state in FINAL:
            message = f"Job {job}, which this one depends on, did not succeed ({state or 'deleted'})."
            return Decision(State.FAILED, "dependency_failed", message)
    if unmet:
        return Decision(State.QUEUED, "dependency", "Waiting for the jobs that it depends on to succeed.")
    return None
