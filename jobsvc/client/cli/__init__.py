"""The `jobsvc` command. docs/cli.md is its manual.

The pipeline is imported by the commands that need it, so that the others start quickly.
"""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from jobsvc.client.cli import (
    account,
    actions,
    admin,
    code,
    copying,
    inside,
    logs,
    nodes,
    notifications,
    offline,
    platform,
    resubmit,
    schedules,
    secrets,
    sharing,
    showing,
    submit,
    sweeps,
    top,
    volumes,
    waiting,
)
from jobsvc.client.cli.session import Tenant, report
from jobsvc.client.errors import JobsvcError

EXAMPLES = """\b
Examples:
  jobsvc login https://jobs.example.com
  jobsvc submit -f job.yaml --follow
  jobsvc submit pytorch --name ddp --image train:1 --workers 2 --gpus 8 -- torchrun train.py
  jobsvc get ddp
"""
ALIASES = {"ls": "list", "describe": "get", "del": "delete"}


class Commands(TyperGroup):
    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return super().get_command(ctx, ALIASES.get(cmd_name, cmd_name))

    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(super().list_commands(ctx), key=lambda name: name != "submit")

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except JobsvcError as error:
            raise typer.Exit(report(error)) from None
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except OSError as error:
            raise typer.Exit(
                report(JobsvcError(f"{error.filename or 'Input or output'}: {error.strerror}."))
            ) from None


app = typer.Typer(
    cls=Commands,
    epilog=EXAMPLES,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"jobsvc {version('jobsvc')}")
        raise typer.Exit


@app.callback()
def jobsvc(
    tenant: Tenant = None,
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run distributed training and batch jobs on Kubernetes. A JOB is a name or an id."""


app.add_typer(submit.app, name="submit")
app.add_typer(code.app, name="code")
app.add_typer(secrets.app, name="secret")
app.add_typer(schedules.app, name="schedule")
app.add_typer(notifications.app, name="notify")
admin.app.add_typer(nodes.app, name="node")
app.add_typer(sweeps.app, name="sweep")
app.add_typer(volumes.app, name="volume")
app.add_typer(platform.app, name="admin")
app.command(cls=resubmit.Resubmit)(resubmit.resubmit)
app.command("list")(showing.list_jobs)
app.command("exec")(inside.run_command)
for command in (
    *(inside.port_forward, copying.cp, copying.files),
    *(showing.get, logs.logs, showing.events, showing.pods, top.top, waiting.wait),
    *(actions.cancel, actions.suspend, actions.resume, actions.abandon),
    *(actions.approve, actions.reject, actions.delete),
    *(sharing.queue, sharing.capacity, sharing.priority),
    *(account.quota, account.usage, offline.validate, offline.render),
    *(account.login, account.logout, account.use, account.whoami),
):
    app.command()(command)


def main() -> None:
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115  The caller may have closed it.
    app(prog_name="jobsvc")
