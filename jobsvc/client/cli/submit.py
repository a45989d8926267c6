"""`submit`, from files or from flags."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from jobsvc.client.cli import sweep_views, sweeps, views
from jobsvc.client.cli.code import CODE_HELP, snapshot_id
from jobsvc.client.cli.logs import follow_to_the_end
from jobsvc.client.cli.scheduling import Point, ScheduleOptions, has_cron_jobs, send_schedule
from jobsvc.client.cli.session import (
    JobFormat,
    JobOutput,
    Status,
    Tenant,
    Timeout,
    connect,
    print_for_scripts,
    status_of,
)
from jobsvc.client.cli.terminal import show
from jobsvc.client.cli.waiting import leaving_jobs_alone, print_results, watch
from jobsvc.client.client import Client, Source
from jobsvc.client.errors import ApiError
from jobsvc.client.models import Finding, Job, Json

if TYPE_CHECKING:
    from jobsvc.specs.forms import Form

COMMAND_HELP = "COMMAND is one quoted string for the shell, or a program and its arguments after --."
ARENA_FORMS = {"vj": "volcano"}
EXAMPLES = """\b
Examples:
  jobsvc submit -f job.yaml --follow
  jobsvc submit -f jobs/ --wait
  jobsvc submit -f job.yaml --sweep LR=0.1,0.01 --max-parallel 3 --minimize loss
  jobsvc submit pytorch --name ddp --image train:1 --workers 2 --gpus 8 -- torchrun train.py
"""

Wait = Annotated[bool, typer.Option("--wait", "-w", help="Wait for the end, and exit with the result.")]
Follow = Annotated[bool, typer.Option("--follow", help="As --wait, and print the log meanwhile.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Let the server judge it, and submit nothing.")]
Key = Annotated[
    str | None, typer.Option(metavar="KEY", help="The same command with the same key makes no second job.")
]


@dataclass
class Options(sweeps.SweepOptions, ScheduleOptions):
    dry_run: DryRun = False
    wait: Wait = False
    follow: Follow = False
    timeout: Timeout = None
    idempotency_key: Key = None
    output: JobOutput = JobFormat.TABLE
    tenant: Tenant = None

    def check(self, ctx: typer.Context, jobs: int = 1, *, of_cron_jobs: bool = False) -> None:
        self.check_schedule(
            ctx, of_cron_jobs=of_cron_jobs, has_others=self.wait or self.follow or self.is_sweep
        )
        self.check_sweep(ctx, jobs, self.follow)
        if self.dry_run and (self.wait or self.follow):
            ctx.fail("A dry run starts nothing to wait for or to follow.")
        if self.timeout is not None and not (self.wait or self.follow):
            ctx.fail("--timeout goes with --wait or --follow. To limit the job itself, give it a deadline.")
        if self.follow and not self.output.is_for_people:
            ctx.fail("--follow prints the log, so it takes no --output; use --wait.")
        if self.follow and jobs > 1:
            ctx.fail(f"--follow is for one job, and these are {jobs}; use --wait.")


def _send(
    client: Client, source: Source, options: Options, point: Point, *, of_cron_jobs: bool = False
) -> None:
    if of_cron_jobs or options.schedule is not None:
        send_schedule(client, source, options, point, options.dry_run, options.output)
        return
    if options.is_sweep:
        _send_sweep(client, source, options, point)
        return

    def send() -> Sequence[Job]:
        if options.dry_run:
            return client.dry_run(source)
        return client.submit_many(source, idempotency_key=options.idempotency_key)

    send_jobs(client, send, options, point)


def send_jobs(
    client: Client, send: Callable[[], Sequence[Job]], options: Options, point: Point, *, is_bulk: bool = True
) -> None:
    try:
        jobs = send()
    except ApiError as error:
        if not error.errors:
            raise
        show((_pointed(each, point, is_bulk) for each in error.errors), err=True)
        raise typer.Exit(Status.REFUSED) from None
    _carry_on(client, jobs, options, point)


def _send_sweep(client: Client, job: Source, options: Options, point: Point) -> None:
    sweep = sweeps.submit_sweep(
        client, job, options, partial(point, 0), options.idempotency_key, options.dry_run
    )
    if options.dry_run and options.output.is_for_people:
        show(sweep_views.preview(sweep))
    else:
        sweeps.carry_on(client, sweep, options.output, options.wait, options.timeout)


def _pointed(error: Finding, point: Point, is_bulk: bool) -> str:
    if found := re.match(r"\[(\d+)]\.?", error.field):
        return point(int(found[1]), "error", replace(error, field=error.field[found.end() :]))
    return (unplaced if is_bulk else point)(0, "error", error)


def complete(client: Client, form: Json) -> None:
    """Turns what only the command line takes into what the service does."""
    if "code" in form:
        form["code"] = snapshot_id(client, form["code"])


def unplaced(index: int, label: str, finding: Finding) -> str:
    return views.finding_line(label, finding)


def _carry_on(client: Client, jobs: Sequence[Job], options: Options, point: Point) -> None:
    warnings = (point(index, "warning", each) for index, job in enumerate(jobs) for each in job.warnings)
    show(dict.fromkeys(warnings), err=True)
    stays, for_people, several = options.wait or options.follow, options.output.is_for_people, len(jobs) > 1
    if for_people or stays:
        lines = [line for job in jobs for line in views.receipt(job, client.page_url(job))]
        show(lines, err=options.follow or not for_people)
    if not stays:
        if options.dry_run and options.output is JobFormat.YAML:
            _print_manifests(jobs)
        elif not for_people:
            print_for_scripts(jobs, options.output, as_list=several)
        return
    with leaving_jobs_alone():
        ended = (
            [follow_to_the_end(client, jobs[0], options.timeout)]
            if options.follow
            else watch(client, jobs, (), options.timeout)
        )
    print_results(client, ended, options.output, as_list=several, log_shown=options.follow)
    raise typer.Exit(status_of(ended))


def _print_manifests(jobs: Sequence[Job]) -> None:
    """As a file for `submit -f`, so with the objects that came with them, apart from Secrets."""
    from jobsvc.specs.submissions import read_submissions
    from jobsvc.specs.yaml_text import dump_yaml

    submissions = (read_submissions(job.submitted)[0] for job in jobs)
    others = {repr(each): each for sent in submissions for each in (*sent.config_maps, *sent.objects)}
    typer.echo(dump_yaml([*(job.manifest for job in jobs), *others.values()]), nl=False)


def _with_options(command: Callable[..., None], *own: inspect.Parameter) -> Callable[..., None]:
    """Gives typer a signature of the context, `own` and the fields of Options."""
    context = inspect.Parameter("ctx", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    shared = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(Options).parameters.values()]

    def run(ctx: typer.Context, **given: Any) -> None:
        command(ctx, Options(**{each.name: given.pop(each.name) for each in fields(Options)}), **given)

    parameters = [context, *own, *shared]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


class FormCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Otherwise `python train.py --workers 4` would lose its flag to us without a word."""
        typed = list(args)
        try:
            rest = super().parse_args(ctx, args)
        except typer.TyperException as error:
            if error.message.startswith("No such option") and "--" not in typed:
                error.message += " (a job's own flags go after --, with its command)"
            raise
        words = list(ctx.params.get("command") or ())
        if words[1:] and typed[-len(words) :] != words and not ctx.resilient_parsing:
            ctx.fail(
                f"It is not clear which flags belong to {words[0]!r}. Put the job's command last, after --."
            )
        return rest


