"""The metrics that a job names, and finding their values in the lines that it prints."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from jobsvc.specs.forms import FieldType, FormField
from jobsvc.specs.forms.annotations import JobAnnotation
from jobsvc.specs.identity import PREFIX

MAX_METRICS = 20
NAME_RULE = "up to 100 letters, digits and the signs _ . / @ -"
# Beside a value, these say where on its curve it lies. The first is preferred.
STEP_NAMES = ("global_step", "step")

_NAME = re.compile(r"\w[\w./@-]{0,99}")
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# What follows rules out the start of something else: 1.2.3, 0,25, 12:30, 0x1f, inference.
_NUMBER = (
    r"(?>[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?ai:nan|inf(?:inity)?)))(?!\w|[.,:][0-9])"
)
# As PyTorch and NumPy print a scalar.
_WRAPPER = r"(?:(?:tensor|array|Array|np\.float[0-9]{2})\(\[?)?"


def is_metric_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def parse_names(text: str) -> list[str]:
    names = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
    if len(names) > MAX_METRICS:
        raise ValueError(f"must be at most {MAX_METRICS} names")
    if not all(map(is_metric_name, names)):
        raise ValueError(f"must be names with commas between them, each of {NAME_RULE}")
    return names


METRICS = JobAnnotation(
    PREFIX + "metrics",
    FormField(
        "metrics", FieldType.TEXT_LIST, "Names to read from the lead pod's log, where it prints loss=0.25."
    ),
    parse_names,
)


def as_json(value: float) -> float | str:
    """JSON has no numbers for NaN and infinity. Python and JavaScript both read these words."""
    return value if math.isfinite(value) else json.dumps(value)


class LineReader:
    def __init__(self, names: Sequence[str]) -> None:
        self._wanted = {*names, *STEP_NAMES}
        any_name = "|".join(map(re.escape, self._wanted))
        self._pair = re.compile(
            rf"""(?<![\w./@-])({any_name})["']?[ \t]*+[=:][ \t]*+["']?{_WRAPPER}({_NUMBER})"""
        )
        self._hints = {name.rpartition(".")[2] for name in names}

    def values_in(self, line: str) -> dict[str, float]:
        """By name, with any step. Of two values of one name, the later counts."""
        if not any(hint in line for hint in self._hints):
            return {}
        if line.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                return dict(self._in_object(json.loads(line, parse_int=float), ""))
        return {name: float(number) for name, number in self._pair.findall(_COLOUR.sub("", line))}

    def _in_object(self, values: dict[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
        for key, value in values.items():
            name = prefix + key
            if isinstance(value, dict):
                yield from self._in_object(value, f"{name}.")
            elif name in self._wanted and (isinstance(value, float) or re.fullmatch(_NUMBER, str(value))):
                yield name, float(value)
            elif isinstance(value, str):  # A structured logger's message.
                yield from ((name, float(number)) for name, number in self._pair.findall(value))


def step_among(values: dict[str, float]) -> int | None:
    steps = (values[name] for name in STEP_NAMES if name in values)
    return next((int(step) for step in steps if step.is_integer() and 0 <= step < 2**53), None)
