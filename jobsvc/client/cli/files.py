"""Reading jobs from files, and pointing at their faults as a compiler does."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jobsvc.client.cli.terminal import printable
from jobsvc.client.cli.views import finding_line
from jobsvc.client.models import Finding, Json
from jobsvc.specs.changes import with_changes
from jobsvc.specs.config_maps import CONFIG_MAPS
from jobsvc.specs.findings import ROOT
from jobsvc.specs.objects import OBJECTS
from jobsvc.specs.reading import MAX_BYTES, UnreadableError, decode, read_documents
from jobsvc.specs.submissions import Submission, read_submissions

SUFFIXES = (".yaml", ".yml", ".json")


def compiler_line(source: str, position: tuple[int, int] | None, label: str, finding: Finding) -> str:
    """`file:line:column: error: field: message [code]`, which editors and CI systems turn into links."""
    place = ":".join(map(str, (source, *(position or ()))))
    return f"{printable(place)}: {finding_line(label, finding)}"


def with_folders_opened(names: Sequence[str]) -> Iterator[str]:
    """A folder stands for its YAML and JSON files, as with kubectl."""
    for name in names:
        files = sorted(Path(name).glob("*")) if name not in ("", "-") and Path(name).is_dir() else []
        yield from [str(file) for file in files if file.suffix in SUFFIXES] or [name]


def read_file(name: str) -> str:
    """`-` is standard input. Raises UnreadableError."""
    try:
        if name == "-":
            return decode(sys.stdin.buffer.read(MAX_BYTES + 1))
        with Path(name).open("rb") as file:
            return decode(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise UnreadableError("unreadable", f"cannot be read: {error.strerror}") from None


class Batch:
    """The jobs of some files, to be sent as one request."""

    def __init__(self, names: Sequence[str]) -> None:
        self.jobs: list[tuple[str, Submission]] = []
        self.faults: list[str] = []
        self._texts: list[str] = []
        for name in with_folders_opened(names):
            try:
                self._texts.append(read_file(name))
                self.jobs += [(name, job) for job in read_submissions(self._texts[-1])]
            except UnreadableError as error:
                found = (Finding.from_json(each.as_json()) for each in error.errors)
                self.faults += [compiler_line(name, error.position, "error", each) for each in found]

    def text(self) -> str:
        """One file goes as it was written. Of several, an object that they all have is sent once."""
        if len(self._texts) == 1:
            return self._texts[0]
        shared = {json.dumps(each, sort_keys=True): each for _, job in self.jobs for each in job.others}
        return json.dumps([*(job.document for _, job in self.jobs), *shared.values()])

    def text_with(self, changes: Json) -> str:
        """With these fields of a short form set in each job."""
        jobs = {json.dumps(job.document) for _, job in self.jobs}
        documents = (each.value for each in read_documents(self.text()))
        return json.dumps(
            [with_changes(each, changes) if json.dumps(each) in jobs else each for each in documents]
        )

    def point(self, index: int, label: str, finding: Finding) -> str:
        name, job = self.jobs[index]
        return compiler_line(name, _locate(job, finding.field), label, finding)


def _locate(submission: Submission, field: str) -> tuple[int, int] | None:
    """The place of a field that the server names. A key may hold dots, so the document decides its parts."""
    path, rest = ROOT, f".{field}"
    value: Any = {
        str(CONFIG_MAPS): list(submission.config_maps),
        str(OBJECTS): list(submission.objects),
        **submission.document,
    }
    if "form" in value:
        rest = rest.removeprefix(".metadata")
    while isinstance(value, dict | list):
        parts: Sequence[str | int] = list(value) if isinstance(value, dict) else range(len(value))
        steps = {f".{part}" if isinstance(value, dict) else f"[{part}]": part for part in parts}
        fitting = [step for step in steps if rest == step or rest.startswith((f"{step}.", f"{step}["))]
        if not fitting:
            break
        step = max(fitting, key=len)
        part: Any = steps[step]
        path, rest, value = path / part, rest.removeprefix(step), value[part]
    return submission.locate(path)
