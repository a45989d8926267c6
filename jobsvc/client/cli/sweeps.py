"""`jobsvc sweep`, and the flags with which `submit` makes one."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated

import typer

from jobsvc.client.cli import sweep_views as views
from jobsvc.client.cli.actions import Reason
from jobsvc.client.cli.session import (
    JobFormat,
    JobOutput,
    Status,
    Tenant,
    Timeout,
    connect,
    print_data,
    status_of,
)
from jobsvc.client.cli.showing import TABLE_ROWS
from jobsvc.client.cli.terminal import paint, say, show, write_log
from jobsvc.client.cli.views import finding_line
from jobsvc.client.client import Client, Source
from jobsvc.client.errors import ApiError
from jobsvc.client.models import Finding
from jobsvc.client.sweeps import Sweep

# The flag for each of the route's fields.
FLAGS = {
    "parameters": "--sweep",
    "points": "--points",
    "indexes": "--indexes",
    "max_parallel": "--max-parallel",
}

OneSweep = Annotated[str, typer.Argument(metavar="SWEEP", hidden=True)]
MAX_PARALLEL = typer.Option(metavar="N", help="How many trials a sweep has at a time. 10 by default.")

app = typer.Typer(
    no_args_is_help=True,
    help="Follow and steer sweeps, which `submit --sweep` makes. A SWEEP is a name or an id.",
)


class TrialFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    CSV = "csv"


@dataclass
class SweepOptions:
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B", help="Run it once for each value of this variable. Several make a grid."
        ),
    ] = None
    points: Annotated[
        str | None, typer.Option(metavar="FILE", help="Or once for each row of a CSV file of variables.")
    ] = None
    indexes: Annotated[
        str | None, typer.Option("--indexes", "--array", metavar="0-99", help="Or once for each $INDEX.")
    ] = None
    max_parallel: Annotated[int | None, MAX_PARALLEL] = None
    minimize: Annotated[
        str | None, typer.Option(metavar="METRIC", help="The best trial ends on its lowest value.")
    ] = None
    maximize: Annotated[str | None, typer.Option(metavar="METRIC", help="Or on its highest.")] = None

    @property
    def is_sweep(self) -> bool:
        return (self.sweep, self.points, self.indexes) != (None, None, None)

    def check_sweep(self, ctx: typer.Context, jobs: int, follow: bool) -> None:
        if not self.is_sweep:
            if self.max_parallel is not None or self.minimize or self.maximize:
                ctx.fail("--max-parallel, --minimize and --maximize go with --sweep, --points or --indexes.")
        elif (self.sweep, self.points, self.indexes).count(None) < 2 or (self.minimize and self.maximize):
            ctx.fail(
                "Give one of --sweep, --points and --indexes, and at most one of --minimize and --maximize."
            )
        elif jobs > 1:
            ctx.fail(f"A sweep is of one job, and these are {jobs}.")
        elif follow:
            ctx.fail("--follow is for one job; use --wait with a sweep.")


def submit_sweep(
    client: Client,
    job: Source,
    options: SweepOptions,
    point: Callable[[str, Finding], str],
    key: str | None,
    dry_run: bool,
) -> Sweep:
    """`point` gives the line for an error or a warning about the job."""
    from jobsvc.client.cli.files import read_file
    from jobsvc.specs.reading import UnreadableError
    from jobsvc.specs.sweeps import parse_grid

    try:
        grid = parse_grid(options.sweep) if options.sweep else None
        points = None if options.points is None else read_file(options.points)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--sweep") from None
    except UnreadableError as error:
        raise typer.BadParameter(
            f"{options.points} {error.errors[0].message}.", param_hint="--points"
        ) from None
    try:
        sweep = client.sweeps.create(
            job,
            parameters=grid,
            points=points,
            indexes=options.indexes,
            max_parallel=options.max_parallel,
            minimize=options.minimize,
            maximize=options.maximize,
            idempotency_key=key,
            dry_run=dry_run,
        )
    except ApiError as error:
        if not error.errors:
            raise
        show((_as_typed(each, options, point) for each in error.errors), err=True)
        raise typer.Exit(Status.REFUSED) from None
    show((point("warning", each) for each in sweep.warnings), err=True)
    return sweep


def _as_typed(error: Finding, options: SweepOptions, point: Callable[[str, Finding], str]) -> str:
    field = re.split(r"[.\[]", error.field)[0]
    if field in ("job", "name"):
        within = "metadata.name" if field == "name" else error.field.removeprefix("job").removeprefix(".")
        return point("error", replace(error, field=within))
    flag = FLAGS.get(field) or ("--minimize" if options.minimize else "--maximize")
    return finding_line("error", replace(error, field=flag))


def carry_on(client: Client, sweep: Sweep, output: JobFormat, stays: bool, timeout: float | None) -> None:
    """After submitting it."""
    if output.is_for_people or stays:
        show(views.receipt(sweep, client.sweeps.page_url(sweep)), err=not output.is_for_people)
    if stays:
        _wait(client, sweep, output, timeout)
    elif not output.is_for_people:
        print_for_scripts([sweep], output, as_list=False)


def print_for_scripts(sweeps: list[Sweep], output: JobFormat, *, as_list: bool) -> None:
    if output in (JobFormat.NAME, JobFormat.ID):
        show(sweep.name if output is JobFormat.NAME else sweep.id for sweep in sweeps)
    else:
        print_data([sweep.raw for sweep in sweeps] if as_list else sweeps[0].raw, output)


def _wait(client: Client, chosen: Sweep | str, output: JobFormat, timeout: float | None) -> None:
    try:
        for sweep in client.sweeps.watch(chosen, timeout=timeout):
            show([views.progress(sweep)] * (not sweep.finished), err=True)
    except KeyboardInterrupt:
        say("")
        say("Stopped watching. Nothing was cancelled; `jobsvc sweep cancel SWEEP` does that.")
        raise
    if output.is_for_people:
        show(views.report(client, sweep, limit=TABLE_ROWS))
    else:
        print_for_scripts([sweep], output, as_list=False)
    raise typer.Exit(status_of([sweep]))


@app.command("list")
def list_sweeps(
    ctx: typer.Context,
    limit: Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help="0 is all.")] = TABLE_ROWS,
    output: JobOutput = JobFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """List sweeps, newest first."""
    client = connect(ctx)
    sweeps = list(client.sweeps.list(limit=limit or None))
    if not output.is_for_people:
        print_for_scripts(sweeps, output, as_list=True)
    elif sweeps:
        show(views.sweep_table(sweeps))
    else:
        say(f"No sweeps found in {client.tenant}.")


@app.command()
def get(
    ctx: typer.Context,
    name: OneSweep,
    sort: Annotated[
        str,
        typer.Option(
            metavar="COLUMN", help="number, state, a parameter or a metric; -loss is highest first."
        ),
    ] = "",
    state: Annotated[str, typer.Option("--state", "-s", metavar="STATE", help="Only such trials.")] = "",
    metric: Annotated[str, typer.Option("--metric", metavar="NAME", help="The one to draw.")] = "",
    limit: Annotated[
        int | None,
        typer.Option(
            min=0, max=10**9, metavar="N", help=f"0 is all. {TABLE_ROWS} for a table, otherwise all."
        ),
    ] = None,
    output: Annotated[TrialFormat, typer.Option("--output", "-o", show_default=False)] = TrialFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Show a sweep's best trial, and the parameters, results and curves of its trials."""
    if output is TrialFormat.CSV and limit:
        ctx.fail("The CSV has every trial; leave out --limit.")
    client = connect(ctx)
    sweep = client.sweeps.get(name)
    if output is TrialFormat.CSV:
        write_log([client.sweeps.csv(sweep, sort=sort, state=state).encode()])
    elif output is TrialFormat.TABLE:
        limit = TABLE_ROWS if limit is None else limit
        show(views.report(client, sweep, sort=sort, state=state, metric=metric, limit=limit))
    else:
        trials = client.sweeps.trials(sweep, sort=sort, state=state, limit=limit or None)
        print_data(sweep.raw | {"trials": [trial.raw for trial in trials]}, output)


