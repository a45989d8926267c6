"""A job that is starting or running: launch it, judge what its objects show, and act on that."""

from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.cluster.errors import InvalidError, MissingError, RefusedError
from jobsvc.database.compiled import compiled
from jobsvc.jobs.models import Attempt, AttemptPhase, Job
from jobsvc.jobs.replanning import CannotRunError, plan_under
from jobsvc.jobs.states import State
from jobsvc.specs.forms.wording import Wording
from jobsvc.specs.status.endings import kueue_eviction
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.refusals import refusal
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.status.view import Obstacle
from jobsvc.specs.status.waiting import find_obstacle, slow_from, still_starting
from jobsvc.specs.supplies import SupplyLostError
from jobsvc.tenants.namespaces import prepare_namespace, recheck_if_shut_out
from jobsvc.utilisation import idle
from workers.observe.store import record_afresh
from workers.reconcile.attempt import begin_attempt, conclude, mark_stuck, start_over
from workers.reconcile.avoid import avoidance_for, stops_waiting, with_avoided_nodes
from workers.reconcile.backends import LIVE_PHASES, backend_of
from workers.reconcile.blocked import report_obstacle, view_of, waits_for_resource_quota
from workers.reconcile.cleanup import RECHECK_SECONDS
from workers.reconcile.heal import heal_ended, heal_running
from workers.reconcile.launch import Launch, NameTakenError
from workers.reconcile.lease import Lease
from workers.reconcile.moving import leaves_paused_cluster, move_if_overdue
from workers.reconcile.stalls import handle_stall
from workers.reconcile.stop import stop_attempt

LONGEST_RETRY_SECONDS = 30
NAMESPACE_RECHECK_SECONDS = 0.1
SERVICE_RECHECK_SECONDS = 5


def run_job(lease: Lease) -> None:
    job = lease.job
    attempt = next((each for each in lease.attempts if not each.has_reached(AttemptPhase.STOPPING)), None)
    if attempt is None and not _deadline_passed(job):
        attempt = _next_attempt(lease)
    # The deadline is checked last, so that a job which finished in time is not failed because we looked late.
    # But a step that keeps failing must not put it off for ever.
    if attempt and not (job.errors_in_a_row and _deadline_passed(job)):
        if not job.errors_in_a_row and (_deadline_passed(job) or _has_been_stuck_too_long(attempt)):
            record_afresh(attempt)  # After an outage, the poll may have yet to tell how it went on.
        _advance(lease, attempt)
        move_if_overdue(lease, attempt)
    if job.state != State.STOPPING and _deadline_passed(job):
        message = f"The job passed its deadline of {job.deadline_seconds} s; raise activeDeadlineSeconds."
        message = Wording.of(job.spec.source).reword(message)
        conclude(lease, attempt, Verdict(Phase.FAILED, Reason.DEADLINE_EXCEEDED, message), grace=False)
    elif job.deadline_at:
        lease.look_again(job.deadline_at)


def _deadline_passed(job: Job) -> bool:
    return job.deadline_at is not None and job.deadline_at <= timezone.now()


def _has_been_stuck_too_long(attempt: Attempt) -> bool:
    since = attempt.stuck_since
    return (
        since is not None and (timezone.now() - since).total_seconds() >= attempt.cluster.start_grace_seconds
    )


def _next_attempt(lease: Lease) -> Attempt | None:
    job = lease.job
    if not all(stop_attempt(lease, attempt, discard=True) for attempt in lease.attempts):
        return None
    if lease.attempts and heal_ended(lease, lease.attempts[-1]):
        return None
    if job.launch_after and job.launch_after > timezone.now():
        lease.look_again(job.launch_after)
        return None
    if leaves_paused_cluster(lease):
        return None
    try:
        plan = plan_under(job, lease.placement)
    except CannotRunError as error:
        conclude(lease, None, Verdict(Phase.FAILED, Reason.REFUSED, str(error)))
        return None
    if waits_for_resource_quota(lease, plan) or not _name_is_free(lease):
        return None
    if not all(_service_is_free(lease, service["name"]) for service in plan.supplies.services):
        return None
    return begin_attempt(lease, plan, avoidance_for(lease, plan))


@compiled
def _unremoved_attempts(tenant: int, name: str, placement: int) -> QuerySet[Attempt]:
    namesakes = Attempt.objects.filter(job__tenant=tenant, job__name=name, placement=placement)
    return namesakes.exclude(phase=AttemptPhase.REMOVED)


def _name_is_free(lease: Lease) -> bool:
    """Removes what finished jobs of the same name have left."""
    leftovers = _unremoved_attempts(lease.job.tenant_id, lease.job.name, lease.placement.pk)
    if all(stop_attempt(lease, attempt, discard=True) for attempt in leftovers):
        return True
    message = "Waiting for an earlier job's objects of this name to go."
    lease.report(State.STARTING, Reason.CLEARING_LEFTOVERS, message)
    lease.look_again(RECHECK_SECONDS)  # News of those objects goes to their own job.
    return False


