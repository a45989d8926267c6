"""`jobsvc validate` and `jobsvc render`, which need no server."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from jobsvc.specs.findings import FieldPath, Finding, Json
from jobsvc.specs.identity import Identity
from jobsvc.specs.pipeline import Checked, check_job
from jobsvc.specs.reading import MAX_BYTES, UnreadableError, decode
from jobsvc.specs.render import render_job
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import AS_WRITTEN, Backend, GangScheduler, Target
from jobsvc.specs.yaml_text import dump_yaml

Locate = Callable[[FieldPath], tuple[int, int] | None]


class VerdictFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class ObjectFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


@dataclass
class _Result:
    """One job of a file, or the file itself if it cannot be read."""

    source: str
    checked: Checked
    locate: Locate

    def as_json(self) -> Json:
        checked = self.checked
        return {
            "source": self.source,
            "valid": not checked.errors,
            "errors": [self._located(error) for error in checked.errors],
            "warnings": [self._located(warning) for warning in checked.warnings],
            "changes": [change.as_json() for change in checked.changes],
            "manifest": None if checked.errors else checked.manifest,
        }

    def _located(self, finding: Finding) -> Json:
        return finding.as_json() | dict(
            zip(("line", "column"), self.locate(finding.path) or (), strict=False)
        )

    def print_findings(self, *, err: bool = False) -> None:
        for severity, findings in (("error", self.checked.errors), ("warning", self.checked.warnings)):
            for finding in findings:
                typer.echo(compiler_line(self.source, self.locate(finding.path), severity, finding), err=err)


def compiler_line(source: str, position: tuple[int, int] | None, severity: str, finding: Finding) -> str:
    """`file:line:column: error: field: message [code]`, which editors and CI systems turn into links."""
    place = ":".join(map(str, (source, *(position or ()))))
    label = typer.style(severity, fg="red" if severity == "error" else "yellow", bold=True)
    text = ": ".join(filter(None, (str(finding.path), finding.message)))
    # A key in the file may hold a newline or a terminal's escape codes.
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return f"{place}: {label}: {text} [{finding.code}]"


def read_file(name: str) -> str:
    """`-` is standard input. Raises UnreadableError."""
    try:
        if name == "-":
            return decode(sys.stdin.buffer.read(MAX_BYTES + 1))
        with Path(name).open("rb") as file:
            return decode(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise UnreadableError("unreadable", f"cannot be read: {error.strerror}") from None


def _check_file(name: str, target: Target) -> Iterator[_Result]:
    try:
        submissions = read_submissions(read_file(name))
    except UnreadableError as error:
        position = error.position
        yield _Result(name, Checked(list(error.errors), [], []), lambda path: position)
        return
    for submission in submissions:
        yield _Result(name, check_job(submission, target), submission.locate)


def validate(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Manifests or short forms; - is stdin.")
    ],
    output: Annotated[
        VerdictFormat, typer.Option("--output", "-o", help="json: one line per job.")
    ] = VerdictFormat.TEXT,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on warnings too.")] = False,
) -> None:
    """Check jobs as their own operators would run them, with no server. Exits with 1 if any is invalid."""
    passed = True
    for name in files:
        for result in _check_file(name, Target(gang_scheduler=AS_WRITTEN)):
            checked = result.checked
            passed = passed and not checked.errors and not (strict and checked.warnings)
            if output is VerdictFormat.JSON:
                typer.echo(json.dumps(result.as_json()))
                continue
            result.print_findings()
            if checked.plan:
                typer.echo(f"{name}: {checked.kind} {checked.plan.name} is valid")
    raise typer.Exit(0 if passed else 1)


def render(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Manifests or short forms; - is stdin.")],
    backend: Annotated[
        Backend, typer.Option(help="Plain pods, or the kind's own object.")
    ] = Backend.OPERATOR,
    gang_scheduler: Annotated[GangScheduler, typer.Option(help="The cluster's.")] = GangScheduler.NONE,
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="The tenant's.")] = "default",
    output: Annotated[ObjectFormat, typer.Option("--output", "-o")] = ObjectFormat.YAML,
) -> None:
    """Print the objects that the service would create, with no server. Findings go to standard error."""
    target = Target(
        namespace=namespace, prefer_pods=backend is Backend.PODS, gang_scheduler=gang_scheduler.value
    )
    results = list(_check_file(file, target))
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
