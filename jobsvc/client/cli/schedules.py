"""`jobsvc schedule`. A schedule is made by `jobsvc submit`."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

import typer

from jobsvc.client.cli import views
from jobsvc.client.cli.session import DataFormat, DataOutput, Tenant, connect, print_data, status_of
from jobsvc.client.cli.terminal import local_time, paint, printable, say, show, table
from jobsvc.client.cli.waiting import leaving_jobs_alone, watch
from jobsvc.client.client import Client
from jobsvc.client.schedules import Run, Schedule

RUNS_IN_GET = 10
EXAMPLES = """\b
Examples:
  jobsvc submit -f job.yaml --schedule '30 2 * * *' --time-zone Europe/Berlin
  jobsvc submit -f cronjob.yaml
  jobsvc schedule get nightly
"""

app = typer.Typer(
    no_args_is_help=True, epilog=EXAMPLES, help="See and control schedules, which `submit --schedule` makes."
)
Name = Annotated[str, typer.Argument(metavar="SCHEDULE", hidden=True)]


def status_line(schedule: Schedule) -> str:
    when = f"Its next run is at {local_time(schedule.next_run_at)}." if schedule.next_run_at else ""
    said = " ".join(filter(None, [schedule.message, when]))
    return f"Schedule {paint(schedule.name, bold=True)} is {printable(f'{schedule.state}. {said}')}"


def page_url(client: Client, schedule: Schedule) -> str:
    return f"{client.url}/t/{client.tenant}/schedules/{schedule.id}"


def _result(run: Run | None) -> str:
    jobs = [f"{job.name} {job.state}" for job in run.jobs] if run else []
    return "; ".join(filter(None, [", ".join(jobs), run.message if run else ""]))


def _run_table(runs: Sequence[Run], indent: str = "") -> list[str]:
    rows = (
        [run.number, local_time(run.due_at or run.created_at), run.actor, run.outcome, _result(run)]
        for run in runs
    )
    return table([["RUN", "TIME", "BY", "OUTCOME", "RESULT"], *rows], indent=indent) if runs else []


@app.command("list")
def list_schedules(ctx: typer.Context, output: DataOutput = DataFormat.TABLE, tenant: Tenant = None) -> None:
    """List the tenant's schedules."""
    found = list(connect(ctx).schedules.list())
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in found], output)
    elif not found:
        say("There are no schedules. `jobsvc submit --schedule` makes one.")
    else:
        rows = (
            [
                *(each.name, each.state, each.cron, each.time_zone, each.owner),
                *(each.next_run_at and local_time(each.next_run_at), each.message or _result(each.last_run)),
            ]
            for each in found
        )
        show(table([["NAME", "STATE", "CRON", "ZONE", "OWNER", "NEXT", "LATEST"], *rows], cut=True))


@app.command()
def get(
    ctx: typer.Context,
    name: Name,
    submitted: Annotated[bool, typer.Option("--submitted", help="Print only the text of its jobs.")] = False,
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Show a schedule and its latest runs."""
    client = connect(ctx)
    schedule = client.schedules.get(name)
    if submitted:
        typer.echo(schedule.submitted.rstrip("\n"))
    elif output is not DataFormat.TABLE:
        print_data(schedule.raw, output)
    else:
        facts = {
            "When": f"{schedule.cron}: {schedule.description}",
            "Concurrency": schedule.concurrency_policy,
            "Owner": schedule.owner,
            "Id": schedule.id,
            "Page": page_url(client, schedule),
        }
        runs = _run_table(list(islice(client.schedules.runs(schedule), RUNS_IN_GET)), views.INDENT)
        warnings = views.section("Warnings", views.findings(schedule.warnings))
        show([status_line(schedule), "", *views.labelled(facts), *warnings, *views.section("Runs", runs)])


@app.command()
def history(
    ctx: typer.Context,
    name: Name,
    limit: Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help="0 is all that are kept.")] = 50,
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """List a schedule's runs, newest first."""
    runs = list(islice(connect(ctx).schedules.runs(name), limit or None))
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in runs], output)
    elif runs:
        show(_run_table(runs))
    else:
        say("It has not run yet.")


@app.command()
def pause(ctx: typer.Context, name: Name, tenant: Tenant = None) -> None:
    """Make no runs until it is resumed. Its jobs that are under way go on."""
    show([status_line(connect(ctx).schedules.pause(name))])


@app.command()
def resume(ctx: typer.Context, name: Name, tenant: Tenant = None) -> None:
    """Go on from the next due time."""
    show([status_line(connect(ctx).schedules.resume(name))])


@app.command()
def run(
    ctx: typer.Context,
    name: Name,
    wait: Annotated[
        bool, typer.Option("--wait", "-w", help="Wait for the end, and exit with the result.")
    ] = False,
    tenant: Tenant = None,
) -> None:
    """Make a run now."""
    client = connect(ctx)
    jobs = client.schedules.run(name).jobs
    show(f"{paint(job.name, bold=True)} submitted: {printable(client.page_url(job.id))}" for job in jobs)
    if wait:
        with leaving_jobs_alone():
            ended = watch(client, [client.get(job.id) for job in jobs], (), None)
        show(map(views.status_line, ended))
        raise typer.Exit(status_of(ended))


@app.command()
def delete(ctx: typer.Context, name: Name, tenant: Tenant = None) -> None:
    """Delete a schedule and its history. Its jobs stay."""
    connect(ctx).schedules.delete(name)
    show([printable(f"Deleted the schedule {name}.")])
