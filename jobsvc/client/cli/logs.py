"""`logs`, and following a job from its submission to its end."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Annotated

import typer

from jobsvc.client.cli import views
from jobsvc.client.cli.session import OneJob, Tenant, connect
from jobsvc.client.cli.showing import Attempt, Since, time_ago
from jobsvc.client.cli.terminal import show, write_log
from jobsvc.client.cli.waiting import Narrator, watch
from jobsvc.client.client import Client
from jobsvc.client.errors import JobsvcError, WaitTimeoutError
from jobsvc.client.logs import LogOptions, split_lines
from jobsvc.client.models import JobSummary

# Each takes one of the server's few places for followers.
MAX_FOLLOWED_PODS = 16
HAS_RUN = ("running", "stopping")

# In seconds, or None where there is no limit.
TimeLeft = Callable[[], float | None]


def logs(
    ctx: typer.Context,
    name: OneJob,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on through restarts, until the job ends.")
    ] = False,
    pod: Annotated[
        str | None,
        typer.Option(
            "--pod", "--instance", "-i", metavar="POD", help="Such as worker-0; the lead by default."
        ),
    ] = None,
    all_pods: Annotated[
        bool, typer.Option("--all-pods", help="Every pod, with its name on each line.")
    ] = False,
    container: Annotated[
        str | None, typer.Option("--container", "-c", metavar="NAME", help="The main one by default.")
    ] = None,
    tail: Annotated[int, typer.Option("--tail", "-t", min=-1, metavar="N", help="Only the last lines.")] = -1,
    since: Since = None,
    timestamps: Annotated[bool, typer.Option("--timestamps", help="Begin each line with its time.")] = False,
    previous: Annotated[
        bool, typer.Option("--previous", "-p", help="The run before the last restart.")
    ] = False,
    attempt: Attempt = None,
    run: Annotated[int | None, typer.Option(min=1, metavar="N", help="Counts restarts from 1.")] = None,
    tenant: Tenant = None,
) -> None:
    """Print a job's log, also after its pods are gone."""
    if (pod and all_pods) or (tail >= 0 and since is not None):
        ctx.fail("Give either --pod or --all-pods, and either --tail or --since.")
    client = connect(ctx)
    job: JobSummary = client.get(name)
    options = LogOptions(container=container, attempt=attempt, run=run, previous=previous)
    options |= LogOptions(tail=None if tail < 0 else tail, after=time_ago(since), timestamps=timestamps)
    if follow and job.state not in HAS_RUN and (all_pods or not job.attempt):
        (job,) = watch(client, [job], [*HAS_RUN, "suspended"])
    pods = [each.name for each in client.pods(job, attempt=attempt)] if pod or all_pods else []
    if all_pods:
        if follow and len(pods) > MAX_FOLLOWED_PODS:
            raise JobsvcError(f"At most {MAX_FOLLOWED_PODS} pods can be followed; choose one with --pod.")
        streams = {
            each.removeprefix(f"{job.name}-"): client.stream_logs(
                job, follow=follow, **options | {"pod": each}
            )
            for each in pods
        }
        named = [_named(*each) for each in streams.items()]
        chunks = _merged(named) if follow else chain.from_iterable(named)
    else:
        options["pod"] = pod and _full_name(pod, job, pods)
        chunks = client.stream_logs(job, follow=follow, **options)
        chunks = _narrated(client, job, chunks) if follow else chunks
    write_log(chunks)
    if not follow and (not job.attempt or job.state == "starting"):
        show([views.status_line(job)], err=True)


def _full_name(pod: str, job: JobSummary, pods: list[str]) -> str:
    """The job's name may be left off, and so may the random end of a generated name."""
    wanted = pod if pod in pods or pod.startswith(f"{job.name}-") else f"{job.name}-{pod}"
    return next((each for each in reversed(pods) if wanted in (each, each.rpartition("-")[0])), wanted)


def _named(pod: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    return (f"[{pod}] {line}\n".encode() for line in split_lines(chunks))


def _merged(streams: Sequence[Iterator[bytes]], time_left: TimeLeft = lambda: None) -> Iterator[bytes]:
    """Ends early once no time is left, even if a stream is silent or its server is away."""
    lines: queue.Queue[bytes | Exception | None] = queue.Queue(1000)

    def pump(stream: Iterator[bytes]) -> None:
        try:
            for line in stream:
                lines.put(line)
        except Exception as error:
            lines.put(error)
        lines.put(None)

    # Not a pool, whose threads would hold up Ctrl-C.
    for stream in streams:
        threading.Thread(target=pump, args=[stream], daemon=True).start()
    with suppress(queue.Empty):
        for _ in streams:
            while (left := time_left()) != 0 and (line := lines.get(timeout=left)) is not None:
                if isinstance(line, Exception):
                    raise line
                yield line


def _narrated(client: Client, job: JobSummary, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A log that has gone quiet may be that of a job in trouble, which is then said."""
    narrator = Narrator()
    if job.state in ("queued", "starting", "suspended"):
        narrator.tell(job)
    for chunk in chunks:
        yield chunk
        if not chunk:
            with suppress(JobsvcError):
                if (job := client.get(job)).reason != "running" and not job.finished:
                    narrator.tell(job)


def follow_to_the_end(client: Client, job: JobSummary, timeout: float | None = None) -> JobSummary:
    """Shows why the job waits, then its log. After a suspension it does both again."""
    began = time.monotonic()

    def time_left() -> float | None:
        return (
            None
            if timeout is None
            else min(max(began + timeout - time.monotonic(), 0), threading.TIMEOUT_MAX)
        )

    try:
        return _follow(client, job, time_left)
    except WaitTimeoutError as error:
        status = "".join(f" {each.name} is still {each.state}: {each.message}" for each in error.jobs)
        raise WaitTimeoutError(f"Stopped following after {timeout:g} s.{status}", error.jobs) from error


def _follow(client: Client, job: JobSummary, time_left: TimeLeft) -> JobSummary:
    under_way = ("starting", "running")
    shown = 0  # The last attempt whose log has been shown.
    (job,) = watch(client, [job], HAS_RUN, time_left())
    while True:
        if job.attempt > shown:
            chunks = client.stream_logs(job, follow=True)
            write_log(_narrated(client, job, _merged([chunks], time_left)))
            if time_left() == 0:
                return client.wait(job, timeout=0)
            job = client.wait(job, until=["suspended", "queued", *under_way], timeout=time_left())
            shown = job.attempt - 1 if job.state in under_way else job.attempt
        if job.finished:
            return job
        (job,) = watch(client, [job], ["running"], time_left())
