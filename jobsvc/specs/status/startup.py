"""What keeps a pod's containers from being created: images, Secrets, ConfigMaps and volumes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from jobsvc.specs.status.pods import Container, Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.view import AttemptView, Obstacle, quoted, without_preemption

IMAGE_FAULTS = frozenset(
    {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
    | {"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed"}
)
# What the kubelet or the registry said, what that means, and the remedy. The first match wins.
PULL_FAILURES = [
    (
        "ErrImageNeverPull",
        "it is not on the node and imagePullPolicy is Never",
        "correct the name or the policy",
    ),
    ("InvalidImageName", "that is not a valid image name", "correct it"),
    ("no match for platform", "it is not built for the node's processor", "build it for that platform"),
    (
        "toomanyrequests|429 Too Many",
        "the registry is limiting pulls",
        "use a mirror or add imagePullSecrets",
    ),
    (
        "denied|[Uu]nauthorized|authoriz|403 Forbidden",
        "the registry denies access or has no such image",
        "check the name, and add imagePullSecrets if it is private",
    ),
    (
        "not found|manifest unknown",
        "the registry has no such image or tag",
        "check the name and that it was pushed",
    ),
]
MISSING = re.compile(r'(secret|configmap|persistentvolumeclaim) "([^"]+)" not found', re.IGNORECASE)
MISSING_KEY = re.compile(r"couldn't find key (\S+) in (Secret|ConfigMap) (?:\S+/)?(\S+)")
MISSING_FILE = re.compile(r'volume "([^"]+)".*references non-existent (secret|config) key: (\S+)')
SOURCES = {
    "secret": (Reason.MISSING_SECRET, "Secret"),
    "configmap": (Reason.MISSING_CONFIG_MAP, "ConfigMap"),
    "config": (Reason.MISSING_CONFIG_MAP, "ConfigMap"),
    "persistentvolumeclaim": (Reason.MISSING_VOLUME, "PersistentVolumeClaim"),
}
# The kubelet comes to these only once the volumes are mounted and the network is up.
PAST_SETUP = frozenset({"Pulling", "Pulled", "Created", "Started"})


def startup_faults(view: AttemptView) -> Iterator[Obstacle]:
    for pod in view.active:
        for obstacle in _faults_of(view, pod):
            # An elastic job can do without one of its pods.
            role = view.role_of(pod)
            is_spare = role and role.max_replicas and any(other.phase == "Running" for other in view.active)
            yield replace(obstacle, hopeless=False) if is_spare else obstacle


def _faults_of(view: AttemptView, pod: Pod) -> Iterator[Obstacle]:
    for container in pod.containers:
        if container.waiting_reason in IMAGE_FAULTS:
            yield _image_fault(view, pod, container)
        elif container.waiting_reason in ("CreateContainerConfigError", "CreateContainerError"):
            message = (
                f"Container {container.name} of pod {pod.name} cannot be created "
                f"({quoted(container.waiting_message)}); correct that in the pod template."
            )
            yield _missing(pod, container.waiting_message) or Obstacle(Reason.CONTAINER_CONFIG, message, True)
    if pod.phase != "Pending":
        return
    if not pod.node and "persistentvolumeclaim" in pod.unscheduled_message.lower():
        yield _missing(pod, pod.unscheduled_message) or _volume_waits(pod, pod.unscheduled_message)
    if _is_being_created(pod):
        yield from _setup_faults(view, pod)


def pull_is_being_retried(view: AttemptView) -> Obstacle | None:
    """Between two failed pulls a container may look as if it were simply being created."""
    previous = view.previous
    if (
        previous
        and previous.reason is Reason.IMAGE_PULL
        and any(pod.node and _is_being_created(pod) for pod in view.active)
    ):
        return replace(previous, retrying=True)
    return None


def _is_being_created(pod: Pod) -> bool:
    runs_now = any(container.run and container.run.exit_code is None for container in pod.containers)
    waits = {container.waiting_reason for container in pod.containers if container.waiting_reason}
    return not runs_now and bool(waits) and waits <= {"ContainerCreating", "PodInitializing"}


def _image_fault(view: AttemptView, pod: Pod, container: Container) -> Obstacle:
    about = [notice for notice in view.about(pod) if f'"{container.image}"' in notice.message]
    pulls = [notice for notice in about if notice.reason in ("Pulling", "Failed")]
    failures = [notice for notice in pulls if notice.warning]
    retrying = bool(failures) and pulls[-1].last_at > failures[-1].last_at
    # While the kubelet backs off, the container's own message may not say why.
    said = failures[-1].message if failures else container.waiting_message
    evidence = f"{container.waiting_reason} {said.replace(container.image, '')}"
    cause, remedy = next(
        ((cause, remedy) for pattern, cause, remedy in PULL_FAILURES if re.search(pattern, evidence)),
        (f"the pull failed ({quoted(said)})", "check the name, and that the nodes can reach the registry"),
    )
    message = f"Pod {pod.name} cannot get the image {container.image}: {cause}; {remedy}."
    return Obstacle(Reason.IMAGE_PULL, message, hopeless=True, retrying=retrying)


def _setup_faults(view: AttemptView, pod: Pod) -> Iterator[Obstacle]:
    notices = view.about(pod)
    if pod.started or any(notice.reason in PAST_SETUP for notice in notices):
        return
    for notice in reversed(notices):
        if notice.reason == "FailedCreatePodSandBox":
            message = (
                f"Node {pod.node} cannot set up pod {pod.name} ({quoted(notice.message)}); "
                "it keeps trying, so tell a platform admin if this lasts."
            )
            yield Obstacle(Reason.POD_SETUP, message)
            return  # It got past the volumes.
        # A busy kubelet often misses a Secret or ConfigMap that exists, and finds it a second later.
        if notice.reason in ("FailedMount", "FailedAttachVolume") and "failed to sync" not in notice.message:
            yield _missing(pod, notice.message) or _volume_waits(pod, notice.message)


def _missing(pod: Pod, said: str) -> Obstacle | None:
    if match := MISSING.search(said):
        reason, kind = SOURCES[match[1].lower()]
        what = f"the {kind} {match[2]}, which is not in the tenant's namespace; have it created"
    elif match := MISSING_KEY.search(said):
        reason, kind = SOURCES[match[2].lower()]
        what = f"the key {match[1]}, which the {kind} {match[3]} does not have; have it added"
    elif match := MISSING_FILE.search(said):
        reason, kind = SOURCES[match[2]]
        what = f"the key {match[3]}, which the {kind} of volume {match[1]} does not have; have it added"
    elif match := re.search(r"hostPath type check failed: (\S+)", said):
        reason, what = (
            Reason.MISSING_VOLUME,
            f"{match[1]}, which node {pod.node} does not have; have it created",
        )
    else:
        return None
    return Obstacle(reason, f"Pod {pod.name} needs {what}, or correct the name.", hopeless=True)


def _volume_waits(pod: Pod, said: str) -> Obstacle:
    detail = quoted(without_preemption(said))
    message = (
        f"A volume of pod {pod.name} is not available yet ({detail}); tell a platform admin if this lasts."
    )
    return Obstacle(Reason.VOLUME_UNAVAILABLE, message)
