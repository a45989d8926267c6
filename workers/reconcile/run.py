"""A job that is starting or running: launch it, judge what its objects show, and act on that."""

from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.cluster.errors import InvalidError, MissingError, RefusedError
from jobsvc.jobs.models import Attempt, ClusterObject, Job
from jobsvc.jobs.states import State
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.progress import judge_operator, judge_pods
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.refusals import refusal
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.status.view import Obstacle
from jobsvc.specs.status.waiting import find_obstacle, slow_from, still_starting
from jobsvc.specs.target import Backend
from jobsvc.sql import Prepared, Slot, insert_all
from jobsvc.tenants.namespaces import prepare_namespace
from workers.logs.wait import logs_are_stored
from workers.reconcile.attempt import conclude
from workers.reconcile.blocked import report_obstacle, view_of, waits_for_resource_quota
from workers.reconcile.cleanup import find_owner, make_way, remove_objects
from workers.reconcile.launch import Launcher, NameTakenError
from workers.reconcile.lease import LONGEST_WAIT_SECONDS, Turn
from workers.reconcile.stop import wind_down

LONGEST_RETRY_SECONDS = 30


def run_job(turn: Turn) -> None:
    job = turn.job
    attempt = next((attempt for attempt in turn.attempts if not attempt.ended_at), None)
    if attempt is None and not _deadline_passed(job):
        attempt = _begin_attempt(turn)
    # The deadline is checked last, so that a job which finished in time is not failed because we looked late.
    # But a step that keeps failing must not put it off for ever.
    if attempt and not (job.failed_turns and _deadline_passed(job)):
        _advance(turn, attempt)
    if job.state != State.STOPPING and _deadline_passed(job):
        message = f"The job passed its deadline of {job.deadline_seconds} s; raise activeDeadlineSeconds."
        conclude(turn, attempt, Verdict(Phase.FAILED, Reason.DEADLINE_EXCEEDED, message), grace=False)
    elif job.deadline_at:
        turn.look_again(job.deadline_at)


def _deadline_passed(job: Job) -> bool:
    return job.deadline_at is not None and job.deadline_at <= timezone.now()


@Prepared
def _leftovers_named(tenant: Slot, name: Slot) -> QuerySet[Attempt]:
    return Attempt.objects.filter(job__tenant=tenant, job__name=name, removed_at=None)


def _begin_attempt(turn: Turn) -> Attempt | None:
    job, now = turn.job, timezone.now()
    if not all(attempt.removed_at or wind_down(turn, attempt, discard=True) for attempt in turn.attempts):
        return None
    if job.launch_after and job.launch_after > now:
        turn.look_again(job.launch_after)
        return None
    if waits_for_resource_quota(turn):
        return None
    # Finished jobs of the same name have had their evidence stored, and are in the way.
    if not all(remove_objects(turn, attempt) for attempt in _leftovers_named(turn.tenant.id, job.name)):
        turn.report(
            State.STARTING, "clearing_leftovers", "Waiting for an earlier job's objects of this name to go."
        )
        return None
    deadline_at = job.deadline_at
    if job.deadline_seconds is not None and not deadline_at:
        deadline_at = now + timedelta(seconds=min(job.deadline_seconds, LONGEST_WAIT_SECONDS))
    attempt = Attempt(job=job, number=job.attempt + 1, owner=asdict(turn.plan.owner))
    with transaction.atomic():
        turn.save(job, attempt=attempt.number, deadline_at=deadline_at)
        insert_all([attempt])
    attempt.is_new = True
    return attempt


def _advance(turn: Turn, attempt: Attempt) -> None:
    try:
        _launch_and_judge(turn, attempt)
    except InvalidError as error:
        conclude(turn, attempt, Verdict(Phase.FAILED, Reason.REFUSED, refusal(turn.plan, str(error)).message))
    except (RefusedError, MissingError) as error:
        _retry_launch(turn, attempt, refusal(turn.plan, str(error)))
    except NameTakenError as taken:
        message = f"{taken} already exists and is not this job's; delete it or rename the job."
        _retry_launch(turn, attempt, Obstacle(Reason.NAME_CONFLICT, message, hopeless=True))


def _retry_launch(turn: Turn, attempt: Attempt, obstacle: Obstacle) -> None:
    age = (timezone.now() - attempt.created_at).total_seconds()
    turn.look_again(min(1 + age / 4, LONGEST_RETRY_SECONDS))
    report_obstacle(turn, attempt, State(turn.job.state), obstacle)


def _launch_and_judge(turn: Turn, attempt: Attempt) -> None:
    launcher = Launcher(turn, attempt)
    owner = None if attempt.is_new else find_owner(attempt)
    if owner is None:
        if not turn.tenant.namespace_ready and not prepare_namespace(turn.tenant):
            turn.look_again(0)
            return
        owner = launcher.create_owner()
    if not attempt.launched_at and not owner.gone_at:
        launcher.create_companions(owner)

    pods = [] if attempt.is_new else attempt.pods()
    if turn.plan.backend is Backend.OPERATOR:
        verdict = _unless_deleted(turn, owner, judge_operator(turn.plan, owner.verdict, pods))
    else:
        progress = judge_pods(turn.plan, pods)
        verdict = _unless_deleted(turn, owner, progress.verdict)
        if verdict.phase in (Phase.STARTING, Phase.RUNNING):
            if progress.create:
                pods = launcher.create_pods(owner, progress.create)
            if progress.delete and logs_are_stored(turn, attempt, progress.delete):
                make_way(turn, progress.delete)

    if verdict.phase in (Phase.STARTING, Phase.RUNNING):
        _report_progress(turn, attempt, verdict, pods)
    else:
        conclude(turn, attempt, verdict)


def _unless_deleted(turn: Turn, owner: ClusterObject, verdict: Verdict) -> Verdict:
    is_deleted = owner.gone_at or owner.state["deleting"]
    if not is_deleted or verdict.phase in (Phase.SUCCEEDED, Phase.FAILED):
        return verdict
    # Plain pods go with their Service, and a pod that vanished is lost, whoever removed it.
    phase = Phase.DISRUPTED if turn.plan.backend is Backend.PODS else Phase.FAILED
    return Verdict(
        phase, Reason.OBJECT_DELETED, f"Someone deleted the job's {turn.plan.owner.kind} in the cluster."
    )


def _report_progress(turn: Turn, attempt: Attempt, verdict: Verdict, pods: list[Pod]) -> None:
    state = State.RUNNING if verdict.phase is Phase.RUNNING else State.STARTING
    view = view_of(turn, attempt, pods)
    if obstacle := find_obstacle(view):
        report_obstacle(turn, attempt, state, obstacle)
        return
    if attempt.stuck_since:
        turn.save(attempt, stuck_since=None)
    activity = still_starting(view)
    if state is State.RUNNING and activity and slow_from(view) > view.now:
        turn.look_again(slow_from(view))
        activity = ""
    if state is State.RUNNING and not activity:
        turn.report(state, "running", "The job is running.")
    elif (pods and not verdict.reason) or turn.plan.backend is Backend.PODS:
        turn.report(state, "pods_starting", activity or "The job's pods are starting.")
    else:
        message = verdict.message or f"Waiting for the {turn.plan.owner.kind} controller to create the pods."
        turn.report(state, verdict.reason or "waiting_for_controller", message)
