"""`jobsvc admin`: commands for platform admins."""

import os
import signal
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from jobsvc.client.admin import AdminClient
from jobsvc.client.cli.session import (
    DataFormat,
    DataOutput,
    Status,
    chosen_tenant,
    parse_seconds,
    print_data,
    retry_warner,
)
from jobsvc.client.cli.terminal import Cell, say, show, table
from jobsvc.client.config import read_environment
from jobsvc.client.errors import JobsvcError

if TYPE_CHECKING:
    from jobsvc.client.conformance.run import Result, Run

COLOURS = {"passed": "green", "failed": "red", "skipped": "yellow"}

app = typer.Typer(no_args_is_help=True, help="Commands for platform admins.")
clusters = typer.Typer(no_args_is_help=True, help="Work with a cluster.")
app.add_typer(clusters, name="cluster")


def connect_as_admin(ctx: typer.Context, retry_seconds: float = 60) -> AdminClient:
    # A token goes only to the address that is kept beside it.
    token = os.environ.get("JOBSVC_ADMIN_TOKEN") if read_environment().url else None
    return ctx.with_resource(AdminClient(token=token, retry_seconds=retry_seconds, on_retry=retry_warner()))


@clusters.command("test")
def run_conformance(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="CLUSTER", hidden=True)],
    tenant: Annotated[
        str | None, typer.Option("--tenant", "-n", metavar="NAME", help="Instead of conformance-CLUSTER.")
    ] = None,
    image: Annotated[
        str, typer.Option(metavar="NAME", help="One with sh and sleep; by default the server's busybox.")
    ] = "",
    queue: Annotated[str, typer.Option(metavar="NAME", help="The gang scheduler's queue.")] = "",
    kind: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this kind, such as PyTorchJob. Repeatable.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(parser=parse_seconds, metavar="TIME", help="For each step of a case.")
    ] = "3m",  # type: ignore[assignment]
    keep: Annotated[bool, typer.Option("--keep", help="Stop failed cases' jobs, but keep them.")] = False,
    output: DataOutput = DataFormat.TABLE,
) -> None:
    """Run small real jobs of every kind on a cluster, and check what becomes of them."""
    from jobsvc.client.conformance.run import Run, choose_tenant
    from jobsvc.specs.kinds import all_kinds, kind_names

    if unknown := set(kind or ()) - set(kind_names()):
        ctx.fail(f"--kind: use {', '.join(kind_names())}, not {min(unknown)!r}.")
    client = connect_as_admin(ctx)
    cluster = client.cluster(name)
    if cluster.unreachable_since:
        raise JobsvcError(f"The service cannot reach cluster {name}: {cluster.last_error}")
    place = choose_tenant(client, cluster, chosen_tenant(ctx))
    client.tenant = place.name
    kinds = [each for each in all_kinds() if not kind or each.name in kind]
    run = Run(client, cluster, kinds, image=image, queue=queue, patience=timeout)
    say(f"Testing with {run.image} in tenant {place.name} (namespace {place.namespace}).")
    results: list[Result] = []
    # A CI job that is cancelled cleans up too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for result in run.results():
            results.append(result)
            say(f"[{len(results)}/{len(run.trials)}] {result.kind} {result.case}: {result.outcome}")
        _show_results(sorted(results, key=lambda each: (each.kind, each.case)), output)
    finally:
        is_clean = _clean_up(run, keep)
    counts = Counter(result.outcome.value for result in results)
    say(", ".join(f"{counts[outcome]} {outcome}" for outcome in COLOURS) + ".")
    if counts["failed"] or not counts["passed"] or not is_clean:
        raise typer.Exit(Status.JOB_FAILED)


def _show_results(results: "list[Result]", output: DataFormat) -> None:
    if output is not DataFormat.TABLE:
        print_data([asdict(each) | {"outcome": each.outcome.value} for each in results], output)
        return
    rows: list[list[object]] = [["KIND", "CASE", "BACKEND", "RESULT", "TIME", "DETAIL"]]
    for each in results:
        outcome = Cell(each.outcome, COLOURS[each.outcome])
        rows.append([each.kind, each.case, each.backend, outcome, f"{each.seconds}s", each.detail])
    show(table(rows))


def _clean_up(run: "Run", keep: bool) -> bool:
    from jobsvc.client.conformance.samples import RUN_LABEL

    selection = f"-n {run.client.tenant} -l {RUN_LABEL}={run.id}"
    say("Cleaning up.")
    is_clean = False
    try:
        is_clean = not run.clean_up(delete=not keep)
    finally:
        if not is_clean:
            say(f"Jobs are left; remove them with `jobsvc delete --force {selection}`.", "warning")
    if keep:
        say(f"`jobsvc list {selection}` shows the jobs that were kept.")
    return is_clean
