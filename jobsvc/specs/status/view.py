"""What the explanations of a live attempt go by, and what they give back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.status.nodes import NodeGroup
from jobsvc.specs.status.notices import Notice
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason

QUOTE_LIMIT = 400


@dataclass(frozen=True)
class Obstacle:
    reason: Reason
    message: str
    # Waiting will not help, so the job fails when this outlasts the cluster's grace period.
    hopeless: bool = False
    # The cluster is having another try, which may be slow and yet succeed.
    retrying: bool = False
    # When it stops being true, if nothing else happens.
    until: datetime | None = None


@dataclass(frozen=True)
class GangHold:
    """What a PodGroup or a Workload says while it holds the pods back."""

    scheduler: str
    # Its queue has not let it in, as opposed to the nodes lacking room.
    queued: bool
    queue: str = ""
    detail: str = ""
    # Why Kueue last took the job's pods away, until the job runs again.
    eviction: str = ""
    # The queue does not exist or is closed, so waiting will not help.
    refused: bool = False


@dataclass(frozen=True)
class AttemptView:
    """All that is known of a live attempt at one moment."""

    plan: Plan
    # All that the attempt has had, oldest first.
    pods: Sequence[Pod]
    now: datetime
    # Oldest first, by when each was last given.
    notices: Sequence[Notice] = ()
    # Empty where the nodes are not known.
    nodes: Sequence[NodeGroup] = ()
    gang_hold: GangHold | None = None
    # The hopeless obstacle that was reported last, while its clock runs.
    previous: Obstacle | None = None

    @cached_property
    def active(self) -> list[Pod]:
        return [pod for pod in self.pods if pod.active and not pod.deleting]

    @cached_property
    def unplaced(self) -> list[Pod]:
        return [pod for pod in self.active if pod.phase == "Pending" and not pod.node]

    def role_of(self, pod: Pod) -> Role | None:
        return next((role for role in self.plan.roles if role.name == pod.role), None)

    def about(self, pod: Pod) -> list[Notice]:
        return self._notices_by_uid.get(pod.uid, [])

    @cached_property
    def _notices_by_uid(self) -> dict[str, list[Notice]]:
        found: dict[str, list[Notice]] = {}
        for notice in self.notices:
            found.setdefault(notice.object_uid, []).append(notice)
        return found


def quoted(text: str) -> str:
    """The cluster's own words, fit to stand inside a sentence of ours."""
    words = " ".join(text.split()).rstrip(".")
    return words if len(words) <= QUOTE_LIMIT else words[:QUOTE_LIMIT] + "…"


def without_preemption(said: str) -> str:
    """The end of a scheduler's message is about preemption, and uses the same words for another question."""
    return said.partition(" preemption:")[0].removesuffix(" no new claims to deallocate,")


def pods_needed(plan: Plan) -> int:
    """How many pods must exist at the same time for the job to get anywhere."""
    if not plan.gang.requested and not plan.succeeds_when:
        return 1  # Nothing says that they work together.
    fewest = sum(min(role.replicas, 1) if role.max_replicas else role.replicas for role in plan.roles)
    # A launcher stands outside the gang, but the pods that serve it do nothing without it.
    if any(role.serves_others for role in plan.roles):
        return fewest
    return min(plan.gang.min_members, fewest)
