"""What a sweep asks for: its points, its cap and its metric, and the job that each point makes."""

import csv
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jobsvc.specs import parameters
from jobsvc.specs.findings import ROOT, FieldPath, Finding, InvalidJobError, Json
from jobsvc.specs.identity import DEPENDS_ON_ANNOTATION
from jobsvc.specs.metrics import METRICS
from jobsvc.specs.parameters import PARAMETERS_ANNOTATION, as_text, is_parameter_name
from jobsvc.specs.report import show
from jobsvc.specs.trees import clone

MAX_TRIALS = 10_000
MAX_PARAMETERS = 50
MAX_VALUE_LENGTH = 4096
# A short grid can stand for very much.
MAX_POINTS_BYTES = 16 * 1024 * 1024
# The parameter of a sweep over indexes, and the variables that every trial gets.
INDEX, SWEEP_VARIABLE, TRIAL_VARIABLE = "INDEX", "JOBSVC_SWEEP", "JOBSVC_TRIAL"

_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([0-9]{1,9}))?)?")


@dataclass(frozen=True)
class Points:
    names: list[str]
    # Each trial's parameters, by its number.
    by_number: dict[int, Json]


def refusal(path: FieldPath, code: str, message: str) -> InvalidJobError:
    return InvalidJobError([Finding(path, code, message)])


def read_points(request: Json) -> Points:
    """From `parameters`, `points` or `indexes`. Raises InvalidJobError."""
    readers = {"parameters": _grid, "points": _listed, "indexes": _indexes}
    given = [key for key in readers if request.get(key) is not None]
    if not given:
        raise refusal(ROOT / "parameters", "required", "is required, unless points or indexes is given")
    if given[1:]:
        raise refusal(ROOT / given[1], "conflict", f"cannot be given together with {given[0]}; keep one")
    return readers[given[0]](request[given[0]], ROOT / given[0])


def parse_grid(lines: Sequence[str]) -> dict[str, list[str]]:
    """From lines such as `LR=0.1,0.01`. A value with a comma goes in double quotes. Raises ValueError."""
    grid = {}
    for line in lines:
        name, _, text = (part.strip() for part in line.partition("="))
        try:
            values = [each.strip() for each in next(csv.reader([text], skipinitialspace=True, strict=True))]
        except csv.Error:
            values = []
        if not values or not all(values):
            raise ValueError(f"{show(line)} is not NAME=VALUE,VALUE, as in LR=0.1,0.01.")
        if name in grid:
            raise ValueError(f"{name} is given twice; put all its values together, with commas between them.")
        grid[name] = values
    return grid


def describe_point(names: Sequence[str], point: Json) -> str:
    return ", ".join(f"{name}={shorten(as_text(point[name]))}" for name in names)


