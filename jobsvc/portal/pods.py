"""A job's pods, arranged for its page."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from jobsvc.jobs.logs.runs import has_logs
from jobsvc.specs.plan import Plan
from jobsvc.specs.status.pods import Pod

PODS_SHOWN = 20


@dataclass(frozen=True)
class PodRow:
    pod: Pod
    status: str
    # A job's state whose colour it takes.
    tone: str
    detail: str
    wrote_at: datetime | None = None

    @property
    def has_log(self) -> bool:
        return has_logs(self.pod)


@dataclass(frozen=True)
class RolePods:
    name: str
    replicas: int
    images: list[str]
    rows: list[PodRow]
    # How many of the pods that are left out have each status.
    others: dict[str, int]


def by_role(
    plan: Plan, pods: list[Pod], wrote: Mapping[str, datetime | None] | None = None
) -> list[RolePods]:
    """In a role too large to show, the pods that have failed or wait come first."""
    roles = []
    for role in plan.roles:
        rows = [
            replace(_row(pod), wrote_at=(wrote or {}).get(pod.uid)) for pod in pods if pod.role == role.name
        ]
        if len(rows) > PODS_SHOWN:
            rows.sort(key=lambda row: (row.tone != "failed", row.tone != "queued"))
        images = [container["image"] for container in role.template["spec"]["containers"]]
        others = dict(Counter(row.status for row in rows[PODS_SHOWN:]))
        roles.append(RolePods(role.title or role.name, role.replicas, images, rows[:PODS_SHOWN], others))
    return roles


def _row(pod: Pod) -> PodRow:
    if pod.succeeded:
        return PodRow(pod, "Succeeded", "succeeded", "")
    # Kubernetes makes up a failure for a container that was removed before it ran.
    if pod.deleting and not pod.active and not has_logs(pod):
        return PodRow(pod, "Never started", "cancelled", pod.disruption)
    if pod.stopped:
        return PodRow(pod, "Stopping" if pod.active else "Stopped", "cancelled", "")
    if pod.phase == "Failed":
        runs = [container.run for container in pod.containers if container.run and container.run.failed]
        causes = [f"{run.reason or 'Error'}, exit code {run.exit_code}" for run in runs]
        return PodRow(pod, "Failed", "failed", pod.disruption or pod.reason or next(iter(causes), ""))
    if pod.gone_at:
        return PodRow(pod, "Gone", "cancelled", pod.disruption)
    waits = (container.waiting_reason for container in pod.containers if container.waiting_reason)
    detail = pod.unscheduled_reason or next(waits, "")
    return PodRow(pod, pod.phase, "running" if pod.phase == "Running" else "queued", detail)
