"""Lengths of time, as forms take them."""

import re

from jobsvc.specs.quantities import SECONDS_IN
from jobsvc.specs.schemas import matching

_PATTERN, _IN_WORDS, _LONGEST = (
    "[0-9]{1,9}|([0-9]{1,9}[dhms])+",
    "seconds, or a duration such as 90m or 2h30m",
    40,
)
DURATION = matching(_PATTERN, _IN_WORDS, _LONGEST) | {"type": ["string", "integer"], "minimum": 0}


def parse_duration(text: str) -> int:
    """In seconds."""
    if len(text) > _LONGEST or not re.fullmatch(_PATTERN, text):
        raise ValueError(f"must be {_IN_WORDS}")
    return seconds_in(text)


def seconds_in(text: str) -> int:
    """For a value that `DURATION` has passed."""
    return sum(int(number) * SECONDS_IN[unit] for number, unit in re.findall("([0-9]+)([dhms]?)", text))