def shorten(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def check_names(names: Sequence[str], path: FieldPath) -> None:
    if not 1 <= len(names) <= MAX_PARAMETERS:
        raise refusal(path, "invalid_value", f"must have 1 to {MAX_PARAMETERS} parameters, not {len(names)}")
    for name, count in Counter(names).items():
        if not is_parameter_name(name):
            message = f"{show(name)} becomes a variable, so its name must be {parameters.NAME_RULE}"
            raise refusal(path, "invalid_name", message)
        if name in (SWEEP_VARIABLE, TRIAL_VARIABLE):
            raise refusal(path, "reserved", f"{name} is set by the service; use another name")
        if count > 1:
            raise refusal(path, "duplicate", f"names {name} twice; keep one")


def check_size(trials: int, path: FieldPath) -> None:
    if not 1 <= trials <= MAX_TRIALS:
        code = "too_many_trials" if trials else "invalid_value"
        raise refusal(path, code, f"must make 1 to {MAX_TRIALS:,} trials, not {trials:,}")


def check_value(value: Any, path: FieldPath) -> None:
    if not isinstance(value, str | int | float):
        raise refusal(path, "invalid_type", f"must be text, a number, true or false, not {show(value)}")
    if isinstance(value, str) and len(value) > MAX_VALUE_LENGTH:
        raise refusal(path, "too_large", f"must have at most {MAX_VALUE_LENGTH} characters")


def _grid(grid: Any, path: FieldPath) -> Points:
    if not isinstance(grid, dict):
        raise refusal(path, "invalid_type", 'must give each name its values, as in {"LR": [0.1, 0.01]}')
    check_names(list(grid), path)
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise refusal(path / name, "invalid_type", f"must be a list of values, not {show(values)}")
    check_size(trials := math.prod(map(len, grid.values())), path)
    for name, values in grid.items():
        for index, value in enumerate(values):
            check_value(value, path / name / index)
    size = sum(len(json.dumps(values)) / len(values) + len(name) for name, values in grid.items()) * trials
    if size > MAX_POINTS_BYTES:
        message = f"must come to at most {MAX_POINTS_BYTES >> 20} MiB over all trials; use shorter values"
        raise refusal(path, "too_large", message)
    points = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
    return Points(list(grid), dict(enumerate(points)))


def _listed(points: Any, path: FieldPath) -> Points:
    if not isinstance(points, list) or not all(isinstance(point, dict) for point in points):
        raise refusal(path, "invalid_type", 'must be a list of objects, as in [{"LR": 0.1}, {"LR": 0.01}]')
    check_size(len(points), path)
    check_names(names := list(points[0]), path / 0)
    for index, point in enumerate(points):
        if point.keys() != points[0].keys():
            message = f"must have the same names as the first point: {', '.join(names)}"
            raise refusal(path / index, "invalid_value", message)
        for name, value in point.items():
            check_value(value, path / index / name)
    return Points(names, dict(enumerate(points)))


def _indexes(text: Any, path: FieldPath) -> Points:
    """As Slurm writes an array."""
    ranges = []
    for part in text.split(",") if isinstance(text, str) else [""]:
        found = _RANGE.fullmatch(part.strip())
        if not found or int(found[2] or found[1]) < int(found[1]) or int(found[3] or 1) == 0:
            message = f'must be text with ranges, such as "0-99" or "1,5,10-20:2", not {show(text)}'
            raise refusal(path, "invalid_value", message)
        ranges.append(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))
    check_size(sum(map(len, ranges)), path)
    return Points([INDEX], {index: {INDEX: index} for index in sorted(itertools.chain(*ranges))})


def name_in(job: Json) -> str:
    own = job if _is_form(job) else job.get("metadata")
    name = own.get("name") or own.get("generateName") if isinstance(own, dict) else ""
    return name.rstrip("-") if isinstance(name, str) else ""


def with_metric(job: Json, metric: str) -> Json:
    """A copy that reads this metric too. What is malformed is left for the job's check to name."""
    job = clone(job)
    if _is_form(job) and isinstance(job.get("metrics"), list) and job["metrics"]:
        job["metrics"] += [metric] * (metric not in job["metrics"])
    elif isinstance(named := (annotations := _annotations(job)).get(METRICS.key, ""), str):
        annotations[METRICS.key] = f"{named},{metric}".lstrip(",")
    return job


def with_dependencies(job: Json, words: Sequence[str]) -> Json:
    job = clone(job)
    job.pop("depends_on", None)
    _annotations(job)[DEPENDS_ON_ANNOTATION] = ",".join(words)
    return job


def trial_job(job: Json, sweep_name: str, number: int, point: Json) -> Json:
    job = clone(job)
    variables = {name: as_text(value) for name, value in point.items()}
    variables |= {SWEEP_VARIABLE: sweep_name, TRIAL_VARIABLE: str(number)}
    _annotations(job)[PARAMETERS_ANNOTATION] = json.dumps(variables, ensure_ascii=False, sort_keys=True)
    _own(job)["name"] = f"{sweep_name}-{number}"
    return job


def _is_form(job: Json) -> bool:
    return "form" in job and "kind" not in job


def _own(job: Json) -> Json:
    return job if _is_form(job) else _mapping(job, "metadata")


def _annotations(job: Json) -> Json:
    return _mapping(_own(job), "annotations")


def _mapping(parent: Json, key: str) -> Json:
    if parent.get(key) in (None, ""):
        parent[key] = {}
    return parent[key] if isinstance(parent[key], dict) else {}
