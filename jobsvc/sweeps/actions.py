"""What people do to a sweep after submitting it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from jobsvc.jobs.actions import Rule, signed, why_not_approve
from jobsvc.jobs.bulk import act_on_jobs
from jobsvc.jobs.queries import visible_jobs
from jobsvc.jobs.resuming import CONDITIONS
from jobsvc.jobs.states import FINAL, UNFINISHED, State
from jobsvc.sweeps.models import OPEN, PENDING, Sweep, Trial
from jobsvc.sweeps.queries import find_sweep, visible_sweeps
from jobsvc.sweeps.submitting import name_in_use, sample_job
from jobsvc.sweeps.transitions import RUNNING, change_sweep, finish_if_done, need_of_approval
from jobsvc.sweeps.trials import owners_access
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError, ServiceError
from jobsvc.tenants.models import Role

UNDER_WAY = [State.AWAITING_APPROVAL, State.RUNNING]
RULES = {
    "approve": Rule(Role.APPROVER, [State.AWAITING_APPROVAL]),
    "reject": Rule(Role.APPROVER, [State.AWAITING_APPROVAL]),
    "cancel": Rule(Role.SUBMITTER, [*UNDER_WAY, State.STOPPING], own_jobs=True),
    "change": Rule(Role.SUBMITTER, UNDER_WAY, own_jobs=True),
    "rerun": Rule(Role.SUBMITTER, [State.RUNNING, State.FAILED, State.CANCELLED], own_jobs=True),
    "delete": Rule(Role.SUBMITTER, FINAL, own_jobs=True),
}


def allowed_actions(access: Access, sweep: Sweep) -> list[str]:
    return [action for action in RULES if _refusal(access, sweep, action) is None]


def cancel_sweep(access: Access, sweep_id: UUID, numbers: Collection[int] | None = None) -> Sweep:
    """All of it, or only the trials of these numbers. Those that have ended stay as they are."""
    message = f"Cancelled by {access.caller.name}."
    with _acting(access, sweep_id, "cancel", trials=numbers and list(numbers)) as sweep:
        trials = sweep.trials.all() if numbers is None else _numbered(sweep, numbers)
        trials.filter(state=PENDING).update(state=State.CANCELLED, message=message)
        if numbers is None:
            change_sweep(sweep, State.STOPPING, message)
        jobs = visible_jobs(access).filter(pk__in=trials.filter(state=OPEN).values("job"))
        act_on_jobs(access, "cancel", jobs)
        finish_if_done(sweep)
    return sweep


def set_max_parallel(access: Access, sweep_id: UUID, max_parallel: int) -> Sweep:
    """Trials that exist go on. A cap that a rule holds needs approval before any more are made."""
    sweep = _allowed(access, visible_sweeps(access), sweep_id, "change")
    last = sweep.trials.latest("number")
    # The rules are asked again before each trial, so a running sweep that is slowed needs no check.
    is_slowed = sweep.state == State.RUNNING and max_parallel <= sweep.max_parallel
    sample = None if is_slowed else sample_job(owners_access(sweep), sweep, (last.number, last.parameters))
    with _acting(access, sweep_id, "change", max_parallel=max_parallel) as sweep:
        # Or an approver could approve more than the page showed.
        if sweep.state == State.AWAITING_APPROVAL and max_parallel > sweep.max_parallel:
            raise ConflictError("wrong_state", "The cap cannot be raised while the sweep awaits approval.")
        sweep.max_parallel = max_parallel
        need = sample and need_of_approval(sweep, sample)
        change_sweep(sweep, State.AWAITING_APPROVAL if need else State.RUNNING, need or RUNNING)
    return sweep


def rerun_failed(access: Access, sweep_id: UUID) -> Sweep:
    """Each gets a new job, under today's policy. The old jobs stay, with their logs."""
    with _acting(access, sweep_id, "rerun") as sweep:
        failed = sweep.trials.filter(state=State.FAILED)
        if not failed.update(state=PENDING, job=None, message="", metrics={}):
            raise ConflictError("nothing_failed", f"No trial of {sweep.name} has failed.")
        if sweep.owner == access.caller.name:  # A service token may have replaced the one that made it.
            sweep.owner_user, sweep.owner_token = access.caller.user, access.caller.service_token
        try:
            change_sweep(sweep, State.RUNNING, RUNNING)
        except IntegrityError:
            raise name_in_use(sweep) from None
    return sweep


def approve_sweep(access: Access, sweep_id: UUID, comment: str = "") -> Sweep:
    with _acting(access, sweep_id, "approve", comment=comment) as sweep:
        sweep.approved_under = list(access.tenant.approval_rules.values(*CONDITIONS))
        sweep.approved_parallel = sweep.max_parallel
        change_sweep(sweep, State.RUNNING, signed("Approved", access, comment))
    return sweep


def reject_sweep(access: Access, sweep_id: UUID, comment: str = "") -> Sweep:
    """Trials that were made under an earlier approval run to their end."""
    with _acting(access, sweep_id, "reject", comment=comment) as sweep:
        message = signed("Rejected", access, comment)
        sweep.trials.filter(state=PENDING).update(state=State.REJECTED, message=message)
        change_sweep(sweep, State.STOPPING, message)
        finish_if_done(sweep)
    return sweep


def delete_sweep(access: Access, sweep_id: UUID) -> None:
    """Its table goes. Its jobs stay, to be deleted as any are."""
    with _acting(access, sweep_id, "delete") as sweep:
        if access.tenant.jobs.filter(state__in=UNFINISHED, depends_on__contains=[sweep.id]).exists():
            message = "An unfinished job depends on this sweep; wait for it or cancel it."
            raise ConflictError("has_dependents", message)
        Sweep.objects.filter(pk=sweep.pk).delete()


def _numbered(sweep: Sweep, numbers: Collection[int]) -> QuerySet[Trial]:
    trials = sweep.trials.filter(number__in=numbers)
    if unknown := set(numbers) - set(trials.values_list("number", flat=True)):
        raise InvalidError.at("trials", "not_found", f"The sweep has no trial {min(unknown)}.")
    return trials


@contextmanager
def _acting(access: Access, sweep_id: UUID, action: str, **detail: object) -> Iterator[Sweep]:
    with transaction.atomic():
        sweep = _allowed(access, visible_sweeps(access).select_for_update(no_key=True), sweep_id, action)
        yield sweep
        audit(access.caller, access.tenant, f"sweep.{action}", sweep.name, id=str(sweep.id), **detail)


def _allowed(access: Access, among: QuerySet[Sweep], sweep_id: UUID, action: str) -> Sweep:
    sweep = find_sweep(among, sweep_id)
    if refusal := _refusal(access, sweep, action):
        raise refusal
    return sweep


def _refusal(access: Access, sweep: Sweep, action: str) -> ServiceError | None:
    rule, caller = RULES[action], access.caller
    if refusal := rule.why_not(access, action, sweep.owner, "sweep"):
        return refusal
    if sweep.state not in rule.states:
        return ConflictError("wrong_state", f"You cannot {action} a sweep that is {sweep.state}.")
    return why_not_approve(caller, sweep.owner, sweep.owner_user_id, "sweep") if action == "approve" else None
