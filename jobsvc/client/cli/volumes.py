"""`jobsvc volume`: storage that outlasts jobs."""

import sys
from typing import Annotated

import typer

from jobsvc.client.cli.session import DataFormat, DataOutput, Tenant, connect, print_data
from jobsvc.client.cli.terminal import duration, say, show, table
from jobsvc.client.volumes import Volume

USERS_NAMED = 3

app = typer.Typer(no_args_is_help=True, help="Make and manage storage that outlasts jobs.")

Name = Annotated[str, typer.Argument(metavar="NAME", hidden=True)]
Size = Annotated[str, typer.Option("--size", metavar="SIZE", help="Such as 10Gi.")]
Cluster = Annotated[str, typer.Option("--cluster", metavar="NAME", help="Where the tenant has several.")]


@app.command()
def create(
    ctx: typer.Context,
    name: Name,
    size: Size,
    storage_class: Annotated[
        str, typer.Option(metavar="NAME", help="Instead of the cluster's default.")
    ] = "",
    access_mode: Annotated[
        str, typer.Option(metavar="MODE", help="ReadWriteOnce, ReadWriteMany or ReadWriteOncePod.")
    ] = "",
    cluster: Cluster = "",
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Make a volume. A job mounts it with -d NAME:/path."""
    volumes = connect(ctx).volumes
    _print(
        volumes.create(name, size, storage_class=storage_class, access_mode=access_mode, cluster=cluster),
        output,
    )


@app.command("list")
def list_volumes(ctx: typer.Context, output: DataOutput = DataFormat.TABLE, tenant: Tenant = None) -> None:
    """List the volumes, with the jobs that use each."""
    volumes = connect(ctx).volumes.list()
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in volumes], output)
    elif volumes:
        _show(volumes)
    else:
        say("There are no volumes. Make one with `jobsvc volume create NAME --size 10Gi`.")


@app.command()
def grow(
    ctx: typer.Context,
    name: Name,
    size: Size,
    cluster: Cluster = "",
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Make a volume larger."""
    _print(connect(ctx).volumes.grow(name, size, cluster=cluster), output)


@app.command()
def delete(
    ctx: typer.Context,
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    cluster: Cluster = "",
    tenant: Tenant = None,
) -> None:
    """Delete a volume with all its files."""
    volumes = connect(ctx).volumes
    volume = volumes.get(name, cluster=cluster)
    if not yes:
        if not sys.stdin.isatty():
            ctx.fail(f"This deletes every file on {volume.name}; confirm it with --yes.")
        typer.confirm(f"Delete {volume.name} ({volume.size}) with all its files?", abort=True, err=True)
    volumes.delete(name, cluster=cluster)
    show([f"{volume.name} deleted"])


def _print(volume: Volume, output: DataFormat) -> None:
    if output is DataFormat.TABLE:
        _show([volume])
    else:
        print_data(volume.raw, output)


def _show(volumes: list[Volume]) -> None:
    rows: list[list[object]] = [
        ["NAME", "SIZE", "STATUS", "CLASS", "ACCESS", "CLUSTER", "MADE BY", "AGE", "USED BY"]
    ]
    for each in volumes:
        users = ", ".join(job.name for job in each.used_by[:USERS_NAMED])
        users += f" and {each.used_by_count - USERS_NAMED} more" if each.used_by_count > USERS_NAMED else ""
        kind = [each.storage_class, ",".join(each.access_modes), each.cluster]
        rows.append(
            [each.name, each.size, each.status, *kind, each.made_by, duration(each.created_at), users]
        )
    show(table(rows))
    for each in volumes:
        if each.message:
            say(f"{each.name}: {each.message}", "warning")
