"""Running the pipeline over a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import typer

from jobsvc.client import models
from jobsvc.client.cli.files import compiler_line, read_file
from jobsvc.specs.dependencies import Neighbours, written_dependencies
from jobsvc.specs.findings import FieldPath, Finding, InvalidJobError, Json
from jobsvc.specs.pipeline import Checked, check_job
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.reading import read_policy
from jobsvc.specs.reading import UnreadableError
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import Target

Locate = Callable[[FieldPath], tuple[int, int] | None]


@dataclass
class Result:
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
                shown = models.Finding.from_json(finding.as_json())
                typer.echo(compiler_line(self.source, self.locate(finding.path), severity, shown), err=err)


def load_policy(name: str) -> Policy:
    try:
        return read_policy(read_file(name))
    except InvalidJobError as error:
        Result(name, Checked(list(error.errors), [], []), lambda path: None).print_findings(err=True)
        raise typer.Exit(2) from None


def check_file(name: str, target: Target, policy: Policy | None = None) -> Iterator[Result]:
    try:
        submissions = read_submissions(read_file(name))
    except UnreadableError as error:
        position = error.position
        yield Result(name, Checked(list(error.errors), [], []), lambda path: position)
        return
    # A plan can be far larger than its job, so the jobs are checked one at a time.
    documents = [each.document for each in submissions]
    faults = Neighbours(documents).faults(list(map(written_dependencies, documents)))
    for index, submission in enumerate(submissions):
        checked = check_job(submission, target, policy=policy)
        if own := [fault for at, fault in faults if at == index]:
            checked.errors, checked.plan = [*checked.errors, *own], None
        yield Result(name, checked, submission.locate)
