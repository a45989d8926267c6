"""Pods that have died, or keep dying, while the job goes on."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from jobsvc.specs.status.causes import diagnose
from jobsvc.specs.status.endings import loss_of
from jobsvc.specs.status.pods import Container, Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.view import AttemptView, Obstacle

# A restarted container counts as crashing until it has run this long, or each restart would look like health.
STEADY = timedelta(seconds=60)


def crash_loops(view: AttemptView) -> Iterator[Obstacle]:
    for pod in view.active:
        for container in pod.containers:
            if obstacle := _crash_loop(view, pod, container):
                yield obstacle


def _crash_loop(view: AttemptView, pod: Pod, container: Container) -> Obstacle | None:
    ended = [run for run in container.runs if run.exit_code is not None]
    restarts = container.restarts or container.waiting_reason == "CrashLoopBackOff"
    if not ended or (pod.restart_policy == "Never" and not restarts):
        return None
    last, run = ended[-1], container.run
    # Under `Always`, a program that completes is started again too.
    if not last.failed and not (restarts and pod.restart_policy == "Always" and not container.init):
        return None
    until = None
    if run and run.exit_code is None:
        until = datetime.fromisoformat(run.started_at) + STEADY if run.started_at else view.now
        if until <= view.now:
            return None
    cause = diagnose(view.role_of(pod), pod, container, last, notices=view.about(pod))
    which = "Init container" if container.init else "Container"
    message = (
        f"{which} {container.name} of pod {pod.name} {cause.what} and is being restarted "
        f"(restart {container.restarts + (until is None)}); {cause.remedy}."
    )
    # An init container may only be waiting for a pod that has yet to find a node or its image.
    hopeless = container.init and pod.phase == "Pending" and all(each.started for each in view.active)
    return Obstacle(Reason.CRASH_LOOP, message, hopeless, retrying=hopeless and bool(until), until=until)


def pod_is_down(view: AttemptView) -> Obstacle | None:
    """A pod that failed or was taken away, and whose place no other has filled."""
    if view.gang_hold and view.gang_hold.eviction:
        return None  # Its controller makes all the pods anew.
    for role in view.plan.roles:
        pods = list({pod.name: pod for pod in view.pods if pod.role == role.name}.values())
        down = [pod for pod in pods if _is_down(pod, role.main_container, may_shrink=bool(role.max_replicas))]
        if not down or len(pods) - len(down) >= role.replicas:
            continue
        pod = down[-1]
        if pod.lost:
            what, remedy = loss_of(pod).message.rstrip("."), "cancel the job if it does not recover"
        else:
            main = pod.container(role.main_container)
            failed = (each for each in (main, *pod.containers) if each and each.run and each.run.failed)
            container = next(failed, None)
            cause = diagnose(role, pod, container, container.run if container else None)
            what, remedy = f"Pod {pod.name} {cause.what}", cause.remedy
        if all(each is pod for each in view.active):
            return Obstacle(Reason.POD_DOWN, f"{what}, and has not been replaced yet; {remedy}.")
        return Obstacle(Reason.POD_DOWN, f"{what}, and the other pods may hang without it; {remedy}.")
    return None


def _is_down(pod: Pod, main_container: str, *, may_shrink: bool) -> bool:
    if pod.lost:
        return pod.disrupted or not may_shrink
    main = pod.container(main_container)
    # A sidecar can keep a pod `Running` long after its work has died.
    return pod.phase == "Failed" or bool(
        main and main.run and main.run.failed and pod.restart_policy == "Never"
    )
