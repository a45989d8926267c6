"""Reading one run's log from its node, and making sure that it is that run's. Uses no database."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

from jobsvc.cluster.errors import ClusterError, ConflictError, InvalidError, MissingError
from jobsvc.cluster.logs import open_log
from jobsvc.jobs.logs.lines import (
    NANOSECONDS,
    Batch,
    NotALogError,
    Position,
    after,
    format_time,
    note,
    parse,
    parse_time,
)
from jobsvc.jobs.logs.runs import runs_of
from jobsvc.jobs.models import Log
from jobsvc.specs.status.pods import Pod, read_pod
from jobsvc.specs.target import POD

# What `read_live` needs to have been loaded with a log.
RELATED = ("cluster", "pod__attempt__placement")
ROTATED = "Lines may be missing here: the node rotated the log before they were copied."


class RunGoneError(ClusterError):
    """The pod is gone, or its node no longer keeps this run."""


class NoLogError(ClusterError):
    """The node answered, but not with the log."""


def read_live(log: Log, position: Position, follow_seconds: float = 0) -> Generator[Batch, None, None]:
    """What comes after the position."""
    if log.pod.gone_at:
        raise RunGoneError("the pod is gone")
    client, namespace = log.cluster.connect(), log.pod.attempt.namespace
    since = format_time(position.at - NANOSECONDS) if position.at else ""
    open_run = partial(open_log, client, POD, namespace, log.pod.name, log.container, since=since)
    previous = bool(_is_previous(log, log.pod.pod))
    for _ in range(2):
        with ExitStack() as stack:
            chunks: Iterable[bytes] = ()
            refusal = None
            try:
                chunks = stack.enter_context(open_run(previous=previous, follow_seconds=follow_seconds))
            except (MissingError, InvalidError) as error:
                refusal = error
            # The log route goes by names alone. Only a look after opening it shows whose log this is.
            found = client.find(POD, namespace, log.pod.name)
            pod = read_pod(found) if found and found["metadata"]["uid"] == log.pod.uid else None
            is_previous = _is_previous(log, pod) if pod else None
            if pod is None or is_previous is None:
                raise RunGoneError("the node no longer has this run")
            if is_previous != previous:
                previous = is_previous
                continue
            if refusal:
                raise NoLogError(str(refusal))
            try:
                batches = _unless_later_run(_next_run_from(log, pod, position), parse(chunks))
                yield from after(position, _noting_rotation(position, batches))
            except NotALogError as error:
                raise NoLogError(str(error)) from None
            return
    raise ConflictError("the container restarted while its log was being opened")


def _is_previous(log: Log, pod: Pod) -> bool | None:
    """The kubelet serves the latest run that has begun, even of a container that waits to run again."""
    container = pod.container(log.container)
    ids = [run.container_id for run in runs_of(container)] if container else []
    return log.container_id != ids[-1] if log.container_id in ids else None


def _next_run_from(log: Log, pod: Pod, position: Position) -> int | None:
    """A log that begins at this time or later is the next run's. None if there can be no next run yet."""
    container = pod.container(log.container)
    runs = runs_of(container) if container else []
    run = next(run for run in runs if run.container_id == log.container_id)
    may_restart = pod.restart_policy == "Always" or (pod.restart_policy == "OnFailure" and run.failed)
    if not run.finished_at or (run is runs[-1] and (pod.ended or not may_restart)):
        return None
    # The status has whole seconds, so the last is this run's too, unless we know that its log begins earlier.
    ours_until = position.at + 1 if position.written else parse_time(run.finished_at) + NANOSECONDS
    return max(ours_until, *(parse_time(at) for at in (run.finished_at, runs[-1].started_at) if at))


def _unless_later_run(next_run_from: int | None, batches: Iterator[Batch]) -> Iterator[Batch]:
    """The kubelet picks the run by a status of its own, which the API server gets only afterwards."""
    if first := next(batches, None):
        if next_run_from and first[0].at >= next_run_from:
            raise ConflictError("the node has gone on to a run that the pod's status does not show yet")
        yield first
    yield from batches


def _noting_rotation(position: Position, batches: Iterator[Batch]) -> Iterator[Batch]:
    """The kubelet serves only its newest file. If that lacks the line we had reached, there is a hole."""
    first = next(batches, None)
    if position.written and (first is None or first[0].at > position.at):
        yield [note(position.at + 1, ROTATED)]
    if first:
        yield first
    yield from batches
