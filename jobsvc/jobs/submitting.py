"""Accepting jobs: all of a request, or none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from django.db import IntegrityError, transaction
from psycopg.errors import UniqueViolation

from jobsvc.database.inserting import insert_rows
from jobsvc.jobs.admission.admit import forecast
from jobsvc.jobs.admission.backlog import check_backlog
from jobsvc.jobs.idempotency import jobs_made_with, new_key
from jobsvc.jobs.models import IdempotencyKey, Job
from jobsvc.jobs.models.jobs import ONE_USE_PER_KEY, UNFINISHED_NAME
from jobsvc.jobs.review import Review, keep_objects, preview, review_jobs
from jobsvc.jobs.states import UNFINISHED, State
from jobsvc.jobs.transitions import create_jobs
from jobsvc.jobs.wake import wake
from jobsvc.specs.findings import ROOT, FieldPath, Finding, InvalidJobError
from jobsvc.specs.submissions import Submission, read_submissions
from jobsvc.tenants.access import Access, access_to
from jobsvc.tenants.audit import audit, audit_entry
from jobsvc.tenants.errors import ConflictError, InvalidError, ServiceError
from jobsvc.tenants.memory import is_large_request, reserve
from jobsvc.tenants.models import Role

MAX_BULK_JOBS = 2000
# A refusal can have thousands of errors; the audit record needs only the gist.
AUDITED_ERRORS, AUDITED_FIELD_LENGTH = 10, 300


def submit_job(access: Access, text: str, *, idempotency_key: str = "", **audit_detail: str) -> Job:
    return _submit(
        access, partial(_read, access, text, False), idempotency_key, bulk=False, audit_detail=audit_detail
    )[0]


def submit_jobs(access: Access, text: str, *, idempotency_key: str = "") -> list[Job]:
    """An error's field begins with the position of its job: `[2].spec`."""
    return _submit(access, partial(_read, access, text, True), idempotency_key, bulk=True, audit_detail={})


def submit_read(
    access: Access, submissions: list[Submission], *, idempotency_key: str = "", **audit_detail: str
) -> list[Job]:
    """As `submit_jobs`, for jobs that come from several texts."""
    return _submit(access, lambda: submissions, idempotency_key, len(submissions) > 1, audit_detail)


def dry_run(access: Access, text: str, *, bulk: bool = False) -> list[tuple[Job, list[bytes]]]:
    """The unsaved jobs, each with the reason that it would have once queued and the objects it would get."""
    access.require(Role.SUBMITTER)
    reviews = _with_free_names(access, _accepted(access, _read(access, text, bulk), bulk), bulk)
    jobs = [review.job for review in reviews if review.job]
    queued = [job for job in jobs if job.state == State.QUEUED]
    for job, decision in forecast(access.tenant, queued).items():
        job.reason, job.message = decision.reason, decision.message
    return list(zip(jobs, preview(jobs), strict=True))


def _submit(
    access: Access,
    read: Callable[[], list[Submission]],
    idempotency_key: str,
    bulk: bool,
    audit_detail: dict[str, str],
) -> list[Job]:
    try:
        access.require(Role.SUBMITTER)
        submissions = read()
        key = new_key(access, idempotency_key, submissions) if idempotency_key else None
        if key and (earlier := jobs_made_with(key)):
            return earlier
        reviews = _accepted(access, submissions, bulk)
        if is_large_request():  # Waiting for memory and checking may have taken long.
            access.confirm()
            access_to(access.caller, access.tenant.name).require(Role.SUBMITTER)
        # Names are seldom taken, so they are looked up only when the database has refused one.
        for _ in range(2):
            try:
                return store_jobs(access, reviews, key, audit_detail)
            except IntegrityError as error:
                if not is_clash(error):
                    raise
            # What we clashed with may be the same request, sent twice at once.
            if key and (earlier := jobs_made_with(key)):
                return earlier
            reviews = _with_free_names(access, reviews, bulk)
        raise ConflictError("name_in_use", "A job of the same name was submitted at the same moment.")
    except ServiceError as refusal:
        errors = [
            {"field": str(error.path)[:AUDITED_FIELD_LENGTH], "code": error.code}
            for error in refusal.errors[:AUDITED_ERRORS]
        ]
        audit(access.caller, access.tenant, "job.refuse", "", code=refusal.code, errors=errors)
        raise


