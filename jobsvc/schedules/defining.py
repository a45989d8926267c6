"""Making a schedule, or changing what it runs and when."""

from dataclasses import replace
from functools import partial
from uuid import UUID

from django.db import IntegrityError, transaction

from jobsvc.jobs.review import Review, keep_objects, review_jobs
from jobsvc.jobs.submitting import read_within_budget
from jobsvc.schedules.firing import first_due, job_names, step_names, submissions_of
from jobsvc.schedules.managing import acting, audit_schedule
from jobsvc.schedules.models import Schedule, ScheduleState
from jobsvc.specs.code import CODE
from jobsvc.specs.findings import ROOT, Finding, InvalidJobError
from jobsvc.specs.schedules import ScheduleRequest, read_schedule
from jobsvc.specs.submissions import Submission
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import ConflictError, ForbiddenError, InvalidError
from jobsvc.tenants.memory import reserve
from jobsvc.tenants.models import Role

MAX_SCHEDULES = 1000
MAX_STEPS = 100
# Names are checked with this, so that no later run's is too long.
LAST_NUMBER = 999_999
_DEFINITION = ("cron", "time_zone", "concurrency_policy", "starting_deadline_seconds", "sources")


def create_schedule(access: Access, text: str, *, dry_run: bool = False) -> Schedule:
    """Sending the same again gives the same schedule."""
    request, schedule, reviews = _checked(access, text)
    named = access.tenant.schedules.filter(name=schedule.name)
    if not named.exists():
        if access.tenant.schedules.count() >= MAX_SCHEDULES:
            message = f"A tenant can have {MAX_SCHEDULES} schedules; delete one first."
            raise ConflictError("too_many_schedules", message)
        if dry_run or _store(access, schedule, reviews):
            return schedule
    if same := named.filter(**{field: getattr(schedule, field) for field in (*_DEFINITION, "owner")}).first():
        if not dry_run:
            with transaction.atomic():
                keep_objects(access, reviews)
        return same
    message = f"Another schedule is named {schedule.name}; change or delete that one, or use another name."
    raise ConflictError("name_in_use", message, [Finding(request.name_path, "name_in_use", message)])


def _store(access: Access, schedule: Schedule, reviews: list[Review]) -> bool:
    try:
        with transaction.atomic():
            access.hold(Role.SUBMITTER)
            schedule.save(force_insert=True)
            keep_objects(access, reviews)
            audit_schedule(access, "create", schedule, cron=schedule.cron)
    except IntegrityError:  # The name was taken at the same moment.
        return False
    return True


def update_schedule(access: Access, schedule_id: UUID, text: str) -> Schedule:
    """It keeps its history, and stays paused if it was."""
    request, new, reviews = _checked(access, text)
    with acting(access, schedule_id, "update") as schedule:
        if schedule.owner != access.caller.name:
            message = f"Only {schedule.owner} can change this schedule, as its jobs run in their name."
            raise ForbiddenError("not_owner", message)
        if new.name != schedule.name:
            raise InvalidError([Finding(request.name_path, "immutable", f"must stay {schedule.name}")])
        is_retimed = (new.cron, new.time_zone) != (schedule.cron, schedule.time_zone)
        for field in (*_DEFINITION, "snapshots", "warnings"):
            setattr(schedule, field, getattr(new, field))
        if schedule.state == ScheduleState.ACTIVE:
            schedule.state, schedule.message = new.state, new.message
            if is_retimed or not new.next_run_at:
                schedule.next_run_at = new.next_run_at
        schedule.save()
        keep_objects(access, reviews)
    return schedule


def _checked(access: Access, text: str) -> tuple[ScheduleRequest, Schedule, list[Review]]:
    access.require(Role.SUBMITTER)
    try:
        request = read_schedule(text, partial(reserve, access.tenant.name, "copies"))
    except InvalidJobError as invalid:
        raise InvalidError(invalid.errors) from None
    caller, timing = access.caller, vars(request.timing).copy()
    is_paused = timing.pop("paused")
    schedule = Schedule(
        tenant=access.tenant,
        owner=caller.name,
        owner_user=caller.user,
        owner_token=caller.service_token,
        **timing,
    )
    if is_paused:
        schedule.state, schedule.message = (
            ScheduleState.PAUSED,
            "It was submitted paused; resume it to start.",
        )
    else:
        schedule.next_run_at = first_due(schedule)
    try:
        submissions = _read_jobs(access, request)
        schedule.sources = [each.source for each in submissions]
        return request, schedule, _check_jobs(access, request, schedule, submissions)
    except InvalidJobError as invalid:
        raise InvalidError(map(request.as_written, invalid.errors)) from None


def _read_jobs(access: Access, request: ScheduleRequest) -> list[Submission]:
    submissions = read_within_budget(access, request.text)
    if request.is_cron_job and len(submissions) > 1:
        raise InvalidJobError([Finding(ROOT, "too_many_jobs", "Send the CronJob without the other jobs.")])
    if len(submissions) > MAX_STEPS:
        raise InvalidJobError([Finding(ROOT, "too_many_jobs", f"must hold at most {MAX_STEPS} jobs")])
    return submissions


def _check_jobs(
    access: Access, request: ScheduleRequest, schedule: Schedule, submissions: list[Submission]
) -> list[Review]:
    steps = step_names(access, schedule.sources)
    names = job_names(schedule, steps, LAST_NUMBER)
    if len(set(names)) < len(names):
        raise InvalidJobError([Finding(ROOT, "duplicate", "must give each job a name of its own")])
    errors, prefix = [], f"{schedule.name}-{LAST_NUMBER}-"
    # With any Secrets that came with them, which are stored as secrets and not with the schedule.
    whole = [dump_yaml([each.document, *each.others]) for each in submissions]
    reviews = review_jobs(access, submissions_of(access, whole, steps, names))
    for index, review in enumerate(reviews):
        position = index if len(steps) > 1 else None
        for error in review.errors:
            if (
                error.code == "invalid_name"
                and error.path.parts[-1:] == ("name",)
                and len(error.path.parts) <= 2
            ):
                error = replace(error, message=f"{error.message}; a run's job may be named {names[index]}")
            else:
                error = replace(error, message=error.message.replace(prefix, ""))
            errors.append(request.as_written(error, position))
        schedule.warnings += [
            request.as_written(each, position).as_json() for each in review.checked.warnings
        ]
        if review.job and (snapshot := CODE.read(review.checked.manifest["metadata"])):
            schedule.snapshots.append(snapshot)
    if errors:
        raise InvalidError(errors)
    return reviews
