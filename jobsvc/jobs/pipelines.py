"""The jobs before and after a job, and running a pipeline again from one of its steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import prefetch_related_objects

from jobsvc.jobs.actions import find_resubmittable, source_with
from jobsvc.jobs.dependencies import Step, condition_of, find_steps
from jobsvc.jobs.models import Job
from jobsvc.jobs.models.jobs import HAS_DEPENDENCIES
from jobsvc.jobs.queries import visible_jobs
from jobsvc.jobs.submitting import MAX_BULK_JOBS, read_within_budget, submit_read
from jobsvc.specs.dependencies import JOB, Condition, Dependency, renamed, written_name
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.submissions import Submission, read_submissions
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import ConflictError

# Of those that come after a job.
MOST_SHOWN = 100


@dataclass(frozen=True)
class Link:
    step: Step
    # How the earlier of the two must end.
    condition: Condition


def links_before(job: Job) -> list[Link]:
    steps = find_steps(job.depends_on)
    return [Link(steps[each], condition_of(job, each)) for each in job.depends_on if each in steps]


def links_after(access: Access, job: Job) -> list[Link]:
    """The newest, if there are many."""
    later = visible_jobs(access).filter(HAS_DEPENDENCIES, depends_on__contains=[job.id])
    newest = later.order_by("-created_at")[:MOST_SHOWN]
    return [Link(Step.of(each), condition_of(each, job.id)) for each in newest][::-1]


def resubmit_downstream(
    access: Access,
    job_id: UUID,
    changes: Json | None = None,
    config_maps: Sequence[Json] = (),
    *,
    idempotency_key: str = "",
) -> list[Job]:
    """Resubmits a job, and its owner's jobs that come after it, which then wait for the new ones.

    The changes are to the first alone.
    """
    first = find_resubmittable(access, job_id)
    source = source_with(first, changes, config_maps)
    earlier = _with_downstream(access, first)
    # Of two with one name, the newer is itself a repetition of the older.
    steps = [first, *{job.name: job for job in earlier if job.name != first.name}.values()]
    for job in steps:
        if not job.is_finished:
            message = f"{job.name}, which comes after {first.name}, is {job.state}; wait for it or cancel it."
            raise ConflictError("wrong_state", message)
    prefetch_related_objects(steps, "spec")
    names: dict[UUID | str, str] = {job.id: job.name for job in earlier}
    names |= {written_name(read_submissions(job.spec.source)[0].document): job.name for job in steps}
    names |= {job.name: job.name for job in steps}
    if isinstance(new_name := (changes or {}).get("name"), str):
        names = {old: new_name if name == first.name else name for old, name in names.items()}

    def new_target(dependency: Dependency) -> str | None:
        return names.get(dependency.id or dependency.target) if dependency.type == JOB else None

    sources = [source, *(job.spec.source for job in steps[1:])]
    submissions = [
        as_step(access, text, names[job.id], new_target) for job, text in zip(steps, sources, strict=True)
    ]
    return submit_read(access, submissions, idempotency_key=idempotency_key, resubmits=str(first.id))


def as_step(
    access: Access, source: str, name: str, new_target: Callable[[Dependency], str | None]
) -> Submission:
    """The job of this text, under this name and with its dependencies replaced."""
    (submission,) = read_within_budget(access, source)
    document = renamed(submission.document, name, new_target)
    if document == submission.document:
        return submission
    return read_within_budget(access, dump_yaml([document, *submission.others]))[0]


def _with_downstream(access: Access, first: Job) -> Sequence[Job]:
    """Oldest first. Somebody else's job is theirs to run again, so the search ends at one."""
    own = visible_jobs(access).filter(HAS_DEPENDENCIES, owner=first.owner)
    found, reached = {first.id: first}, [first.id]
    while reached:
        later = list(own.filter(depends_on__overlap=reached).exclude(pk__in=list(found)))
        # One with a label of ours is run again by the part that made it.
        later = [job for job in later if not any(key.startswith(PREFIX) for key in job.labels)]
        found |= {job.id: job for job in later}
        reached = [job.id for job in later]
        if len(found) > MAX_BULK_JOBS:
            message = f"More than {MAX_BULK_JOBS} jobs come after {first.name}; start from a later one."
            raise ConflictError("too_many_jobs", message)
    return sorted(found.values(), key=lambda job: job.created_at)
