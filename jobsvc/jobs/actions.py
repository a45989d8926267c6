"""What people do to a job after submitting it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models.functions import Now

from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import find_job, visible_jobs
from jobsvc.jobs.resuming import meet_policy, rule_that_holds, rules_in_force
from jobsvc.jobs.review import await_approval, entry_state
from jobsvc.jobs.states import FINAL, HOLDING_QUOTA, LIVE, UNADMITTED, UNFINISHED, State
from jobsvc.jobs.submitting import submit_job
from jobsvc.jobs.transitions import begin_stopping, change_state
from jobsvc.jobs.wake import wake
from jobsvc.specs.changes import changed_source
from jobsvc.specs.findings import InvalidJobError, Json
from jobsvc.specs.status.reasons import Reason, known_reason
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.audit import audit, audit_entry
from jobsvc.tenants.errors import ConflictError, ForbiddenError, InvalidError, ServiceError
from jobsvc.tenants.models import AuditEntry, Role, Tenant

# Of what an approver says with a decision.
MAX_COMMENT_LENGTH = 1000


@dataclass(frozen=True)
class Rule:
    role: Role
    states: Collection[State]
    # Only the job's owner may, or an admin of the tenant.
    own_jobs: bool = False

    def why_not(self, access: Access, action: str, owner: str, noun: str) -> ForbiddenError | None:
        """Why this caller may not, whatever the state of the job, or of what else `noun` names."""
        try:
            access.require(self.role)
        except ForbiddenError as refusal:
            return refusal
        # By name, as lists go: a service token that replaces another takes over its jobs.
        if self.own_jobs and owner != access.caller.name and not access.has(Role.ADMIN):
            return ForbiddenError("not_owner", f"Only {owner} or a tenant admin can {action} this {noun}.")
        return None


def why_not_approve(caller: Caller, owner: str, owner_user_id: int, noun: str) -> ForbiddenError | None:
    if owner == caller.name or owner_user_id == caller.user.id:
        return ForbiddenError(
            "own_job", f"Nobody approves their own {noun}, or one from a token that they made."
        )
    return None


RULES = {
    "approve": Rule(Role.APPROVER, [State.AWAITING_APPROVAL]),
    "reject": Rule(Role.APPROVER, [State.AWAITING_APPROVAL]),
    "suspend": Rule(Role.SUBMITTER, [State.QUEUED, *LIVE], own_jobs=True),
    "resume": Rule(Role.SUBMITTER, [State.SUSPENDED], own_jobs=True),
    "prioritise": Rule(Role.SUBMITTER, UNADMITTED, own_jobs=True),
    "cancel": Rule(Role.SUBMITTER, UNFINISHED, own_jobs=True),
    "abandon": Rule(Role.ADMIN, HOLDING_QUOTA),
    "resubmit": Rule(Role.SUBMITTER, FINAL),
    "delete": Rule(Role.SUBMITTER, FINAL, own_jobs=True),
}


def allowed_actions(access: Access, job: Job) -> list[str]:
    return [action for action in RULES if refusal_of(access, job, action) is None]


def cancel_job(access: Access, job_id: UUID) -> Job:
    with acting(access, job_id, "cancel") as job:
        stop_by_request(access, [job], "cancel")
    return job


def cancel_waiting_jobs_of(caller: Caller, user: User, tenant: Tenant, **signal: object) -> None:
    """Of someone whose access has ended, and of their tokens. Those that have been launched run on."""
    waiting = tenant.jobs.filter(owner_user=user, state__in=UNADMITTED).order_by("id")
    jobs = list(waiting.select_for_update(no_key=True))
    message = f"Cancelled because {user.username} no longer has access to {tenant.name}."
    change_state(jobs, State.CANCELLED, Reason.CANCELLED, message, actor=caller.name)
    AuditEntry.objects.bulk_create(
        audit_entry(caller, tenant, "job.cancel", job.name, id=str(job.id)) for job in jobs
    )


def suspend_job(access: Access, job_id: UUID) -> Job:
    with acting(access, job_id, "suspend") as job:
        stop_by_request(access, [job], "suspend")
    return job


def abandon_job(access: Access, job_id: UUID) -> Job:
    """Ends a job whose cluster does not answer. If that comes back, the workers remove what is left there."""
    actor = access.caller.name
    with acting(access, job_id, "abandon") as job:
        message = f"Abandoned by {actor} while cluster {job.place.cluster} did not answer."
        # One that was on its way back to the queue must not start elsewhere, as it may still be running.
        if job.state == State.STOPPING and job.outcome != State.QUEUED:
            message = f"{job.message} {message}"
        else:
            begin_stopping(job, State.FAILED, Reason.ABANDONED, message, actor=actor)
        reason = known_reason(job.reason) or Reason.ABANDONED
        change_state([job], State(job.outcome), reason, message, actor=actor, outcome="", due_at=Now())
    return job


def resume_job(access: Access, job_id: UUID) -> Job:
    actor = access.caller.name
    with acting(access, job_id, "resume") as job:
        meet_policy(access, job)
        entry = State.QUEUED, Reason.RESUMED, f"Resumed by {actor}."
        if rule := rule_that_holds(job):
            entry = await_approval(rule)
        change_state([job], *entry, actor=actor, deadline_at=None, launch_after=None, starts_suspended=False)
    return job


def approve_job(access: Access, job_id: UUID, comment: str = "") -> Job:
    with acting(access, job_id, "approve", comment=comment) as job:
        state, _, _ = entry_state(job)
        message, rules = signed("Approved", access, comment), rules_in_force(job)
        change_state([job], state, Reason.APPROVED, message, actor=access.caller.name, approved_under=rules)
    return job


def reject_job(access: Access, job_id: UUID, comment: str = "") -> Job:
    with acting(access, job_id, "reject", comment=comment) as job:
        message = signed("Rejected", access, comment)
        change_state([job], State.REJECTED, Reason.REJECTED, message, actor=access.caller.name)
    return job


def resubmit_job(
    access: Access,
    job_id: UUID,
    changes: Json | None = None,
    config_maps: Sequence[Json] = (),
    *,
    idempotency_key: str = "",
) -> Job:
    """A new job from the submitted text, judged by today's policy and approval rules."""
    job = find_resubmittable(access, job_id)
    source = source_with(job, changes, config_maps)
    return submit_job(access, source, idempotency_key=idempotency_key, resubmits=str(job.id))


