"""What is tried with each kind of job."""

import time
from collections.abc import Callable

from jobsvc.client.conformance import samples
from jobsvc.client.conformance.trial import FailedError, Steps, Trial
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.target import GangScheduler

# How long a gang that cannot fit is watched for pods that are placed all the same.
WATCH_SECONDS = 10


def success(trial: Trial) -> Steps:
    if untested := trial.samples.traits.untested:
        trial.untested.append(untested)
    yield from trial.submit(trial.samples.manifest(trial.case, samples.SUCCEED))
    yield from trial.reaches("succeeded", Reason.COMPLETED)
    yield from trial.logs(samples.GREETING)
    yield from trial.runs_nothing()


def failure(trial: Trial) -> Steps:
    yield from trial.submit(trial.samples.manifest(trial.case, trial.samples.failing_script))
    yield from trial.reaches("failed", Reason.POD_FAILED, Reason.BACKOFF_LIMIT_EXCEEDED)
    job = trial.client.get(trial.job)
    blamed = job.failure
    if not blamed or blamed.exit_code != samples.EXIT_CODE or samples.LAST_WORDS not in blamed.last_lines:
        raise FailedError(
            f"The rank that exits with {samples.EXIT_CODE} is not the cause given: {job.message}"
        )
    yield from trial.logs(samples.LAST_WORDS, pod=blamed.pod)
    yield from trial.runs_nothing()


def cancel(trial: Trial) -> Steps:
    yield from _start(trial)
    trial.client.cancel(trial.job)
    yield from trial.reaches("cancelled", Reason.CANCELLED)
    yield from trial.leaves_nothing()
    yield from trial.logs(samples.GREETING)


def suspend(trial: Trial) -> Steps:
    yield from _start(trial)
    trial.client.suspend(trial.job)
    yield from trial.reaches("suspended", Reason.SUSPENDED)
    yield from trial.leaves_nothing()
    trial.client.resume(trial.job)
    yield from trial.reaches("running", Reason.RUNNING, attempt=2)
    for attempt in (1, 2):
        yield from trial.logs(samples.GREETING, attempt=attempt)


def too_large(trial: Trial) -> Steps:
    scheduler = trial.cluster.gang_scheduler
    yield from trial.submit(trial.samples.manifest(trial.case, samples.WAIT, too_large=True))
    if scheduler == GangScheduler.KUEUE:
        yield from trial.reaches("starting", Reason.WAITING_FOR_ADMISSION)
    else:
        yield from trial.reaches("starting", Reason.UNSCHEDULABLE, Reason.GANG_INCOMPLETE)
    if scheduler == GangScheduler.NONE:
        trial.untested.append("all or nothing: the cluster has no gang scheduler")
        return
    until = time.monotonic() + WATCH_SECONDS
    while time.monotonic() < until:
        yield
    if placed := [pod.name for pod in trial.client.pods(trial.job) if pod.node]:
        raise FailedError(
            f"{', '.join(placed)} got a node although the gang cannot fit; is {scheduler} at work?"
        )


def _start(trial: Trial) -> Steps:
    yield from trial.submit(trial.samples.manifest(trial.case, samples.WAIT))
    yield from trial.reaches("running", Reason.RUNNING)
    yield from trial.logs(samples.GREETING)


CASES: dict[str, Callable[[Trial], Steps]] = {
    case.__name__.replace("_", "-"): case for case in (success, failure, cancel, suspend, too_large)
}
