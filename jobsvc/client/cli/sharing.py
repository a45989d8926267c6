"""What waits, when it will start, and what is free."""

from typing import Annotated

import typer

from jobsvc.client.cli.session import DataFormat, DataOutput, OneJob, Tenant, connect, print_data
from jobsvc.client.cli.terminal import duration, say, show, table
from jobsvc.client.cli.views import start_estimate, status_line
from jobsvc.specs.accelerators import is_accelerator


def queue(
    ctx: typer.Context,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The first so many.")] = 50,
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Show the queued jobs in order, and when each is likely to start."""
    jobs = connect(ctx).queue(limit=limit)
    if output is not DataFormat.TABLE:
        print_data([job.raw for job in jobs], output)
        return
    if not jobs:
        say("No job is queued.")
        return
    rows = [
        [
            *(job.queue_position, job.name, job.owner, job.resources.get("nvidia.com/gpu"), job.priority),
            *(duration(job.created_at), start_estimate(job) or "unknown", job.message),
        ]
        for job in jobs
    ]
    show(table([["PLACE", "NAME", "OWNER", "GPUS", "PRIORITY", "AGE", "STARTS", "MESSAGE"], *rows], cut=True))
    if not all(job.estimated_start_at for job in jobs):
        say("A start is unknown while a job ahead has no deadline and no like job has finished.")


def capacity(ctx: typer.Context, output: DataOutput = DataFormat.TABLE, tenant: Tenant = None) -> None:
    """Show what is free on each of the tenant's clusters, beside its quota there."""
    clusters = connect(ctx).capacity()
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in clusters], output)
        return
    rows: list[list[object]] = [
        ["CLUSTER", "RESOURCE", "FREE", "LENT", "TOTAL", "YOU USE", "BORROWED", "QUOTA", "BORROW UP TO"]
    ]
    for each in clusters:
        for name in sorted({*each.capacity, *each.quota}, key=lambda name: (not is_accelerator(name), name)):
            whole = [amounts.get(name) for amounts in (each.free, each.lent, each.capacity)]
            own = [each.in_use.get(name, 0), each.borrowed.get(name, 0), each.quota.get(name, "none")]
            rows.append([each.cluster, name, *whole, *own, each.borrow_up_to.get(name)])
    show(table(rows))
    for each in clusters:
        if each.paused_at:
            say(f"{each.cluster} is paused. {each.pause_message}".rstrip(), "warning")
        if each.unreachable_since:
            say(f"{each.cluster} does not answer, so its figures may be old.", "warning")
        if not each.capacity:
            say(f"{each.cluster} has no ready node that the service can see.")


def priority(
    ctx: typer.Context,
    name: OneJob,
    value: Annotated[int, typer.Argument(metavar="PRIORITY", hidden=True)],
    tenant: Tenant = None,
) -> None:
    """Change a waiting job's priority. A higher one starts first."""
    job = connect(ctx).set_priority(name, value)
    say(f"{job.name} now has priority {job.priority}.")
    if job.state == "awaiting_approval":
        show([status_line(job)])