def is_clash(error: IntegrityError) -> bool:
    cause = error.__cause__
    return isinstance(cause, UniqueViolation) and cause.diag.constraint_name in (
        UNFINISHED_NAME,
        ONE_USE_PER_KEY,
    )


def read_within_budget(access: Access, text: str) -> list[Submission]:
    """As `read_submissions`, with memory reserved for all that checking them takes."""
    tenant = access.tenant.name
    reserve(tenant, "text", len(text))
    submissions = read_submissions(text, partial(reserve, tenant, "copies"))
    reserve(tenant, "jobs", len(submissions))
    return submissions


def _read(access: Access, text: str, bulk: bool) -> list[Submission]:
    try:
        submissions = read_within_budget(access, text)
    except InvalidJobError as invalid:
        raise InvalidError(invalid.errors) from None
    count = len(submissions)
    if bulk and count > MAX_BULK_JOBS:
        raise InvalidError(
            [Finding(ROOT, "too_many_jobs", f"Send at most {MAX_BULK_JOBS} jobs, not {count}.")]
        )
    if not bulk and count > 1:
        raise InvalidError(
            [Finding(ROOT, "too_many_jobs", f"This holds {count} jobs; send them to jobs/bulk.")]
        )
    return submissions


def _located(index: int, error: Finding, bulk: bool) -> Finding:
    return replace(error, path=FieldPath((index, *error.path.parts))) if bulk else error


def _accepted(access: Access, submissions: Sequence[Submission], bulk: bool) -> list[Review]:
    reviews = review_jobs(access, submissions)
    errors = [_located(index, error, bulk) for index, review in enumerate(reviews) for error in review.errors]
    if errors:
        raise InvalidError(errors)
    return reviews


def _with_free_names(access: Access, reviews: list[Review], bulk: bool) -> list[Review]:
    # A generated name that happens to be taken comes out differently the next time; a given one does not.
    for _ in range(3):
        clashes = _name_clashes(access, reviews)
        if not clashes:
            return reviews
        # A job that is judged again gets a new id, which the others may have to wait for.
        redone = range(len(reviews)) if any(each.checked.depends_on for each in reviews) else list(clashes)
        again = dict(zip(redone, review_jobs(access, [reviews[i].submission for i in redone]), strict=True))
        reviews = [again.get(index, review) for index, review in enumerate(reviews)]
    errors = [
        _located(index, Finding(ROOT / "metadata" / "name", "name_in_use", _name_in_use(name)), bulk)
        for index, name in clashes.items()
    ]
    raise ConflictError("name_in_use", errors[0].message, errors)


def _name_in_use(name: str) -> str:
    return (
        f"An unfinished job is named {name}; wait for it or cancel it, or use another name or generateName."
    )


def _name_clashes(access: Access, reviews: list[Review]) -> dict[int, str]:
    names = {index: review.job.name for index, review in enumerate(reviews) if review.job}
    unfinished = access.tenant.jobs.filter(state__in=UNFINISHED, name__in=names.values())
    taken = set(unfinished.values_list("name", flat=True))
    clashes = {}
    for index, name in names.items():
        if name in taken:
            clashes[index] = name
        taken.add(name)
    return clashes


@transaction.atomic
def store_jobs(
    access: Access, reviews: list[Review], key: IdempotencyKey | None, audit_detail: dict[str, str]
) -> list[Job]:
    caller, tenant = access.caller, access.tenant
    jobs = [review.job for review in reviews if review.job]
    keep_objects(access, reviews)
    if key:
        key.job_ids = [job.id for job in jobs]
        key.save(force_insert=True)
    entries = (
        audit_entry(caller, tenant, "job.submit", job.name, id=str(job.id), **audit_detail) for job in jobs
    )
    create_jobs(jobs, caller.name)
    insert_rows(entries)
    check_backlog(tenant, len(jobs))
    wake("admit", tenant.id)
    return jobs