def _service_is_free(lease: Lease, name: str) -> bool:
    """Jobs that bring a Service of one name take turns, as their commands depend on that name."""
    holders = Attempt.objects.filter(
        placement=lease.placement, job__spec__supplies__contains={"services": [{"name": name}]}
    )
    for holder in holders.exclude(phase=AttemptPhase.REMOVED).select_related("job"):
        if not holder.has_reached(AttemptPhase.STOPPED) or not stop_attempt(lease, holder, discard=True):
            message = f"Waiting for the Service {name}, which the job {holder.job.name} still has."
            lease.report(State.STARTING, Reason.CLEARING_LEFTOVERS, message)
            lease.look_again(
                RECHECK_SECONDS if holder.has_reached(AttemptPhase.STOPPING) else SERVICE_RECHECK_SECONDS
            )
            return False
    return True


def _advance(lease: Lease, attempt: Attempt) -> None:
    try:
        _launch_and_judge(lease, attempt)
    except SupplyLostError as error:
        conclude(lease, attempt, Verdict(Phase.FAILED, Reason.REFUSED, str(error)))
    except InvalidError as error:
        message = refusal(attempt.plan, str(error)).message
        conclude(lease, attempt, Verdict(Phase.FAILED, Reason.REFUSED, message))
    except (RefusedError, MissingError) as error:
        recheck_if_shut_out(attempt.placement, error)
        _retry_launch(lease, attempt, refusal(attempt.plan, str(error)))
    except NameTakenError as taken:
        message = f"{taken} already exists and is not this job's; delete it or rename the job."
        _retry_launch(lease, attempt, Obstacle(Reason.NAME_CONFLICT, message, hopeless=True))


def _retry_launch(lease: Lease, attempt: Attempt, obstacle: Obstacle) -> None:
    if attempt.plan.target != attempt.placement.target and not attempt.pods():
        message = "The cluster's settings have changed; starting a new attempt under them."
        start_over(lease, attempt, Reason.ADMITTED, message)
        return
    age = (timezone.now() - attempt.created_at).total_seconds()
    lease.look_again(min(1 + age / 4, LONGEST_RETRY_SECONDS))
    report_obstacle(lease, attempt, State(lease.job.state), obstacle)


def _launch_and_judge(lease: Lease, attempt: Attempt) -> None:
    launch, owner = Launch(lease, attempt), attempt.owner()
    if owner is None:
        if not attempt.placement.is_ready and not prepare_namespace(attempt.placement):
            lease.look_again(NAMESPACE_RECHECK_SECONDS)
            return
        owner = launch.create_owner()
    if attempt.phase == AttemptPhase.LAUNCHING and not owner.gone_at:
        launch.create_companions(owner)

    verdict, pods = backend_of(attempt).advance(launch, owner)
    if verdict.phase in (*LIVE_PHASES, Phase.DISRUPTED) and attempt.hold and attempt.hold.eviction:
        eviction = kueue_eviction(attempt.hold.eviction)
        verdict = eviction if eviction.phase is Phase.FAILED else verdict
    if verdict.phase not in LIVE_PHASES:
        conclude(lease, attempt, verdict)
    elif not heal_running(lease, attempt, pods):
        _report_progress(lease, attempt, verdict, pods)


def _report_progress(lease: Lease, attempt: Attempt, verdict: Verdict, pods: list[Pod]) -> None:
    state = State.RUNNING if verdict.phase is Phase.RUNNING else State.STARTING
    view = view_of(attempt, pods)
    obstacle = find_obstacle(view)
    if state is State.RUNNING and idle.must_stop(attempt, lease.job.tenant):
        message = idle.idle_message(attempt, lease.job.tenant)
        conclude(lease, attempt, Verdict(Phase.FAILED, Reason.IDLE_GPUS, message), grace=False)
        return
    if state is State.RUNNING and handle_stall(lease, attempt, pods, may_report=not obstacle):
        return
    if obstacle and stops_waiting(lease, attempt, view, obstacle):
        return
    # A queue that has suspended the job is why its pods are down.
    is_suspended = verdict.reason is Reason.WAITING_FOR_ADMISSION
    if obstacle and not (is_suspended and obstacle.reason is Reason.POD_DOWN):
        report_obstacle(lease, attempt, state, with_avoided_nodes(attempt, obstacle))
        return
    mark_stuck(lease, attempt, False)
    activity = still_starting(view)
    if state is State.RUNNING and activity and slow_from(view) > view.now:
        lease.look_again(slow_from(view))
        activity = ""
    if state is State.RUNNING and not activity and attempt.is_idle:
        lease.report(state, Reason.IDLE_GPUS, idle.idle_message(attempt, lease.job.tenant))
    elif state is State.RUNNING and not activity:
        lease.report(state, Reason.RUNNING, "The job is running.")
    elif verdict.reason:
        lease.report(state, verdict.reason, verdict.message)
    else:
        lease.report(state, Reason.PODS_STARTING, activity or "The job's pods are starting.")
