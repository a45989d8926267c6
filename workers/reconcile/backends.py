"""What differs between running a job through its kind's controller and running its pods ourselves."""

from collections.abc import Sequence
from typing import Protocol

from jobsvc.jobs.models import Attempt, ClusterObject
from jobsvc.specs import target
from jobsvc.specs.status.controller import judge_operator
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.progress import judge_pods
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict
from workers.observe.gangs import catch_eviction
from workers.observe.store import record_pods_afresh
from workers.reconcile.cleanup import logs_are_stored, recover_owner
from workers.reconcile.deletion import delete_pods
from workers.reconcile.launch import Launch

LIVE_PHASES = (Phase.STARTING, Phase.RUNNING)


class Backend(Protocol):
    def advance(self, launch: Launch, owner: ClusterObject) -> tuple[Verdict, list[Pod]]:
        """Judges a launched attempt and does what keeps it going. Also returns all the pods that it has had.

        A verdict that is still live has a reason only if the pods cannot tell why it waits.
        """

    def may_have_unseen_pods(self, seen: Sequence[Pod]) -> bool:
        """Whether an ended attempt's pods should be listed afresh, given those that are recorded."""

    def replaces_stopped_pods(self, attempt: Attempt) -> bool:
        """If so, the only way to stop the attempt is to delete its owner."""


class OperatorBackend(Backend):
    def advance(self, launch: Launch, owner: ClusterObject) -> tuple[Verdict, list[Pod]]:
        attempt = launch.attempt
        plan, pods, reported = attempt.plan, attempt.pods(), owner.verdict
        # Only its Workload tells that Kueue had the controller delete them, and the poll may be seconds away.
        if any(pod.interrupted and not pod.disrupted for pod in pods):
            catch_eviction(attempt, owner.uid)
        verdict = judge_operator(plan, reported, pods, attempt.job.retries_spent, attempt.hold)
        verdict = _unless_deleted(attempt, owner, verdict, Phase.FAILED)
        if verdict.phase in LIVE_PHASES and (verdict.reason or not pods):
            message = verdict.message or f"Waiting for the {plan.owner.kind} controller to create the pods."
            verdict = Verdict(verdict.phase, verdict.reason or Reason.WAITING_FOR_CONTROLLER, message)
        return verdict, pods

    def may_have_unseen_pods(self, seen: Sequence[Pod]) -> bool:
        return not seen

    def replaces_stopped_pods(self, attempt: Attempt) -> bool:
        owner = recover_owner(attempt)
        return owner is None or owner.verdict.phase not in (Phase.SUCCEEDED, Phase.FAILED)


class PodsBackend(Backend):
    def advance(self, launch: Launch, owner: ClusterObject) -> tuple[Verdict, list[Pod]]:
        lease, attempt = launch.lease, launch.attempt
        if _is_deleted(owner):
            record_pods_afresh(attempt)  # They may have finished first, which the poll has yet to store.
        pods = attempt.pods()
        progress = judge_pods(attempt.plan, pods, attempt.job.retries_spent)
        # Plain pods go with their Service, and a pod that vanished is lost, whoever removed it.
        verdict = _unless_deleted(attempt, owner, progress.verdict, Phase.DISRUPTED)
        if verdict.phase in LIVE_PHASES:
            if progress.create:
                launch.create_pods(owner, progress.create)
                pods = attempt.pods()
            if progress.delete and logs_are_stored(lease, attempt, progress.delete):
                delete_pods(lease, attempt, progress.delete, for_name=True)
        return verdict, pods

    def may_have_unseen_pods(self, seen: Sequence[Pod]) -> bool:
        return False

    def replaces_stopped_pods(self, attempt: Attempt) -> bool:
        return False


BACKENDS: dict[target.Backend, Backend] = {
    target.Backend.OPERATOR: OperatorBackend(),
    target.Backend.PODS: PodsBackend(),
}


def backend_of(attempt: Attempt) -> Backend:
    return BACKENDS[attempt.plan.backend]


def _is_deleted(owner: ClusterObject) -> bool:
    return bool(owner.gone_at or owner.state["deleting"])


def _unless_deleted(attempt: Attempt, owner: ClusterObject, verdict: Verdict, if_deleted: Phase) -> Verdict:
    if not _is_deleted(owner) or verdict.phase in (Phase.SUCCEEDED, Phase.FAILED):
        return verdict
    message = f"Someone deleted the job's {attempt.owner_resource.kind} in the cluster."
    return Verdict(if_deleted, Reason.OBJECT_DELETED, message)
