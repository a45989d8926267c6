"""Telling what holds a live attempt up, and giving up on it when waiting will not help."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from jobsvc.cluster.errors import RefusedError
from jobsvc.jobs.models import Attempt, NodeSurvey
from jobsvc.jobs.states import State
from jobsvc.specs.plan import Plan
from jobsvc.specs.status.nodes import NodeGroup
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason, known_reason
from jobsvc.specs.status.refusals import lacks_room
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.status.view import AttemptView, Obstacle, pods_needed
from jobsvc.specs.stored import from_stored
from jobsvc.specs.target import Resource
from workers.reconcile.attempt import conclude, mark_stuck, start_over
from workers.reconcile.lease import Lease

QUOTA = Resource("v1", "ResourceQuota", "resourcequotas")
QUOTA_RECHECK_SECONDS = 5
# Added to the grace period while the cluster is in the middle of another try, such as a long download.
RETRY_PATIENCE = timedelta(minutes=30)


def view_of(attempt: Attempt, pods: list[Pod]) -> AttemptView:
    job, nodes = attempt.job, []
    if any(pod.active and pod.unscheduled_reason for pod in pods):
        survey = NodeSurvey.objects.filter(cluster=attempt.cluster).first()
        if survey and not survey.is_stale:
            nodes = [from_stored(NodeGroup, group) for group in survey.groups]
    last_reason = known_reason(job.reason) if attempt.stuck_since else None
    return AttemptView(
        plan=attempt.plan,
        pods=pods,
        now=timezone.now(),
        notices=attempt.notices(),
        nodes=nodes,
        gang_hold=attempt.hold,
        previous=Obstacle(last_reason, job.message, hopeless=True) if last_reason else None,
    )


def report_obstacle(lease: Lease, attempt: Attempt, state: State, obstacle: Obstacle) -> None:
    if obstacle.reason is Reason.RESOURCE_QUOTA and not obstacle.hopeless and _is_half_created(attempt):
        # Two jobs that each kept half their pods would never start.
        start_over(lease, attempt, obstacle.reason, obstacle.message)
        return
    mark_stuck(lease, attempt, obstacle.hopeless)
    lease.report(state, obstacle.reason, obstacle.message)
    if obstacle.until:
        lease.look_again(obstacle.until)
    if attempt.stuck_since:
        give_up_at = attempt.stuck_since + timedelta(seconds=attempt.cluster.start_grace_seconds)
        give_up_at += RETRY_PATIENCE * obstacle.retrying
        lease.look_again(give_up_at)
        if give_up_at <= timezone.now():
            conclude(lease, attempt, Verdict(Phase.FAILED, obstacle.reason, obstacle.message), grace=False)


def waits_for_resource_quota(lease: Lease, plan: Plan) -> bool:
    """A job that gave its pods back stays out until there is room for the whole of it."""
    if lease.job.reason != Reason.RESOURCE_QUOTA:
        return False
    pages = lease.placement.cluster.connect_as_worker().pages(QUOTA, lease.placement.namespace)
    with suppress(RefusedError):  # If we may not read quotas, only trying tells.
        if lacks_room(plan, (quota for page in pages for quota in page)):
            lease.look_again(QUOTA_RECHECK_SECONDS)
            return True
    return False


def _is_half_created(attempt: Attempt) -> bool:
    pods = attempt.pods()
    return len(pods) < pods_needed(attempt.plan) and any(pod.active for pod in pods)
