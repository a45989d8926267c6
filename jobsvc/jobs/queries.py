"""Finding jobs. Everything that shows or acts on one goes through `visible_jobs` or `all_jobs`."""

from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

import django_filters
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.http import QueryDict

from jobsvc.jobs.models import Attempt, Failure, Job
from jobsvc.jobs.states import State
from jobsvc.specs.identity import SWEEP_LABEL
from jobsvc.specs.kinds import kind_names
from jobsvc.specs.status.pods import Pod
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.errors import NotFoundError


def visible_jobs(access: Access) -> QuerySet[Job]:
    return access.tenant.jobs.filter(deleted_at=None)


def all_jobs(caller: Caller) -> QuerySet[Job]:
    caller.require_platform_admin()
    return Job.objects.filter(deleted_at=None)


def find_job(among: QuerySet[Job], job_id: UUID) -> Job:
    try:
        return among.get(pk=job_id)
    except Job.DoesNotExist:
        raise job_not_found(job_id) from None


def job_not_found(job_id: UUID) -> NotFoundError:
    return NotFoundError("job_not_found", f"This tenant has no job {job_id}.")


def find_attempt(job: Job, number: int | None) -> Attempt | None:
    """The latest by default, which a job that has not been launched does not have."""
    attempt = job.attempts.filter(number=job.attempt if number is None else number).first()
    if attempt is None and number is not None:
        raise NotFoundError("attempt_not_found", f"The job has had {job.attempt} attempts, not {number}.")
    return attempt


def find_failure(job: Job) -> Failure | None:
    return Failure.objects.filter(job=job).first() if job.state == State.FAILED else None


def shown_pods(attempt: Attempt | None) -> list[Pod]:
    """The latest pod of each name, in the order of the job's roles and replicas: the lead comes first."""
    if attempt is None:
        return []
    roles = {role.name: position for position, role in enumerate(attempt.plan.roles)}
    latest = {pod.name: pod for pod in attempt.pods()}
    return sorted(latest.values(), key=lambda pod: (roles.get(pod.role, len(roles)), len(pod.name), pod.name))


def search_for(term: str) -> Q:
    """An id, `label=value` or a part of a name."""
    with suppress(ValueError):
        return Q(pk=UUID(term)) | Q(name=term)
    key, is_label, value = map(str.strip, term.partition("="))
    if is_label:
        return Q(labels__contains={key: value})
    return Q(name__contains=term.lower())  # Names are in lower case.


class AnyOf(django_filters.BaseInFilter, django_filters.ChoiceFilter):  # type: ignore[misc]
    pass


class JobFilter(django_filters.FilterSet):  # type: ignore[misc]
    state = AnyOf(choices=State.choices, help_text="One state, or several with commas between them.")
    kind = django_filters.CharFilter(method="of_kind")
    name = django_filters.CharFilter()
    search = django_filters.CharFilter(
        method="matching",
        help_text="An id, `label=value` or a part of the name.",
    )
    owner = django_filters.CharFilter()
    label = django_filters.CharFilter(
        method="with_labels",
        help_text="`key=value` or `key`; several, with commas between them, must all match.",
    )
    sweep = django_filters.UUIDFilter(
        method="of_sweep", help_text="The id of a sweep, whose trials they are."
    )
    created_after = django_filters.IsoDateTimeFilter(
        method="created_since",
        validators=[
            MinValueValidator(datetime(1970, 1, 1, tzinfo=UTC)),
            MaxValueValidator(datetime(9999, 1, 1, tzinfo=UTC)),
        ],
    )

    def __init__(self, query: QueryDict, jobs: QuerySet[Job]) -> None:
        # Otherwise all but the last of a repeated filter would be dropped without a word.
        lists = {name: ",".join(query.getlist(name)) for name in ("state", "label")}
        super().__init__(query.dict() | lists, jobs)

    def of_kind(self, jobs: QuerySet[Job], name: str, given: str) -> QuerySet[Job]:
        # In the stored spelling, so that the index serves.
        spellings = (given.lower(), f"{given.lower()}job")
        return jobs.filter(kind=next((kind for kind in kind_names() if kind.lower() in spellings), given))

    def matching(self, jobs: QuerySet[Job], name: str, term: str) -> QuerySet[Job]:
        return jobs.filter(search_for(term))

    def of_sweep(self, jobs: QuerySet[Job], name: str, sweep_id: UUID) -> QuerySet[Job]:
        return jobs.filter(labels__contains={SWEEP_LABEL: str(sweep_id)})

    def created_since(self, jobs: QuerySet[Job], name: str, moment: datetime) -> QuerySet[Job]:
        # PostgreSQL knows fewer offsets than Python does.
        return jobs.filter(created_at__gt=moment.astimezone(UTC))

    def with_labels(self, jobs: QuerySet[Job], name: str, selector: str) -> QuerySet[Job]:
        for term in selector.split(","):
            key, has_value, value = map(str.strip, term.partition("="))
            jobs = (
                jobs.filter(labels__contains={key: value}) if has_value else jobs.filter(labels__has_key=key)
            )
        return jobs
