"""Making a sweep's trials as room opens: review without a lock, then store if the sweep still wants them."""

import json
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now

from jobsvc.code.models import Snapshot
from jobsvc.jobs.review import Review, entry_state, review_jobs
from jobsvc.jobs.states import UNFINISHED, State
from jobsvc.jobs.submitting import is_clash, store_jobs
from jobsvc.jobs.wake import wake
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import SWEEP_LABEL
from jobsvc.specs.reading import read_documents
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.sweeps import trial_job
from jobsvc.sweeps.models import OPEN, PENDING, Sweep, Trial
from jobsvc.sweeps.results import TASK, close_trials, ready_to_close
from jobsvc.sweeps.transitions import RUNNING, change_sweep, finish_if_done, need_of_approval
from jobsvc.tenants.access import Access, Caller, access_to
from jobsvc.tenants.errors import ForbiddenError, LimitError, NotFoundError
from jobsvc.tenants.models import Role

# Trials that one task makes, and the text of their jobs together.
BATCH, BATCH_BYTES = 100, 4 * 1024 * 1024
RETRY_AFTER = timedelta(seconds=10)


def sweeps_with_work() -> QuerySet[Sweep]:
    trials = Trial.objects.filter(sweep=OuterRef("pk"))
    open_count = trials.filter(state=OPEN).values("sweep").annotate(count=Count("state")).values("count")
    sweeps = Sweep.objects.filter(finished_at=None).alias(open=Coalesce(Subquery(open_count), 0))
    has_pending = Exists(trials.filter(state=PENDING))
    may_retry = Q(retry_at=None) | Q(retry_at__lte=Now())
    has_room = Q(has_pending, may_retry, state=State.RUNNING, open__lt=F("max_parallel"))
    return sweeps.filter(has_room | Q(~has_pending, open=0) | Exists(ready_to_close(trials)))


def advance_sweep(sweep_id: UUID | str) -> None:
    """It may run twice at once, or be cut off anywhere: a trial and its job are stored together, once."""
    unfinished = Sweep.objects.filter(pk=sweep_id, finished_at=None)
    with transaction.atomic():
        if not (sweep := unfinished.select_for_update(no_key=True).first()):
            return
        close_trials(sweep.trials.all())
        finish_if_done(sweep)
    if room := _room(sweep):
        _make_trials(sweep, min(room, BATCH, BATCH_BYTES // len(sweep.source) + 1))


def needs_snapshot(snapshot: Snapshot, **signal: object) -> bool:
    """Whether trials that are yet to be made have this code."""
    unfinished = Sweep.objects.filter(tenant=snapshot.tenant_id, finished_at=None)
    return unfinished.filter(source__contains=snapshot.digest).exists()


def review_trials(access: Access, sweep: Sweep, points: Sequence[tuple[int, Json]]) -> list[Review]:
    """As any job is judged. `points` are the trials' numbers and parameters."""
    job, *companions = (document.value for document in read_documents(sweep.source))
    texts = (
        json.dumps([trial_job(job, sweep.name, number, point), *companions], indent=2, ensure_ascii=False)
        for number, point in points
    )
    return review_jobs(access, [read_submissions(text)[0] for text in texts])


def _room(sweep: Sweep) -> int:
    if sweep.state != State.RUNNING:
        return 0
    return max(sweep.max_parallel - sweep.trials.filter(state=OPEN).count(), 0)


def _make_trials(sweep: Sweep, count: int) -> None:
    pending = sweep.trials.filter(state=PENDING)
    trials = list(pending.exclude(number__in=_numbers_in_use(sweep)).order_by("number")[:count])
    if not trials:
        if blocked := pending.order_by("number").first():
            _put_off(sweep, f"The next trial waits for another job named {blocked.name} to end.")
        return
    try:
        access = owners_access(sweep)
    except (ForbiddenError, NotFoundError):
        message = f"It was not made, as {sweep.owner} can no longer submit jobs to {sweep.tenant.name}."
        pending.update(state=State.FAILED, message=message)
        wake(TASK, str(sweep.id))
        return
    reviews = review_trials(access, sweep, [(trial.number, trial.parameters) for trial in trials])
    try:
        _store(access, sweep.id, dict(zip(trials, reviews, strict=False)))
    except LimitError:
        _put_off(sweep, "The next trials wait until the tenant has fewer waiting jobs.")
    except IntegrityError as error:
        if not is_clash(error):  # Otherwise a name was taken just now, which the next round sees.
            raise


def _numbers_in_use(sweep: Sweep) -> list[int]:
    """Those whose names belong to unfinished jobs."""
    prefix = f"{sweep.name}-"
    jobs = sweep.tenant.jobs.filter(state__in=UNFINISHED, name__startswith=prefix)
    ends = (name.removeprefix(prefix) for name in jobs.values_list("name", flat=True))
    return [int(end) for end in ends if end.isdecimal() and len(end) < 10 and end == str(int(end))]


def owners_access(sweep: Sweep) -> Access:
    access = access_to(Caller(sweep.owner_user, "api", sweep.owner_token).confirmed(), sweep.tenant.name)
    access.require(Role.SUBMITTER)
    return access


def _put_off(sweep: Sweep, message: str) -> None:
    running = Sweep.objects.filter(pk=sweep.pk, state=State.RUNNING)
    running.update(message=message, retry_at=Now() + RETRY_AFTER)


@transaction.atomic
def _store(access: Access, sweep_id: UUID, reviews: dict[Trial, Review]) -> None:
    if not (sweep := Sweep.objects.filter(pk=sweep_id).select_for_update(no_key=True).first()):
        return
    still_pending = sweep.trials.filter(pk__in=[trial.pk for trial in reviews], state=PENDING)
    trials = list(still_pending.order_by("number")[: _room(sweep)])
    if not trials:
        return
    jobs = []
    for trial in trials:
        review = reviews[trial]
        if review.errors or not review.job:
            refusal = review.errors[0]
            trial.state = State.FAILED
            trial.message = f"Its job was refused. {refusal.path}: {refusal.message}"
        else:
            trial.state, trial.job = OPEN, review.job
            jobs.append(review.job)
    if jobs and (need := need_of_approval(sweep, jobs[0])):
        change_sweep(sweep, State.AWAITING_APPROVAL, need)
        return
    for job in jobs:
        job.labels = job.labels | {SWEEP_LABEL: str(sweep.id)}
        job.state, job.reason, job.message = entry_state(job)
        job.queued_at, job.approved_under = job.created_at, sweep.approved_under
    if jobs:
        store_jobs(access, [reviews[trial] for trial in trials if trial.job], None, {"sweep": str(sweep.id)})
    Trial.objects.bulk_update(trials, ["state", "job", "message"])
    if sweep.retry_at:
        change_sweep(sweep, State.RUNNING, RUNNING)
    elif _room(sweep):
        wake(TASK, str(sweep.id))
