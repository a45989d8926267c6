"""`top`: what jobs use of what they asked for."""

from collections.abc import Sequence
from typing import Annotated

import typer

from jobsvc.client.cli import views
from jobsvc.client.cli.session import DataFormat, DataOutput, Tenant, complete_job, connect, print_data
from jobsvc.client.cli.showing import Attempt
from jobsvc.client.cli.terminal import printable, say, show, table
from jobsvc.client.client import Client
from jobsvc.client.utilisation import PodUse, Use, Utilisation
from jobsvc.specs.readable import number, percent, share, size

COLUMNS = {
    "CPU": ("cpu_cores", number),
    "MEMORY": ("memory_bytes", size),
    "GPU": ("gpu_percent", percent),
    "GPU MEMORY": ("gpu_memory_bytes", size),
}
# Which of its figures each column shows, once the pods have ended.
SUMMARY = {"CPU": "mean", "MEMORY": "peak", "GPU": "mean", "GPU MEMORY": "peak"}


def top(
    ctx: typer.Context,
    job: Annotated[
        str | None, typer.Argument(metavar="[JOB]", hidden=True, autocompletion=complete_job)
    ] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Means and peaks so far, as for a job that has ended.")
    ] = False,
    attempt: Attempt = None,
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Show what a job's pods use of what they asked for. With no job, every running job."""
    if job is None:
        if summary or attempt:
            ctx.fail("Name a job to use --summary or --attempt.")
        _show_running_jobs(connect(ctx), output)
        return
    found = connect(ctx).utilisation(job, attempt=attempt)
    if output is not DataFormat.TABLE:
        print_data(found.raw, output)
        return
    if found.pods:
        show(_pod_table(found.pods, summary or found.ended) + _advice(found))
    if found.note:
        say(found.note)


def _advice(found: Utilisation) -> list[str]:
    return views.section("Advice", [printable(views.INDENT + each.message) for each in found.advice])


def _show_running_jobs(client: Client, output: DataFormat) -> None:
    jobs = list(client.top())
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in jobs], output)
    elif jobs:
        rows = [[each.name, each.owner, each.gpus, *_cells(each, False), each.reason] for each in jobs]
        show(table([["JOB", "OWNER", "GPUS", *COLUMNS, "REASON"], *rows]))
    else:
        say(f"No job is running in {client.tenant}.")


def _pod_table(pods: Sequence[PodUse], summary: bool) -> list[str]:
    titles = [f"{SUMMARY[title].upper()} {title}" if summary else title for title in COLUMNS]
    rows = [[pod.name, pod.gpus, *_cells(pod, summary)] for pod in pods]
    return table([["POD", "GPUS", *titles], *rows])


def _cells(use: Use, summary: bool) -> list[str]:
    cells = []
    for title, (measure, write) in COLUMNS.items():
        figure = getattr(use, measure)
        used = getattr(figure, SUMMARY[title] if summary else "now")
        cells.append(share(write, used, figure.requested) if use.gpus or "GPU" not in title else "")
    return cells