def form_command(form: "Form") -> Any:
    from jobsvc.client.cli import flags

    def submit_form(ctx: typer.Context, options: Options, **given: Any) -> None:
        options.check(ctx)
        documents = flags.documents(form, given)
        client = connect(ctx)
        complete(client, documents[0])
        source = documents if documents[1:] else documents[0]
        _send(client, source, options, lambda n, label, each: unplaced(n, label, flags.as_typed(form, each)))

    one = typer.Typer(add_completion=False, rich_markup_mode=None)
    one.command(form.name, cls=FormCommand, help=f"{form.help}\n\n{COMMAND_HELP}")(
        _with_options(submit_form, *flags.parameters(form))
    )
    return typer.main.get_command(one)


class Forms(TyperGroup):
    """A subcommand for each short form, made when it is asked for."""

    def list_commands(self, ctx: Any) -> list[str]:
        from jobsvc.specs.kinds import all_forms

        return sorted(all_forms())

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        from jobsvc.specs.kinds import all_forms

        forms = all_forms()
        if form := forms.get(cmd_name) or forms.get(
            ARENA_FORMS.get(cmd_name, cmd_name.lower().removesuffix("job"))
        ):
            return form_command(form)
        if not ctx.resilient_parsing:
            known = ", ".join(sorted(forms))
            is_file = Path(cmd_name).suffix or "/" in cmd_name
            ctx.fail(
                f"Put -f before each file: -f {cmd_name}"
                if is_file
                else f"{cmd_name!r} is not one of {known}."
            )
        return None


def _submit_files(ctx: typer.Context, options: Options, names: list[str] | None, code: str | None) -> None:
    if ctx.invoked_subcommand:
        if names or code or options != Options(tenant=options.tenant):
            ctx.fail(f"Give either -f or a form, and put the other flags after {ctx.invoked_subcommand}.")
        return
    if not names:
        ctx.fail("Give a file with -f, or a form such as pytorch with its flags.")
    from jobsvc.client.cli import files

    batch = files.Batch(names)
    if batch.faults:
        show(batch.faults, err=True)
        raise typer.Exit(Status.REFUSED)
    of_cron_jobs = has_cron_jobs(ctx, [job for _, job in batch.jobs])
    options.check(ctx, len(batch.jobs), of_cron_jobs=of_cron_jobs)
    client = connect(ctx)
    text = batch.text() if code is None else batch.text_with({"code": snapshot_id(client, code)})
    _send(client, text, options, batch.point, of_cron_jobs=of_cron_jobs)


_Files = Annotated[
    list[str] | None,
    typer.Option(
        "--filename", "-f", metavar="FILE", help="Manifests or short forms; a folder; or - for stdin."
    ),
]
_Code = Annotated[str | None, typer.Option("--code", metavar="FOLDER", help=CODE_HELP)]
app = typer.Typer(
    cls=Forms, no_args_is_help=True, subcommand_metavar="[FORM [FLAGS] -- COMMAND...]", epilog=EXAMPLES
)
app.callback(
    invoke_without_command=True, help="Submit jobs from files, or one from flags. All are accepted or none."
)(
    _with_options(
        _submit_files,
        inspect.Parameter("names", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_Files),
        inspect.Parameter("code", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_Code),
    )
)