@app.command()
def wait(
    ctx: typer.Context,
    name: OneSweep,
    timeout: Timeout = None,
    output: JobOutput = JobFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Wait for a sweep's end. The status is 3 if a trial failed, and 4 if it was cancelled or rejected."""
    _wait(connect(ctx), name, output, timeout)


@app.command()
def cancel(
    ctx: typer.Context,
    name: OneSweep,
    trial: Annotated[
        list[int] | None, typer.Option(metavar="NUMBER", help="Only this trial. It can be repeated.")
    ] = None,
    tenant: Tenant = None,
) -> None:
    """End a sweep and its trials, or only some of the trials."""
    show([views.progress(connect(ctx).sweeps.cancel(name, trial))])


@app.command("set")
def change(
    ctx: typer.Context,
    name: OneSweep,
    max_parallel: Annotated[int, typer.Option(metavar="N", help="How many trials it has at a time.")],
    tenant: Tenant = None,
) -> None:
    """Change a sweep's cap. Trials that exist go on."""
    sweep = connect(ctx).sweeps.set_max_parallel(name, max_parallel)
    show(
        [f"{paint(sweep.name, bold=True)} now has at most {sweep.max_parallel} at a time", *views.hold(sweep)]
    )


@app.command()
def rerun(ctx: typer.Context, name: OneSweep, tenant: Tenant = None) -> None:
    """Give each failed trial a new job."""
    show([views.progress(connect(ctx).sweeps.rerun(name))])


@app.command()
def approve(ctx: typer.Context, name: OneSweep, reason: Reason = "", tenant: Tenant = None) -> None:
    """Let a sweep that awaits approval run."""
    show([views.status_line(connect(ctx).sweeps.approve(name, reason))])


@app.command()
def reject(ctx: typer.Context, name: OneSweep, reason: Reason = "", tenant: Tenant = None) -> None:
    """End a sweep that awaits approval."""
    show([views.status_line(connect(ctx).sweeps.reject(name, reason))])


@app.command()
def delete(ctx: typer.Context, name: OneSweep, tenant: Tenant = None) -> None:
    """Delete a finished sweep and its table. Its jobs stay."""
    connect(ctx).sweeps.delete(name)
    show([f"{paint(name, bold=True)} deleted"])
