"""Running a schedule. A run, its jobs and the next due time are stored together, under its lock."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.jobs.actions import allowed_actions, cancel_job
from jobsvc.jobs.models import Job
from jobsvc.jobs.pipelines import as_step
from jobsvc.jobs.states import UNFINISHED
from jobsvc.jobs.submitting import read_within_budget, submit_read
from jobsvc.schedules.models import Outcome, Run, Schedule, ScheduleState
from jobsvc.schedules.signals import schedule_failed
from jobsvc.specs.cron_jobs import Concurrency
from jobsvc.specs.dependencies import JOB, Dependency, written_name
from jobsvc.specs.findings import InvalidJobError
from jobsvc.specs.submissions import Submission
from jobsvc.tenants.access import Access, Caller, access_to
from jobsvc.tenants.errors import ServiceError
from jobsvc.tenants.models import Role

RUNS_KEPT = 1000
# Due times are looked for each second, so a shorter deadline would miss runs that are on time.
SHORTEST_DEADLINE_SECONDS = 10
_FAILURES = (Outcome.REFUSED, Outcome.MISSED)


def due_schedules() -> QuerySet[Schedule]:
    return Schedule.objects.filter(next_run_at__lte=timezone.now())


def lock(among: QuerySet[Schedule]) -> Schedule | None:
    """Its owner's row first, as those who take access away do, so that no run slips past them."""
    list(User.objects.filter(pk__in=among.values("owner_user")).select_for_update(no_key=True).values("pk"))
    return among.select_for_update(no_key=True).first()


@transaction.atomic
def fire(schedule_id: UUID | str) -> None:
    """Of the due times that have passed, only the latest gets a run."""
    schedule = lock(due_schedules().filter(pk=schedule_id))
    if not schedule or not schedule.next_run_at:
        return
    if not (access := owners_access(schedule)):
        stop(schedule)
        return
    now, due, passed_over = timezone.now(), schedule.next_run_at, 0
    schedule.next_run_at = None
    for later in schedule.due_after(due):
        if later > now:
            schedule.next_run_at = later
            break
        due, passed_over = later, passed_over + 1
    run = Run(schedule=schedule, due_at=due)
    if passed_over:
        run.message = f"It stands for {passed_over + 1} due times, which passed while the service was down."
    deadline = schedule.starting_deadline_seconds
    if deadline is not None and now - due > timedelta(seconds=max(deadline, SHORTEST_DEADLINE_SECONDS)):
        run.outcome, run.message = Outcome.MISSED, f"It could not start within {deadline} s of its time."
    perform(access, run)


def owners_access(schedule: Schedule) -> Access | None:
    """None unless they may submit today."""
    try:
        caller = Caller(schedule.owner_user, "schedule", schedule.owner_token).confirmed()
        access = access_to(caller, schedule.tenant.name)
    except ServiceError:
        return None
    return access if access.has(Role.SUBMITTER) else None


def stop(schedule: Schedule) -> None:
    schedule.state, schedule.next_run_at = ScheduleState.STOPPED, None
    schedule.message = (
        f"Stopped because {schedule.owner} can no longer submit jobs to {schedule.tenant.name}."
    )
    schedule.save(update_fields=["state", "next_run_at", "message"])
    schedule_failed.send(Schedule, schedule=schedule, reason="stopped", message=schedule.message)


def perform(access: Access, run: Run) -> None:
    """Stores the run, with its jobs unless it has an outcome already. The caller holds the lock."""
    schedule, jobs = run.schedule, []
    last = schedule.last_run
    run.number = last.number + 1 if last else 1
    earlier = list(Job.objects.filter(schedule_runs__schedule=schedule, state__in=UNFINISHED))
    if not run.outcome and earlier and schedule.concurrency_policy == Concurrency.FORBID:
        run.outcome, run.message = Outcome.SKIPPED, f"{earlier[0].name}, of an earlier run, has not finished."
    if not run.outcome:
        jobs = _submit(access, run)
    if jobs and schedule.concurrency_policy == Concurrency.REPLACE:
        _cancel(access, earlier)
    run.save()
    run.jobs.add(*jobs)
    if schedule.state == ScheduleState.ACTIVE:
        schedule.message = "" if jobs else f"Its last run was {run.outcome}: {run.message}"
    schedule.save(update_fields=["next_run_at", "message"])
    if run.outcome in _FAILURES and not (last and last.outcome in _FAILURES):
        schedule_failed.send(Schedule, schedule=schedule, reason=run.outcome, message=run.message)
    schedule.runs.filter(number__lte=run.number - RUNS_KEPT).exclude(jobs__state__in=UNFINISHED).delete()


def _submit(access: Access, run: Run) -> list[Job]:
    schedule = run.schedule
    try:
        steps = step_names(access, schedule.sources)
        # A job that was submitted by hand, or by a deleted schedule of this name, may have the next name.
        unfinished = access.tenant.jobs.filter(state__in=UNFINISHED)
        while unfinished.filter(name__in=job_names(schedule, steps, run.number)).exists():
            run.number += 1
        submissions = submissions_of(access, schedule.sources, steps, job_names(schedule, steps, run.number))
        jobs = submit_read(access, submissions, schedule=str(schedule.id))
    except (ServiceError, InvalidJobError) as refusal:
        run.outcome, run.message = Outcome.REFUSED, str(refusal)
        return []
    run.outcome = Outcome.SUBMITTED
    return jobs


def _cancel(access: Access, jobs: Sequence[Job]) -> None:
    # Locked first, and in admission's order, as one may be ending by itself.
    for job in (
        Job.objects.filter(pk__in=[job.pk for job in jobs]).order_by("pk").select_for_update(no_key=True)
    ):
        if "cancel" in allowed_actions(access, job):
            cancel_job(access, job.id)


def step_names(access: Access, sources: Sequence[str]) -> list[str]:
    return [written_name(read_within_budget(access, source)[0].document) for source in sources]


def job_names(schedule: Schedule, steps: Sequence[str], number: int) -> list[str]:
    run_name = f"{schedule.name}-{number}"
    if len(steps) == 1:
        return [run_name]
    return [f"{run_name}-{step.rstrip('-') or position}" for position, step in enumerate(steps)]


def submissions_of(
    access: Access, sources: Sequence[str], steps: Sequence[str], names: Sequence[str]
) -> list[Submission]:
    """The jobs of a run, which wait for each other under their new names."""
    renames = dict(zip(steps, names, strict=True))

    def new_target(dependency: Dependency) -> str | None:
        return renames.get(dependency.target) if dependency.type == JOB else None

    return [as_step(access, *each, new_target) for each in zip(sources, names, strict=True)]


def first_due(schedule: Schedule) -> datetime | None:
    return next(schedule.due_after(timezone.now()), None)
