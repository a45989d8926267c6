"""How a job asks to be stopped when it has gone silent."""

from jobsvc.specs.forms import FieldType, FormField
from jobsvc.specs.forms.annotations import JobAnnotation
from jobsvc.specs.forms.durations import DURATION, parse_duration
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.quantities import SECONDS_IN

LONGEST_DAYS = 365


def _parse(text: str) -> int:
    seconds = parse_duration(text)
    if not 1 <= seconds <= LONGEST_DAYS * SECONDS_IN["d"]:
        raise ValueError(f"must be from 1 second to {LONGEST_DAYS} days")
    return seconds


STALL_TIMEOUT = JobAnnotation(
    PREFIX + "stall-seconds",
    FormField(
        "stall_timeout",
        FieldType.TEXT,
        "Retry or fail the job when no pod has written for this long, such as 20m.",
        schema=DURATION,
    ),
    _parse,
)
