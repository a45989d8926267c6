"""Finding schedules, and what people do to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Prefetch, QuerySet

from jobsvc.code.models import Snapshot
from jobsvc.jobs.idempotency import check_key
from jobsvc.jobs.models import Job
from jobsvc.schedules.firing import first_due, lock, owners_access, perform, stop
from jobsvc.schedules.models import Outcome, Run, Schedule, ScheduleState
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, ForbiddenError, NotFoundError
from jobsvc.tenants.models import Role, Tenant


def schedules_of(access: Access) -> QuerySet[Schedule]:
    newest = Prefetch("runs", Run.objects.prefetch_related("jobs")[:1], to_attr="newest_runs")
    return access.tenant.schedules.defer("sources").prefetch_related(newest)


def find_schedule(access: Access, schedule_id: UUID) -> Schedule:
    return _found(access.tenant.schedules.filter(pk=schedule_id).first(), schedule_id)


def _found(schedule: Schedule | None, schedule_id: UUID) -> Schedule:
    if not schedule:
        raise NotFoundError("schedule_not_found", f"This tenant has no schedule {schedule_id}.")
    return schedule


def runs_of(schedule: Schedule) -> QuerySet[Run]:
    return schedule.runs.prefetch_related("jobs")


def schedule_of(job: Job) -> Schedule | None:
    return Schedule.objects.filter(runs__jobs=job).only("name").first()


def may_control(access: Access, schedule: Schedule) -> bool:
    return access.has(Role.SUBMITTER if schedule.owner == access.caller.name else Role.ADMIN)


def pause_schedule(access: Access, schedule_id: UUID) -> Schedule:
    """Its jobs that are under way go on."""
    with acting(access, schedule_id, "pause") as schedule:
        if schedule.state == ScheduleState.ACTIVE:
            schedule.state, schedule.next_run_at = ScheduleState.PAUSED, None
            schedule.message = f"Paused by {access.caller.name}."
            schedule.save()
    return schedule


def resume_schedule(access: Access, schedule_id: UUID) -> Schedule:
    """The due times that it has let pass are not made up for."""
    with acting(access, schedule_id, "resume") as schedule:
        if schedule.owner == access.caller.name:  # A service token that replaces another takes over.
            schedule.owner_user, schedule.owner_token = access.caller.user, access.caller.service_token
        _require_owner(schedule)
        if schedule.state != ScheduleState.ACTIVE:
            schedule.state, schedule.message = ScheduleState.ACTIVE, ""
            schedule.next_run_at = first_due(schedule)
        schedule.save()
    return schedule


def run_now(access: Access, schedule_id: UUID, *, idempotency_key: str = "") -> Run:
    """In the owner's name, also while it is paused. A run that makes no job is kept, and then raised."""
    check_key(idempotency_key)
    with acting(access, schedule_id, "run") as schedule:
        actor = access.caller.name
        run = schedule.runs.filter(actor=actor, key=idempotency_key).first() if idempotency_key else None
        if not run:
            run = Run(schedule=schedule, actor=actor, key=idempotency_key)
            perform(_require_owner(schedule), run)
    if run.outcome != Outcome.SUBMITTED:
        raise ConflictError(f"run_{run.outcome}", f"The run was {run.outcome}: {run.message}")
    return run


def delete_schedule(access: Access, schedule_id: UUID) -> None:
    """Its jobs stay."""
    with acting(access, schedule_id, "delete") as schedule:
        Schedule.objects.filter(pk=schedule.pk).delete()


def stop_schedules_of(caller: Caller, user: User, tenant: Tenant, **signal: object) -> None:
    theirs = tenant.schedules.filter(owner_user=user).exclude(state=ScheduleState.STOPPED)
    for schedule in theirs.select_for_update(no_key=True):
        stop(schedule)
        audit(caller, tenant, "schedule.stop", schedule.name, id=str(schedule.id))


def uses_snapshot(snapshot: Snapshot, **signal: object) -> bool:
    return Schedule.objects.filter(tenant=snapshot.tenant_id, snapshots__contains=[snapshot.digest]).exists()


def _require_owner(schedule: Schedule) -> Access:
    if not (access := owners_access(schedule)):
        message = f"{schedule.owner} can no longer submit jobs here; make a schedule of your own instead."
        raise ConflictError("owner_lacks_access", message)
    return access


@contextmanager
def acting(access: Access, schedule_id: UUID, action: str) -> Iterator[Schedule]:
    access.require(Role.SUBMITTER)
    with transaction.atomic():
        schedule = _found(lock(access.tenant.schedules.filter(pk=schedule_id)), schedule_id)
        if not may_control(access, schedule):
            message = f"Only {schedule.owner} or a tenant admin can {action} this schedule."
            raise ForbiddenError("not_owner", message)
        yield schedule
        audit_schedule(access, action, schedule)


def audit_schedule(access: Access, action: str, schedule: Schedule, **detail: str) -> None:
    audit(access.caller, access.tenant, f"schedule.{action}", schedule.name, id=str(schedule.id), **detail)
