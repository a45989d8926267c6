"""`jobsvc cp` and `jobsvc files`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from jobsvc.client.cli.inside import Container, Pod
from jobsvc.client.cli.session import DataFormat, DataOutput, Tenant, connect, print_data
from jobsvc.client.cli.terminal import local_time, say, show, table
from jobsvc.client.cli.volumes import Cluster
from jobsvc.client.errors import ApiError, CopyError, UnreachableError

if TYPE_CHECKING:
    from jobsvc.client.files import OnProgress

# On Windows, one letter before the colon is a drive.
REMOTE = re.compile(
    r"(volume/[^/:]+|[^/\\:.]" + ("[^/\\\\:]+" if sys.platform == "win32" else "[^/:]*") + "):"
)
AGAIN = "No file was left half written. Run the command again once the cause is gone."


def cp(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="FROM", hidden=True)],
    target: Annotated[str, typer.Argument(metavar="TO", hidden=True)],
    pod: Pod = "",
    container: Container = "",
    cluster: Cluster = "",
    tenant: Tenant = None,
) -> None:
    """Copy a file or a folder to or from volume/NAME:PATH or JOB:PATH.

    \b
    Examples:
      jobsvc cp data/ volume/ckpt:data
      jobsvc cp train:/ckpt/model.pt .
    """
    from rich.filesize import decimal

    if bool(REMOTE.match(source)) == bool(REMOTE.match(target)):
        ctx.fail("Write one side as volume/NAME:PATH or JOB:PATH, and the other as a local path.")
    files = connect(ctx).files
    copy = files.download if REMOTE.match(source) else files.upload
    has_begun = False
    try:
        with _progress_bar() as draw:

            def on_progress(done: int, total: int) -> None:
                nonlocal has_begun
                has_begun = True
                draw(done, total)

            copied = copy(
                source, target, on_progress=on_progress, pod=pod, container=container, cluster=cluster
            )
    except (CopyError, ApiError, UnreachableError):
        if has_begun:
            ctx.find_root().call_on_close(lambda: say(f"The copy is incomplete. {AGAIN}"))
        raise
    for name in copied.left_out:
        say(f"{name} was left out: it is a special file, or a link that leads out of the folder.", "warning")
    say(f"Copied and verified {copied.files} file{'s' * (copied.files != 1)}, {decimal(copied.bytes)}.")


def files(
    ctx: typer.Context,
    place: Annotated[str, typer.Argument(metavar="PLACE", hidden=True)],
    pod: Pod = "",
    container: Container = "",
    cluster: Cluster = "",
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """List a folder, written as volume/NAME:PATH or JOB:PATH."""
    from rich.filesize import decimal

    remote = place if ":" in place else f"{place}:"
    entries = list(connect(ctx).files.list(remote, pod=pod, container=container, cluster=cluster))
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in entries], output)
        return
    rows = [
        [
            each.type,
            decimal(each.size) if each.type == "file" else "",
            local_time(each.modified_at),
            each.name,
        ]
        for each in entries
    ]
    show(table([["TYPE", "SIZE", "MODIFIED", "NAME"], *rows]))


@contextmanager
def _progress_bar() -> "Iterator[OnProgress]":
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=max(total, done) if total else None)
