"""`jobsvc validate` and `jobsvc render`, which need no server."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from jobsvc.client.cli.terminal import printable
from jobsvc.specs.findings import Json
from jobsvc.specs.target import AS_WRITTEN, Backend, GangScheduler, Target


class VerdictFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class ObjectFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


def validate(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE", hidden=True),
    ],
    output: Annotated[
        VerdictFormat, typer.Option("--output", "-o", help="json: one line per job.")
    ] = VerdictFormat.TEXT,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on warnings too.")] = False,
    policy_file: Annotated[
        str | None, typer.Option("--policy", metavar="FILE", help="Judge by this tenant policy too.")
    ] = None,
) -> None:
    """Check files with no server. Exits with 1 if any job is invalid.

    A FILE holds manifests or short forms. It may be a folder, or - for standard input.
    """
    from jobsvc.client.cli.checking import check_file, load_policy
    from jobsvc.client.cli.files import with_folders_opened

    target, policy = Target(gang_scheduler=AS_WRITTEN), None
    if policy_file is not None:
        policy = load_policy(policy_file)
        target = policy.narrow(target)
    passed = True
    for name in with_folders_opened(files):
        for result in check_file(name, target, policy):
            checked = result.checked
            passed = passed and not checked.errors and not (strict and checked.warnings)
            if output is VerdictFormat.JSON:
                typer.echo(json.dumps(result.as_json()))
                continue
            result.print_findings()
            if checked.plan:
                typer.echo(printable(f"{name}: {checked.kind} {checked.plan.name} is valid"))
    raise typer.Exit(0 if passed else 1)


def render(
    file: Annotated[str, typer.Argument(metavar="FILE", hidden=True)],
    backend: Annotated[
        Backend, typer.Option(help="Plain pods, or the kind's own object.")
    ] = Backend.OPERATOR,
    gang_scheduler: Annotated[GangScheduler, typer.Option(help="The cluster's.")] = GangScheduler.NONE,
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="The tenant's.")] = "default",
    output: Annotated[ObjectFormat, typer.Option("--output", "-o")] = ObjectFormat.YAML,
) -> None:
    """Print the objects that a job would get, with no server. Findings go to standard error.

    FILE holds manifests or short forms, and may be - for standard input.
    """
    from jobsvc.client.cli.checking import check_file
    from jobsvc.specs.identity import Identity
    from jobsvc.specs.render import render_job
    from jobsvc.specs.yaml_text import dump_yaml

    target = Target(
        namespace=namespace, prefer_pods=backend is Backend.PODS, gang_scheduler=gang_scheduler.value
    )
    results = list(check_file(file, target))
    objects: list[Json] = []
    for result in results:
        result.print_findings(err=True)
        if plan := result.checked.plan:
            objects += render_job(result.checked.manifest, plan, Identity()).objects()
    if any(result.checked.errors for result in results):
        raise typer.Exit(1)
    typer.echo(
        json.dumps(objects, indent=2) if output is ObjectFormat.JSON else dump_yaml(objects),
        nl=output is ObjectFormat.JSON,
    )
