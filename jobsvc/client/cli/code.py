"""`jobsvc code`, and the flag `--code`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from jobsvc.client.cli.session import Tenant, complete_job, connect
from jobsvc.client.cli.terminal import say
from jobsvc.client.client import Client
from jobsvc.client.code import is_snapshot_id

NAMES_SHOWN = 8
CODE_HELP = "A folder to send, or a snapshot's id. The job finds it at /workspace, and starts there."

app = typer.Typer(no_args_is_help=True, help="Send a folder for jobs to run, or fetch a job's code.")


@app.command()
def upload(
    ctx: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", hidden=True)],
    tenant: Tenant = None,
) -> None:
    """Send a folder and print its snapshot's id. `submit --code FOLDER` does this by itself."""
    typer.echo(snapshot_id(connect(ctx), folder))


@app.command()
def download(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="JOB", hidden=True, autocompletion=complete_job)],
    file: Annotated[Path | None, typer.Argument(metavar="FILE", hidden=True)] = None,
    tenant: Tenant = None,
) -> None:
    """Save the code of a job, or of a snapshot's id, as a .tar.gz."""
    client = connect(ctx)
    snapshot = source if is_snapshot_id(source) else client.code.id_of(source)
    if file is None or file.is_dir():
        file = (file or Path()) / f"code-{snapshot[:12]}.tar.gz"
    client.code.download(snapshot, file)
    say(f"Saved {file}.")


def snapshot_id(client: Client, given: str) -> str:
    """Sends the folder, unless it is given an id."""
    if is_snapshot_id(given):
        return given
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    from jobsvc.specs.archives import in_words

    columns = ("{task.description} code", BarColumn(), DownloadColumn(binary_units=True))
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Reading", total=None)
        snapshot = client.code.upload(
            given, lambda step, done, total: bar.update(task, description=step, completed=done, total=total)
        )
    for why in dict.fromkeys(snapshot.left_out.values()):
        paths = [path for path, reason in snapshot.left_out.items() if reason == why]
        more = f" and {len(paths) - NAMES_SHOWN} more" if paths[NAMES_SHOWN:] else ""
        say(f"Left out {', '.join(paths[:NAMES_SHOWN])}{more} ({why}).")
    files = f"{snapshot.files} file{'s' * (snapshot.files != 1)}, {in_words(snapshot.size)}"
    say(
        f"Sent the code: {files}."
        if snapshot.was_sent
        else f"The code is unchanged, so it was not sent: {files}."
    )
    return snapshot.id
