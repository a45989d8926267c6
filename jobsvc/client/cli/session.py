"""What the commands that call the server share: their client, their options and their exit statuses."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import IntEnum, StrEnum
from typing import Annotated, Any

import typer

from jobsvc.client.cli.terminal import say, show
from jobsvc.client.client import Client
from jobsvc.client.errors import ApiError, JobsvcError, UnreachableError, WaitTimeoutError
from jobsvc.client.models import JobSummary
from jobsvc.client.sweeps import Sweep
from jobsvc.client.transport import OnRetry
from jobsvc.specs.quantities import SECONDS_IN

COMPLETED_JOBS = 200
_REMEDIES = {
    "invalid_token": "Run `jobsvc login`, or correct JOBSVC_TOKEN.",
    "tenant_not_found": "`jobsvc whoami` lists yours.",
    "sweep_not_found": "`jobsvc sweep list` shows what it has.",
    "schedule_not_found": "`jobsvc schedule list` shows what the tenant has.",
    "job_not_found": "`jobsvc list` shows what it has.",
}


class Status(IntEnum):
    """2 is a mistake in the command line, and 130 is Ctrl-C."""

    OK = 0
    REFUSED = 1
    JOB_FAILED = 3
    JOB_STOPPED = 4
    TIMED_OUT = 5
    UNREACHABLE = 6


class DataFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


class JobFormat(StrEnum):
    TABLE = "table"
    WIDE = "wide"
    JSON = "json"
    YAML = "yaml"
    NAME = "name"
    ID = "id"

    @property
    def is_for_people(self) -> bool:
        return self in (JobFormat.TABLE, JobFormat.WIDE)


def parse_seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,6}(\.\d+)?[dhms])+|\d{1,9}(\.\d+)?", text.strip()):
        raise typer.BadParameter(f"{text!r} is not seconds, or a duration such as 90s or 2h30m.")
    return sum(float(number) * SECONDS_IN[unit] for number, unit in re.findall(r"([\d.]+)([dhms]?)", text))


def complete_job(ctx: typer.Context, incomplete: str) -> list[str]:
    with suppress(JobsvcError), Client(tenant=chosen_tenant(ctx), timeout=2, retry_seconds=0) as client:
        names = dict.fromkeys(job.name for job in client.jobs(limit=COMPLETED_JOBS))
        return [name for name in names if name.startswith(incomplete)]
    return []


# `connect` reads this from the context, since it may also come before the command's name.
Tenant = Annotated[
    str | None, typer.Option("--tenant", "-n", metavar="NAME", help="Instead of the one that is set.")
]
OneJob = Annotated[str, typer.Argument(metavar="JOB", hidden=True, autocompletion=complete_job)]
Jobs = Annotated[list[str] | None, typer.Argument(metavar="JOB", hidden=True, autocompletion=complete_job)]
Selector = Annotated[
    list[str] | None,
    typer.Option("--selector", "--label", "-l", metavar="KEY[=VALUE]", help="Jobs with all these labels."),
]
JobOutput = Annotated[JobFormat, typer.Option("--output", "-o", show_default=False)]
DataOutput = Annotated[DataFormat, typer.Option("--output", "-o", show_default=False)]
Timeout = Annotated[
    float | None,
    typer.Option(parser=parse_seconds, metavar="TIME", help="Stop waiting after, say, 2h. The job goes on."),
]


def chosen_tenant(ctx: Any) -> str | None:
    return ctx and (ctx.params.get("tenant") or chosen_tenant(ctx.parent))


def connect(ctx: typer.Context, url: str | None = None, token: str | None = None) -> Client:
    return ctx.with_resource(Client(url, token, chosen_tenant(ctx), on_retry=retry_warner()))


def retry_warner() -> OnRetry:
    last_said = ""

    def on_retry(error: JobsvcError, seconds: float) -> None:
        nonlocal last_said
        if isinstance(error, UnreachableError) and not error.ever_connected:
            raise error
        if str(error) != last_said:
            last_said = str(error)
            say(f"{error} Trying again.", "warning")

    return on_retry


def select(
    ctx: typer.Context, names: list[str] | None, selector: list[str] | None
) -> tuple[Client, Sequence[JobSummary | str]]:
    """An empty selector, as from an unset variable, must not mean every job."""
    if bool(names) == bool(selector) or not all(term.strip() for term in selector or ()):
        ctx.fail("Name one or more jobs, or else choose them by label with -l KEY=VALUE.")
    client = connect(ctx)
    if names:
        return client, list(dict.fromkeys(names))
    label = ",".join(selector or ())
    if not (jobs := list(client.jobs(label=label))):
        raise JobsvcError(f"No job in {client.tenant} has the labels {label}.")
    return client, jobs[::-1]


def report(error: JobsvcError, subject: str = "") -> Status:
    prefix = f"{subject}: " if subject else ""
    if not isinstance(error, ApiError):
        say(f"{prefix}{error}", "error")
        return {UnreachableError: Status.UNREACHABLE, WaitTimeoutError: Status.TIMED_OUT}.get(
            type(error), Status.REFUSED
        )
    for problem in [str(each) for each in error.errors] or [error.detail]:
        say(f"{prefix}{problem} {_REMEDIES.get(error.code, '')}".rstrip(), "error")
    return Status.UNREACHABLE if error.status >= 500 else Status.REFUSED


def status_of(jobs: Iterable[JobSummary | Sweep]) -> Status:
    states = {job.state for job in jobs if job.raw.get("reason") != "not_needed"}
    if "failed" in states:
        return Status.JOB_FAILED
    return Status.JOB_STOPPED if states & {"cancelled", "rejected"} else Status.OK


def print_data(data: Any, output: str) -> None:
    if output == DataFormat.JSON:
        typer.echo(json.dumps(data, indent=2))
        return
    from jobsvc.specs.yaml_text import dump_yaml

    typer.echo(dump_yaml([data]), nl=False)


def print_for_scripts(jobs: Sequence[JobSummary], output: JobFormat, *, as_list: bool) -> None:
    if output in (JobFormat.NAME, JobFormat.ID):
        show(job.name if output is JobFormat.NAME else job.id for job in jobs)
    else:
        print_data([job.raw for job in jobs] if as_list else jobs[0].raw, output)
