"""Collects what the pipeline finds, in the user's own terms and without the echoes of one fault."""

import json
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any

from jobsvc.specs.findings import ROOT, FieldPath, Finding, Json

MAX_FINDINGS = 200

_Parts = tuple[str | int, ...]
_AS_TYPED = json.JSONEncoder(ensure_ascii=False)


class TooManyErrorsError(Exception):
    """Ends the checks of a job that has more errors than anyone would read."""


class Report:
    """A message completes a sentence that begins with the field: "must be at least 1"."""

    def __init__(self) -> None:
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []
        self.changes: list[Finding] = []
        # For each traced path: when it was traced, its origin, and whether as a whole.
        self._origins: dict[_Parts, list[tuple[int, _Parts, bool]]] = {}
        self._traced = 0
        self._broken: set[_Parts] = set()
        self._holds_broken: set[_Parts] = set()
        self._said: set[tuple[FieldPath, str]] = set()

    def error(self, path: FieldPath, code: str, message: str) -> None:
        """Left out if the field is broken, or already has an error with this code."""
        self._add(self.errors, path, code, message)
        if len(self.errors) >= MAX_FINDINGS:
            self.errors.append(Finding(ROOT, "too_many_errors", f"checking stopped at {MAX_FINDINGS} errors"))
            raise TooManyErrorsError

    def warn(self, path: FieldPath, code: str, message: str) -> None:
        if len(self.warnings) < MAX_FINDINGS:
            self._add(self.warnings, path, code, message)

    def change(self, path: FieldPath, code: str, message: str) -> None:
        """Unlike the others, this names a field of the resulting manifest."""
        self.changes.append(Finding(path, code, message))

    def default(self, parent: Json, path: FieldPath, value: Any) -> None:
        """Sets the field that `path` ends in, unless it is set."""
        if (key := str(path.parts[-1])) not in parent:
            parent[key] = value
            self.change(path, "defaulted", f"set to {show(value)}")

    def trace(self, path: FieldPath, origin: FieldPath, *, whole: bool = False) -> None:
        """Says that the user wrote `path` as `origin`, where its errors and warnings then go.

        With `whole`, the two differ in structure, so all findings inside `path` go to `origin` itself.
        """
        self._origins.setdefault(path.parts, []).append((self._traced, origin.parts, whole))
        self._traced += 1

    def mark_broken(self, path: FieldPath) -> None:
        """The field's value is not the user's: it was refused, then dropped or replaced by an empty one."""
        parts = self._as_written(path)
        self._broken.add(parts)
        self._holds_broken.update(parts[:length] for length in range(len(parts)))

    def intact(self, *paths: FieldPath) -> bool:
        """Whether these fields are as the user meant them. Ask before an error that rests on other fields."""
        return not self._broken or not any(
            parts in self._holds_broken or self._is_broken(parts) for parts in map(self._as_written, paths)
        )

    def within(self, path: FieldPath) -> "Report":
        """For rules that take a part of the manifest for the whole."""
        return _Part(self, path)

    def _add(self, findings: list[Finding], path: FieldPath, code: str, message: str) -> None:
        path = FieldPath(self._as_written(path))
        if not self._is_broken(path.parts) and (path, code) not in self._said:
            self._said.add((path, code))
            findings.append(Finding(path, code, message))

    def _is_broken(self, parts: _Parts) -> bool:
        return any(parts[:length] in self._broken for length in range(len(parts) + 1))

    def _as_written(self, path: FieldPath) -> _Parts:
        """Undoes the conversions that touched this path, the latest first."""
        parts, before = path.parts, self._traced
        while steps := [
            (when, origin if whole else origin + parts[length:])
            for length in range(len(parts) + 1)
            for when, origin, whole in self._origins.get(parts[:length], ())
            if when < before
        ]:
            before, parts = max(steps)
        return parts


class _Part(Report):
    def __init__(self, whole: Report, path: FieldPath) -> None:
        self._whole, self._path = whole, path

    def _full(self, path: FieldPath) -> FieldPath:
        return FieldPath(self._path.parts + path.parts)

    def error(self, path: FieldPath, code: str, message: str) -> None:
        self._whole.error(self._full(path), code, message)

    def warn(self, path: FieldPath, code: str, message: str) -> None:
        self._whole.warn(self._full(path), code, message)

    def change(self, path: FieldPath, code: str, message: str) -> None:
        self._whole.change(self._full(path), code, message)

    def trace(self, path: FieldPath, origin: FieldPath, *, whole: bool = False) -> None:
        self._whole.trace(self._full(path), self._full(origin), whole=whole)

    def mark_broken(self, path: FieldPath) -> None:
        self._whole.mark_broken(self._full(path))

    def intact(self, *paths: FieldPath) -> bool:
        return self._whole.intact(*map(self._full, paths))


def show(value: Any) -> str:
    """A value as a message quotes it."""
    text = _AS_TYPED.encode(value)
    return text if len(text) <= 80 else text[:77] + "..."


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in islice(known, 500)}
    matches = get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.75)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message, or nothing."""
    match = closest(word, known)
    return f"; did you mean {match}?" if match else ""
