"""Why an attempt's pods are not all running."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobsvc.specs.status.pods import Pod

IMAGE_FAULTS = frozenset({"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"})


@dataclass(frozen=True)
class Obstacle:
    reason: str
    message: str
    # Waiting will not help, so the job fails when this outlasts the cluster's grace period.
    hopeless: bool = False


def find_obstacle(pods: Sequence[Pod]) -> Obstacle | None:
    for pod in pods:
        for container in pod.containers if pod.active else ():
            if container.waiting_reason in IMAGE_FAULTS:
                return Obstacle("image_pull", f"Pod {pod.name}: {container.waiting_message}", hopeless=True)
    for pod in pods:
        if pod.active and pod.unscheduled_reason:
            return Obstacle("unschedulable", f"No node fits pod {pod.name}: {pod.unscheduled_message}")
    return None
