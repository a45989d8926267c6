"""`list`, `get`, `events` and `pods`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from jobsvc.client.cli import views
from jobsvc.client.cli.session import (
    DataFormat,
    DataOutput,
    JobFormat,
    JobOutput,
    OneJob,
    Selector,
    Tenant,
    complete_job,
    connect,
    parse_seconds,
    print_data,
    print_for_scripts,
)
from jobsvc.client.cli.terminal import say, show, write_log
from jobsvc.client.models import STATES, UNFINISHED_STATES

TABLE_ROWS = 50
PODS_SHOWN = 20

Attempt = Annotated[int | None, typer.Option(min=1, metavar="N", help="The latest by default.")]
Since = Annotated[
    float | None,
    typer.Option(parser=parse_seconds, metavar="TIME", help="Only from the last 30m or 2d, say."),
]


def time_ago(seconds: float | None) -> datetime | None:
    now = datetime.now(UTC)
    return None if seconds is None else now - timedelta(seconds=min(seconds, now.timestamp()))


def read_states(ctx: typer.Context, given: list[str] | None) -> list[str]:
    states = ",".join(given or ()).replace(",", " ").lower().split()
    for state in states:
        if state not in STATES:
            ctx.fail(f"{state!r} is not a state; the states are {', '.join(STATES)}.")
    return states


def list_jobs(
    ctx: typer.Context,
    state: Annotated[
        list[str] | None,
        typer.Option(
            "--state", "-s", metavar="STATE", help="In any of these.", autocompletion=lambda: STATES
        ),
    ] = None,
    active: Annotated[bool, typer.Option("--active", help="Only unfinished jobs.")] = False,
    mine: Annotated[bool, typer.Option("--mine", help="Only your own.")] = False,
    owner: Annotated[str | None, typer.Option(metavar="NAME", help="Only this owner's.")] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Every job of this name.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A part of a name, an id or label=value.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option("--kind", "--type", "-T", metavar="KIND", help="Such as PyTorchJob or mpi.")
    ] = None,
    selector: Selector = None,
    since: Since = None,
    sweep: Annotated[str | None, typer.Option("--sweep", metavar="SWEEP", help="Only its trials.")] = None,
    metric: Annotated[
        list[str] | None, typer.Option("--metric", metavar="NAME", help="Add a column with its latest value.")
    ] = None,
    sort: Annotated[
        str,
        typer.Option(metavar="METRIC", help="Only jobs that have it, lowest first; -loss is highest first."),
    ] = "",
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, max=10**9, metavar="N", help=f"0 is all. {TABLE_ROWS} for a table, otherwise all."
        ),
    ] = None,
    output: JobOutput = JobFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """List jobs, newest first."""
    if (active and state) or (mine and owner):
        ctx.fail("Give either --active or --state, and either --mine or --owner.")
    states = UNFINISHED_STATES if active else read_states(ctx, state)
    client = connect(ctx)
    limit = TABLE_ROWS if limit is None and output.is_for_people else limit
    found = list(
        client.jobs(
            state=states,
            kind=kind,
            name=name,
            search=search,
            owner=client.me().name if mine else owner,
            label=",".join(selector or ()),
            created_after=time_ago(since),
            sweep=sweep,
            sort=sort,
            limit=limit + 1 if limit else None,
        )
    )
    jobs = found[: limit or None]
    if not output.is_for_people:
        print_for_scripts(jobs, output, as_list=True)
    elif not jobs:
        say(f"No jobs found in {client.tenant}.")
    else:
        metrics = dict.fromkeys(",".join([*(metric or ()), sort.removeprefix("-")]).replace(",", " ").split())
        show(views.job_table(jobs, wide=output is JobFormat.WIDE, metrics=list(metrics)))
        if len(found) > len(jobs):
            say(f"These are the {'first' if sort else 'newest'} {limit}; --limit 0 shows all.")


def get(
    ctx: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="JOB", hidden=True, autocompletion=complete_job)],
    with_events: Annotated[bool, typer.Option("--events", "-e", help="Add its timeline.")] = False,
    submitted: Annotated[
        bool, typer.Option("--submitted", help="Print only the text that was sent, to edit and send again.")
    ] = False,
    output: JobOutput = JobFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Show a job, its pods, and why it waits or failed."""
    client = connect(ctx)
    jobs = [client.get(name) for name in names]
    if submitted:
        write_log(["\n---\n".join(job.submitted.rstrip("\n") for job in jobs).encode() + b"\n"])
        return
    if not output.is_for_people:
        print_for_scripts(jobs, output, as_list=len(jobs) > 1)
        return
    for job in jobs:
        lines = [] if job is jobs[0] else ["", "---"]
        lines += views.description(job, client.page_url(job))
        if its_pods := client.pods(job):
            shown = its_pods if output is JobFormat.WIDE else its_pods[:PODS_SHOWN]
            more = [f"{views.INDENT}and {len(its_pods) - len(shown)} more: see `jobsvc pods`"]
            lines += views.section("Pods", views.pod_table(shown, views.INDENT) + more * (shown != its_pods))
        lines += views.section("Pipeline", views.pipeline_table(client.pipeline(job), views.INDENT))
        lines += views.section("Warnings", views.findings(job.warnings))
        lines += views.section("Changes", views.findings(job.changes) if output is JobFormat.WIDE else [])
        if with_events:
            lines += views.section("Events", views.event_table(client.events(job), views.INDENT))
        show(lines + views.section("First failure", list(views.failure(job))))


def events(
    ctx: typer.Context, job: OneJob, output: DataOutput = DataFormat.TABLE, tenant: Tenant = None
) -> None:
    """Show a job's timeline, with the cluster's own events."""
    timeline = connect(ctx).events(job)
    if output is DataFormat.TABLE:
        show(views.event_table(timeline))
    else:
        print_data([event.raw for event in timeline], output)


def pods(
    ctx: typer.Context,
    job: OneJob,
    attempt: Attempt = None,
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """List a job's pods, also those that are gone."""
    found = connect(ctx).pods(job, attempt=attempt)
    if output is not DataFormat.TABLE:
        print_data([pod.raw for pod in found], output)
    elif found:
        show(views.pod_table(found))
    else:
        say(f"{job} has no pods; `jobsvc get` says why.")
