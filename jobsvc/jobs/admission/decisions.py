"""What admission can make of a queued job, and how it tells the user."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.utils import timezone

from jobsvc.jobs.admission.order import describe, lacking, needs_of
from jobsvc.jobs.dependencies import Step, condition_of, find_steps
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import FINAL, State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.accelerators import is_accelerator
from jobsvc.specs.dependencies import Condition
from jobsvc.specs.resources import Amounts, parse_amounts
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Cluster, Placement
from jobsvc.tenants.quota import limits_for

# Of one statement.
MOST_ROWS = 200
_AWAITED_NAMED = 3
_VERBS = {Condition.SUCCEEDED: "succeed", Condition.FAILED: "fail", Condition.ENDED: "end"}


@dataclass(frozen=True)
class Decision:
    state: State
    reason: Reason
    message: str
    borrowed: bool = False


ADMITTED = Decision(State.STARTING, Reason.ADMITTED, "The job is within quota and is being launched.")
BACKFILLED = Decision(
    State.STARTING,
    Reason.ADMITTED,
    "The job goes ahead of others, as its deadline ends before they can start.",
)
LENT = Decision(
    State.STARTING, Reason.ADMITTED, "The job borrows idle capacity, and may have to give way.", borrowed=True
)
RELEASED = Decision(
    State.QUEUED, Reason.QUEUED, "The job is no longer held, and is about to be considered for launch."
)


def admitted_unless(short: Sequence[str], needs: Amounts) -> Decision:
    if not short:
        return ADMITTED
    return Decision(State.QUEUED, Reason.QUOTA, f"Waiting for quota: the job needs {describe(needs, short)}.")


def ruled_out(condition: Condition, ended: Step) -> Decision | None:
    """What becomes of a job that waits for one which has ended, unless that ended as it had to."""
    if condition in (Condition.ENDED, ended.state):
        return None
    if ended.reason == Reason.NOT_NEEDED:
        return Decision(State.CANCELLED, Reason.NOT_NEEDED, f"Not needed, as {ended} was not.")
    outcome = ended.state if ended.state in (State.SUCCEEDED, State.FAILED) else f"was {ended.state}"
    if condition is Condition.FAILED:
        message = f"Not needed: this job runs only if {ended} fails, and it {outcome}."
        return Decision(State.CANCELLED, Reason.NOT_NEEDED, message)
    message = f"This job needed {ended} to succeed, but it {outcome}."
    return Decision(State.FAILED, Reason.DEPENDENCY_FAILED, message)


def paused(cluster: Cluster) -> Decision:
    why = f": {cluster.pause_message}" if cluster.pause_message else "."
    return Decision(State.QUEUED, Reason.CLUSTER_PAUSED, f"Cluster {cluster.name} is paused{why}")


def limit_of(job: Job, placement: Placement) -> Amounts:
    """The most that it could ever be given there."""
    return placement.ceiling if job.preemptible else parse_amounts(placement.quota)


def beyond_quota(job: Job, placements: Sequence[Placement]) -> Decision | None:
    """Of a job that is too large for the quota of each of these."""
    needs = needs_of(job.resources)
    if not all(too_large(needs, parse_amounts(each.quota)) for each in placements):
        return None
    if all(too_large(needs, limit_of(job, each)) for each in placements):
        return too_large(needs, limit_of(job, placements[0]))
    message = "The job is larger than the tenant's quota, so it waits for idle capacity to borrow."
    return Decision(State.QUEUED, Reason.EXCEEDS_QUOTA, message)


def too_large(needs: Amounts, quota: Amounts) -> Decision | None:
    if not (over := lacking(needs, limits_for(needs, quota))):
        return None
    if unlisted := [name for name in over if name not in quota]:
        message = (
            f"The job needs {describe(needs, unlisted)}, but the tenant's quota lists "
            f"{describe(quota, filter(is_accelerator, quota))} and so allows no other accelerator; "
            "ask for what it lists, or ask a platform admin to add this."
        )
        return Decision(State.QUEUED, Reason.EXCEEDS_QUOTA, message)
    message = (
        f"The job needs {describe(needs, over)}, but the tenant's whole quota is {describe(quota, over)}; "
        "make the job smaller or ask a platform admin for more."
    )
    return Decision(State.QUEUED, Reason.EXCEEDS_QUOTA, message)


def kept_out_of_line(jobs: Sequence[Job], placements: Sequence[Placement]) -> dict[Job, Decision]:
    """Those that depend on a job that has not succeeded, or could never fit, and so do not compete."""
    steps = find_steps({dependency for job in jobs for dependency in job.depends_on})
    return {
        job: decision
        for job in jobs
        if (decision := _unmet(job, steps) or beyond_quota(job, job.choices_among(placements)))
    }


def _unmet(job: Job, steps: Mapping[UUID, Step]) -> Decision | None:
    awaited = []
    for each in job.depends_on:
        condition = condition_of(job, each)
        if not (step := steps.get(each)):
            return Decision(State.FAILED, Reason.DEPENDENCY_FAILED, "A job that this one needed was deleted.")
        if step.state not in FINAL:
            awaited.append(f"{step} to {_VERBS[condition]}")
        elif decision := ruled_out(condition, step):
            return decision
    if not awaited:
        return None
    others = f" and {len(awaited) - _AWAITED_NAMED} more" * (len(awaited) > _AWAITED_NAMED)
    return Decision(
        State.QUEUED, Reason.DEPENDENCY, f"Waiting for {', '.join(awaited[:_AWAITED_NAMED])}{others}."
    )


def lock_if_queued(placement: Placement, ids: Iterable[UUID]) -> list[Job]:
    # The state is tested here: in SQL it could lead a planner with old statistics to scan the whole queue.
    locked = Job.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True)
    jobs = [job for job in locked if job.state == State.QUEUED]
    for job in jobs:
        job.tenant = placement.tenant
    return jobs


def record(placement: Placement, decisions: Mapping[Job, Decision]) -> list[Job]:
    """Returns the jobs that it changed. One that has left the queue since it was read is left alone."""
    read, changed = list(decisions), []
    for start in range(0, len(read), MOST_ROWS):
        queued_at = {job.id: job.queued_at for job in read[start : start + MOST_ROWS]}
        alike: defaultdict[tuple[State, Reason, bool], list[Job]] = defaultdict(list)
        for job in sorted(lock_if_queued(placement, queued_at), key=lambda job: job.rank):
            # Otherwise it was suspended and resumed, and has gone to the back.
            if job.queued_at == queued_at[job.id]:
                alike[decisions[job].state, decisions[job].reason, decisions[job].borrowed].append(job)
        for (state, reason, borrowed), jobs in alike.items():
            messages = {job.id: decisions[job].message for job in jobs}
            bound = {
                "placement": placement,
                "borrowed": borrowed,
                "reclaimed": False,
                "admitted_at": timezone.now(),
            }
            change_state(jobs, state, reason, messages, actor="", **bound if state is State.STARTING else {})
            changed += jobs
    return changed
