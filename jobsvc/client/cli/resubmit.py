"""`jobsvc resubmit`, which takes the flags of every form."""

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobsvc.client.cli.session import JobFormat, JobOutput, OneJob, Tenant, Timeout, connect
from jobsvc.client.cli.submit import Follow, FormCommand, Key, Options, Wait, complete, send_jobs, unplaced
from jobsvc.client.models import Finding, Job, Json

if TYPE_CHECKING:
    from jobsvc.specs.forms import Form
    from jobsvc.specs.submissions import Submission

CHANGES = "jobsvc.changes"


@cache
def _every_field() -> "Form":
    """With no defaults, as what is not given stays as it was. A switch can also be turned off."""
    from jobsvc.specs.forms import FieldType
    from jobsvc.specs.kinds import all_forms

    first = all_forms()["pytorch"]
    fields = {field.name: field for field in first.fields}
    for form in all_forms().values():
        fields |= {field.name: field for field in form.fields if field.name not in fields}
    optional = (
        replace(field, required=False, default=field.type is FieldType.BOOLEAN or None)
        for field in fields.values()
    )
    return replace(first, fields=tuple(optional))


@cache
def _flags() -> list[Any]:
    from jobsvc.client.cli.submit import form_command

    own = {*Options.__dataclass_fields__}
    fields = {"config_file", *(field.name for field in _every_field().fields)} - own
    return [each for each in form_command(_every_field()).params if each.name in fields]


class Resubmit(FormCommand):
    """Gets the forms' flags only when it runs, so that the other commands start without the pipeline."""

    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), *_flags()]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_set_apart = "--" in args
        rest = super().parse_args(ctx, args)
        if ctx.params.get("command") and not is_set_apart and not ctx.resilient_parsing:
            ctx.fail("Name one job. To change its command, put the new one after --.")
        return rest

    def invoke(self, ctx: Any) -> Any:
        given = {each.name: ctx.params.pop(each.name) for each in _flags()}
        ctx.meta[CHANGES] = {
            name: list(value) or None if isinstance(value, tuple | list) else value
            for name, value in given.items()
        }
        return super().invoke(ctx)


def resubmit(
    ctx: typer.Context,
    job: OneJob,
    unset: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD[.KEY]", help="Leave out a field, or a key such as env.LR."),
    ] = None,
    downstream: Annotated[
        bool, typer.Option("--downstream", help="Also submit again, unchanged, the jobs that come after it.")
    ] = False,
    wait: Wait = False,
    follow: Follow = False,
    timeout: Timeout = None,
    idempotency_key: Key = None,
    output: JobOutput = JobFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Submit a finished job again, as a new one, with any flags of its form changed.

    Flags of KEY=VALUE add to what the job had, and the others replace it. A new command goes after --.
    """
    from jobsvc.client.cli import flags
    from jobsvc.specs.submissions import read_submissions

    options = Options(wait=wait, follow=follow, timeout=timeout, output=output)
    options.check(ctx)
    if downstream and follow:
        ctx.fail("--follow is for one job; use --wait with --downstream.")
    client = connect(ctx)
    earlier = client.get(job)
    submission = read_submissions(earlier.submitted)[0]
    submitted, unset = submission.document, unset or []
    form = replace(_every_field(), name=str(submitted.get("form")))
    changes, *config_maps = flags.documents(form, ctx.meta[CHANGES], _kept_files(submission, unset))
    del changes["form"]
    complete(client, changes)
    _unset(changes, unset, submitted)

    def send() -> list[Job]:
        given: Json = {"config_maps": config_maps, "idempotency_key": idempotency_key}
        if downstream:
            return client.resubmit_downstream(earlier, changes, **given)
        return [client.resubmit(earlier, changes, **given)]

    def point(index: int, label: str, finding: Finding) -> str:
        if index:
            return unplaced(index, label, replace(finding, field=f"a later job's {finding.field}"))
        return unplaced(index, label, flags.as_typed(form, finding))

    send_jobs(client, send, options, point, is_bulk=False)


def _kept_files(submission: "Submission", unset: list[str]) -> dict[str, Json]:
    """The ConfigMaps that came with the job and stay, by the folders at which it mounts them."""
    folders = submission.document.get("config_maps") or {}
    dropped = {name.replace("config-maps", "config_maps", 1) for name in unset}
    return {
        folders[name].rstrip("/"): each
        for each in submission.config_maps
        if (name := each["metadata"]["name"]) in folders
        and not dropped & {"config_maps", f"config_maps.{name}"}
    }


def _unset(changes: Json, names: list[str], submitted: Json) -> None:
    from jobsvc.specs.report import did_you_mean

    refusal = partial(typer.BadParameter, param_hint="--unset")
    if names and "kind" in submitted:
        raise refusal("the job was sent as a manifest; edit the output of `jobsvc get JOB --submitted`.")
    known = [field.name for field in _every_field().fields]
    for name in names:
        field, _, key = name.partition(".")
        if (field := field.replace("-", "_")) not in known:
            raise refusal(f"{field!r} is not a field of a form.")
        had = submitted.get(field)
        keys = [str(each) for each in had] if isinstance(had, dict | list) else []
        if not key:
            given = changes.get(field)
            changes[field] = dict.fromkeys(keys) | given if isinstance(given, dict) else given
        elif key not in keys:
            raise refusal(f"the job's {field} has no {key!r}{did_you_mean(key, keys) or '.'}")
        elif changes.get(field, had) is None:
            continue  # The whole field goes.
        elif isinstance(had, list):
            changes[field] = [each for each in changes.get(field, had) if str(each) != key]
        else:
            changes[field] = {key: None} | changes.get(field, {})