def source_with(job: Job, changes: Json | None, config_maps: Sequence[Json]) -> str:
    try:
        return changed_source(job.spec.source, changes or {}, config_maps)
    except InvalidJobError as invalid:
        raise InvalidError(invalid.errors) from None


def find_resubmittable(access: Access, job_id: UUID) -> Job:
    job = find_job(visible_jobs(access), job_id)
    if refusal := refusal_of(access, job, "resubmit"):
        raise refusal
    return job


def delete_job(access: Access, job_id: UUID) -> None:
    with acting(access, job_id, "delete") as job:
        if access.tenant.jobs.filter(state__in=UNFINISHED, depends_on__contains=[job.id]).exists():
            raise ConflictError(
                "has_dependents", "An unfinished job depends on this one; wait for it or cancel it."
            )
        discard_jobs([job.pk])
        wake("drive", job.place.cluster_id)


@transaction.atomic
def discard_jobs(job_ids: Collection[UUID]) -> None:
    """Hides finished jobs, and has the workers delete them after their leftovers and logs."""
    jobs = Job.objects.filter(pk__in=job_ids)
    jobs.filter(placement=None).delete()  # Never admitted, so they have neither.
    jobs.update(deleted_at=Now(), due_at=Now())


@contextmanager
def acting(access: Access, job_id: UUID, action: str, **detail: str) -> Iterator[Job]:
    with transaction.atomic():
        job = find_job(visible_jobs(access).select_for_update(no_key=True), job_id)
        if refusal := refusal_of(access, job, action):
            raise refusal
        yield job
        audit(access.caller, access.tenant, f"job.{action}", job.name, id=str(job.id), **detail)


def refusal_of(access: Access, job: Job, action: str) -> ServiceError | None:
    rule, caller = RULES[action], access.caller
    if refusal := rule.why_not(access, action, job.owner, "job"):
        return refusal
    if action == "abandon":
        return _why_not_abandon(access, job)
    # A job on its way to `suspended` or `queued` can still be cancelled; any other outcome stands.
    is_ending = job.state == State.STOPPING and job.outcome in FINAL
    if job.state not in rule.states or is_ending:
        return ConflictError("wrong_state", f"You cannot {action} a job that is {job.state}.")
    return why_not_approve(caller, job.owner, job.owner_user_id, "job") if action == "approve" else None


def _why_not_abandon(access: Access, job: Job) -> ServiceError | None:
    if not access.caller.is_platform_admin:
        return ForbiddenError("platform_admin_required", "Only a platform admin can abandon a job.")
    if job.state not in HOLDING_QUOTA:
        return ConflictError("wrong_state", f"You cannot abandon a job that is {job.state}.")
    if not job.place.cluster.unreachable_since:
        return ConflictError("cluster_reachable", "The job's cluster answers; cancel the job instead.")
    return None


def stop_by_request(access: Access, jobs: Sequence[Job], action: str) -> None:
    """Cancels or suspends jobs whose rows are locked, and for which `refusal_of` has none."""
    actor = access.caller.name
    if action == "cancel":
        stop_jobs(access, jobs, State.CANCELLED, f"Cancelled by {actor}.")
    else:
        stop_jobs(access, jobs, State.SUSPENDED, f"Suspended by {actor}; resume it to start again.")


def stop_jobs(access: Access, jobs: Sequence[Job], outcome: State, message: str) -> None:
    actor = access.caller.name
    waiting = [job for job in jobs if job.state not in HOLDING_QUOTA]
    launched = [job for job in jobs if job.state in HOLDING_QUOTA]
    change_state(waiting, outcome, Reason(outcome), message, actor=actor)
    for job in launched:
        begin_stopping(job, outcome, Reason(outcome), message, actor=actor)
    # Ends the pause after an error, which the user should not have to wait out.
    paused = Job.objects.filter(pk__in=[job.pk for job in launched], lease=None).exclude(lease_until=None)
    paused.update(lease_until=None)


def signed(verb: str, access: Access, comment: str) -> str:
    return f"{verb} by {access.caller.name}" + (f": {comment}" if comment else ".")
