"""`wait`, and what is shown during any wait."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from jobsvc.client.cli import views
from jobsvc.client.cli.session import (
    JobFormat,
    JobOutput,
    Jobs,
    Selector,
    Tenant,
    Timeout,
    print_for_scripts,
    select,
    status_of,
)
from jobsvc.client.cli.showing import read_states
from jobsvc.client.cli.terminal import paint_state, say, show
from jobsvc.client.client import Client, JobRef
from jobsvc.client.errors import JobsvcError
from jobsvc.client.models import STATES, JobSummary

LIVE_ROWS = 12
FAILURES_SHOWN = 3


class Narrator:
    """Writes a line on standard error whenever a job's state or reason is news."""

    def __init__(self) -> None:
        self._told: dict[str, tuple[str, str]] = {}

    def tell(self, job: JobSummary) -> None:
        if self._told.get(job.id) != (job.state, job.reason):
            self._told[job.id] = job.state, job.reason
            show([views.status_line(job)], err=True)


def watch(
    client: Client, jobs: Sequence[JobRef], until: Collection[str] = (), timeout: float | None = None
) -> list[JobSummary]:
    """Waits, with a live view on a terminal and a line for each change elsewhere. The end is not shown."""
    latest: dict[str, JobSummary] = {}
    narrator = Narrator()
    with _live_view() as draw:
        for seen in client.watch(jobs, until=until, timeout=timeout):
            latest |= {job.id: job for job in seen}
            awaited = [job for job in seen if not job.finished and job.state not in until]
            if draw and awaited:
                draw(_one(client, awaited[0]) if len(latest) == 1 else _many(latest.values(), awaited))
            elif not draw:
                for job in awaited:
                    narrator.tell(job)
    return list(latest.values())


def _one(client: Client, job: JobSummary) -> list[str]:
    try:
        pods = client.pods(job) if job.attempt else []
    except JobsvcError:  # Only the wait itself decides when to give up.
        pods = []
    return [views.status_line(job), *_shortened(views.pod_table(pods, views.INDENT) if pods else [])]


def _many(jobs: Collection[JobSummary], awaited: Sequence[JobSummary]) -> list[str]:
    under_way = sorted(awaited, key=lambda job: job.state == "queued")
    return [_tally(jobs), *_shortened(views.job_table(under_way))]


def _shortened(table: list[str]) -> list[str]:
    hidden = len(table) - 1 - LIVE_ROWS
    return [*table[: LIVE_ROWS + 1], f"{views.INDENT}and {hidden} more"] if hidden > 0 else table


def _tally(jobs: Collection[JobSummary]) -> str:
    counts = Counter(job.state for job in jobs)
    return f"{len(jobs)} jobs: " + ", ".join(f"{n} {paint_state(state)}" for state, n in counts.most_common())


@contextmanager
def _live_view() -> Iterator[Callable[[list[str]], None] | None]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console = Console(stderr=True)
    if not (sys.stderr.isatty() and console.is_interactive):
        yield None
        return
    spinner = Spinner("dots" if console.encoding.startswith("utf") else "line")

    def draw(lines: list[str]) -> None:
        spinner.update(text=Text.from_ansi("\n".join(lines)))

    with Live(spinner, console=console, transient=True, refresh_per_second=8, redirect_stdout=False):
        yield draw


@contextmanager
def leaving_jobs_alone() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("")
        say("Stopped watching. Nothing was cancelled; `jobsvc cancel JOB` does that.")
        raise


def print_results(
    client: Client, jobs: Sequence[JobSummary], output: JobFormat, *, as_list: bool, log_shown: bool = False
) -> None:
    """After a log, they go to standard error, and the lead pod's last lines are not shown twice."""
    if not output.is_for_people:
        whole = [client.get(job) for job in jobs] if output in (JobFormat.JSON, JobFormat.YAML) else jobs
        print_for_scripts(whole, output, as_list=as_list)
        return
    wide = output is JobFormat.WIDE
    lines = [*views.job_table(jobs, wide=wide), _tally(jobs)] if jobs[1:] else [views.status_line(jobs[0])]
    for job in map(client.get, [job for job in jobs if job.state == "failed"][:FAILURES_SHOWN]):
        leads = [pod.name for pod in client.pods(job)[:1]] if log_shown else []
        lines += ["", views.status_line(job)] if jobs[1:] else []
        lines += views.failure(job, with_log=not (job.failure and job.failure.pod in leads))
    show(lines, err=log_shown)


def wait(
    ctx: typer.Context,
    names: Jobs = None,
    selector: Selector = None,
    goal: Annotated[
        list[str] | None,
        typer.Option("--for", metavar="STATE", help="Or until this state.", autocompletion=lambda: STATES),
    ] = None,
    timeout: Timeout = None,
    output: JobOutput = JobFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Wait for jobs to finish, and exit with their result.

    The status is 0 if all succeeded, 3 if any failed, 4 if any was cancelled or rejected, and 5 on timeout.
    """
    until = read_states(ctx, goal)
    client, chosen = select(ctx, names, selector)
    with leaving_jobs_alone():
        jobs = watch(client, chosen, until, timeout)
    print_results(client, jobs, output, as_list=bool(selector or jobs[1:]))
    raise typer.Exit(status_of(job for job in jobs if job.state not in until))
