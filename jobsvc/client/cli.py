"""The `jobsvc` command."""

import typer

from jobsvc.client import offline

app = typer.Typer(
    help="Run distributed training and batch jobs on Kubernetes.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(offline.validate)
app.command()(offline.render)


def main() -> None:
    app(prog_name="jobsvc")
