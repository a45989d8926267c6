"""The part of `submit` that makes a schedule: from `--schedule`, or from a file's CronJobs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from jobsvc.client.cli import views
from jobsvc.client.cli.schedules import page_url, status_line
from jobsvc.client.cli.session import JobFormat, Status, print_data
from jobsvc.client.cli.terminal import printable, show
from jobsvc.client.client import Client, Source, as_body
from jobsvc.client.errors import ApiError, JobsvcError
from jobsvc.client.models import Finding
from jobsvc.client.schedules import Schedule

if TYPE_CHECKING:
    from jobsvc.specs.submissions import Submission

# The line for a finding about the nth job, with its label: `error` or `warning`.
Point = Callable[[int, str, Finding], str]
FLAGS = {
    "name": "--schedule-name",
    "cron": "--schedule",
    "time_zone": "--time-zone",
    "concurrency_policy": "--concurrency",
}


@dataclass
class ScheduleOptions:
    schedule: Annotated[
        str | None, typer.Option(metavar="CRON", help="Submit it at these times, such as '30 2 * * *'.")
    ] = None
    schedule_name: Annotated[str | None, typer.Option(metavar="NAME", help="By default the first job's.")] = (
        None
    )
    time_zone: Annotated[str | None, typer.Option(metavar="ZONE", help="Of --schedule.  [default: UTC]")] = (
        None
    )
    concurrency: Annotated[
        str | None,
        typer.Option(
            metavar="allow|forbid|replace", help="If an earlier run is unfinished.  [default: allow]"
        ),
    ] = None
    update_schedule: Annotated[
        bool, typer.Option("--update-schedule", help="Change your schedule of this name, if there is one.")
    ] = False

    def check_schedule(self, ctx: typer.Context, *, of_cron_jobs: bool, has_others: bool) -> None:
        given = [each.name for each in fields(ScheduleOptions) if getattr(self, each.name) != each.default]
        if of_cron_jobs and set(given) - {"update_schedule"}:
            ctx.fail(
                "A CronJob has its own name, times, time zone and concurrency policy; leave out the flags."
            )
        if given and not of_cron_jobs and self.schedule is None:
            ctx.fail(f"--{given[0].replace('_', '-')} goes with --schedule.")
        if (given or of_cron_jobs) and has_others:
            ctx.fail("A schedule is no sweep and starts nothing now; `jobsvc schedule run NAME --wait` does.")


def has_cron_jobs(ctx: typer.Context, jobs: Sequence["Submission"]) -> bool:
    from jobsvc.specs.cron_jobs import is_cron_job

    found = {is_cron_job(job.document) for job in jobs}
    if len(found) > 1:
        ctx.fail("These are both CronJobs and jobs; submit them apart.")
    return True in found


def send_schedule(
    client: Client, source: Source, options: ScheduleOptions, point: Point, dry_run: bool, output: JobFormat
) -> None:
    """Without `--schedule`, each job of the source is a CronJob."""
    from jobsvc.specs.dependencies import written_name
    from jobsvc.specs.reading import UnreadableError, decode
    from jobsvc.specs.submissions import read_submissions

    text = decode(as_body(source))
    try:
        jobs, update = read_submissions(text), options.update_schedule
    except UnreadableError as error:
        raise JobsvcError(error.errors[0].message) from None
    if options.schedule is None:
        for index, job in enumerate(jobs):
            documents = [job.document, *job.others]
            send = partial(client.schedules.from_cron_job, documents, update=update, dry_run=dry_run)
            _report(client, send, partial(point, index), dry_run, output)
        return
    send = partial(
        client.schedules.create,
        options.schedule_name or written_name(jobs[0].document).rstrip("-"),
        options.schedule,
        text,
        time_zone=options.time_zone or "UTC",
        concurrency_policy=options.concurrency or "allow",
        update=update,
        dry_run=dry_run,
    )

    def as_typed(label: str, finding: Finding) -> str:
        if found := re.match(r"job(?:\[(\d+)])?\.?", finding.field):
            return point(int(found[1] or 0), label, replace(finding, field=finding.field[found.end() :]))
        if finding.field == "name" and not options.schedule_name:
            return point(0, label, finding)
        return views.finding_line(label, replace(finding, field=FLAGS.get(finding.field, finding.field)))

    _report(client, send, as_typed, dry_run, output)


def _report(
    client: Client,
    send: Callable[[], Schedule],
    line: Callable[[str, Finding], str],
    dry_run: bool,
    output: JobFormat,
) -> None:
    try:
        schedule = send()
    except ApiError as error:
        if not error.errors:
            raise
        remedy = ["Add --update-schedule to change your own."] * (error.code == "name_in_use")
        show([*(line("error", each) for each in error.errors), *remedy], err=True)
        raise typer.Exit(Status.REFUSED) from None
    show((line("warning", each) for each in schedule.warnings), err=True)
    if output in (JobFormat.NAME, JobFormat.ID):
        show([schedule.name if output is JobFormat.NAME else schedule.id])
    elif not output.is_for_people:
        print_data(schedule.raw, output)
    elif dry_run:
        show(
            [
                printable(
                    f"Schedule {schedule.name} is valid (dry run: nothing was stored): {schedule.description}"
                )
            ]
        )
    else:
        show([status_line(schedule), printable(f"{schedule.description}: {page_url(client, schedule)}")])
