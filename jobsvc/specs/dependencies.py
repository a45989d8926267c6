"""What a job waits for, as it is written: `prepare`, `train:failed`, `sweep/search:ended`, or an id."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from graphlib import CycleError, TopologicalSorter
from uuid import UUID

from jobsvc.specs.findings import ROOT, FieldPath, Finding, Json
from jobsvc.specs.identity import DEPENDS_ON_ANNOTATION
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.report import Report, show
from jobsvc.specs.trees import clone

MAX_DEPENDENCIES = 100
JOB, SWEEP = "job", "sweep"
_NAME = re.compile(r"[a-z0-9][-a-z0-9.]{0,62}")
_CYCLE_NAMES_SHOWN = 20


class Condition(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    ENDED = "ended"


@dataclass(frozen=True)
class Dependency:
    # An id, a name, or the `generateName` that a name was made from.
    target: str
    condition: Condition = Condition.SUCCEEDED
    type: str = JOB

    def __str__(self) -> str:
        prefix = "" if self.type == JOB else f"{self.type}/"
        return prefix + self.target + ("" if self.condition is Condition.SUCCEEDED else f":{self.condition}")

    @property
    def id(self) -> UUID | None:
        with suppress(ValueError):
            return UUID(self.target)
        return None


def parse_dependency(word: str) -> Dependency:
    """Raises ValueError with what the word must be."""
    subject, has_condition, condition = word.partition(":")
    type_, _, target = subject.rpartition("/")
    if has_condition and condition not in list(Condition):
        raise ValueError(f"{show(word)} must end in :succeeded, :failed or :ended, or have no colon")
    dependency = Dependency(target, Condition(condition or Condition.SUCCEEDED), type_ or JOB)
    if dependency.type not in (JOB, SWEEP) or not (dependency.id or _NAME.fullmatch(target)):
        raise ValueError(f"{show(word)} must be a job's name or id, or a sweep's after sweep/")
    return dependency


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def read_dependencies(metadata: Json, report: Report) -> list[Dependency]:
    path = ANNOTATIONS / DEPENDS_ON_ANNOTATION
    words = _words(metadata.get("annotations", {}).get(DEPENDS_ON_ANNOTATION, ""))
    if len(words) > MAX_DEPENDENCIES:
        report.error(path, "too_large", f"must list at most {MAX_DEPENDENCIES} jobs")
        return []
    found = []
    for word in words:
        try:
            found.append(parse_dependency(word))
        except ValueError as error:
            report.error(path, "invalid_value", str(error))
    return list(dict.fromkeys(found))


def is_form(document: Json) -> bool:
    return "form" in document and "kind" not in document


def dependencies_path(document: Json) -> FieldPath:
    if not is_form(document):
        return ANNOTATIONS / DEPENDS_ON_ANNOTATION
    return ROOT / "depends_on" if document.get("depends_on") else ROOT / "annotations" / DEPENDS_ON_ANNOTATION


def written_name(document: Json) -> str:
    """What the other jobs of its file call it: its name, or else its `generateName`."""
    holder = document if is_form(document) else document.get("metadata")
    name = (holder.get("name") or holder.get("generateName")) if isinstance(holder, dict) else ""
    return name if isinstance(name, str) else ""


def written_dependencies(document: Json) -> list[Dependency]:
    """Of a job that has not been checked. What is malformed is left out."""
    found: list[Dependency] = []
    renamed(document, "", found.append)
    return found


def renamed(document: Json, name: str, new_target: Callable[[Dependency], str | None]) -> Json:
    """A copy of a job under this name, which waits for the new target of each dependency that has one.

    What is malformed is left as it is, for the checks to refuse.
    """

    def reworded(text: object) -> object:
        with suppress(ValueError):
            if isinstance(text, str):
                found = map(parse_dependency, _words(text))
                return ",".join(str(replace(each, target=new_target(each) or each.target)) for each in found)
        return text

    document = clone(document)
    if not isinstance(document.get("metadata") or {}, dict):
        return document
    if not is_form(document) and not document.get("metadata"):
        document["metadata"] = {}
    own = document if is_form(document) else document["metadata"]
    own.pop("generateName", None)
    own["name"] = name
    if isinstance(own.get("depends_on"), list):
        own["depends_on"] = list(map(reworded, own["depends_on"]))
    if isinstance(annotations := own.get("annotations"), dict) and DEPENDS_ON_ANNOTATION in annotations:
        annotations[DEPENDS_ON_ANNOTATION] = reworded(annotations[DEPENDS_ON_ANNOTATION])
    return document


class Neighbours:
    """The jobs of one request, by their positions in it. A name means one of them before a stored job."""

    def __init__(self, documents: Sequence[Json]) -> None:
        self.documents = documents
        self.names = list(map(written_name, documents))
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(name, []).append(position)

    def named_by(self, position: int, dependency: Dependency) -> list[int]:
        """At most two, as more than one is a fault. A job's own name means an earlier job of that name."""
        found = self._positions.get(dependency.target, []) if dependency.type == JOB else []
        return [each for each in found[:3] if each != position][:2]

    def faults(self, dependencies: Sequence[Iterable[Dependency]]) -> list[tuple[int, Finding]]:
        """Given those of each job: the names that fit several jobs, and one cycle."""
        faults, graph = [], TopologicalSorter[int]()
        for position, own in enumerate(dependencies):
            for dependency in own:
                if len(found := self.named_by(position, dependency)) > 1:
                    message = f"{dependency.target} fits several of these jobs; give each a name of its own"
                    faults.append((position, self.fault(position, "ambiguous_dependency", message)))
                else:
                    graph.add(position, *found)
        try:
            graph.prepare()
        except CycleError as error:
            loop = error.args[1][:0:-1]
            start = loop.index(min(loop))
            faults.append((loop[start], self.cycle([*loop[start:], *loop[:start]])))
        return faults

    def cycle(self, loop: Sequence[int]) -> Finding:
        """Each of these depends on the next, and the last on the first."""
        names = [self.names[each] for each in loop[:_CYCLE_NAMES_SHOWN]]
        names += [f"({len(loop) - len(names)} more)"] * (len(loop) > len(names))
        path = " -> ".join([*names, names[0]])
        message = f"makes a cycle, in which each job waits for the next: {path}; remove one of these"
        return self.fault(loop[0], "dependency_cycle", message)

    def fault(self, position: int, code: str, message: str) -> Finding:
        return Finding(dependencies_path(self.documents[position]), code, message)
