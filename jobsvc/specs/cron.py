"""When a schedule is due: a cron expression, read on the clock of a time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from jobsvc.specs.report import did_you_mean, show

MAX_CRON_LENGTH = 200
MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_EXAMPLE = "minute, hour, day of the month, month and day of the week, as in '30 2 * * 1-5'"


def check_cron(cron: str) -> None:
    """Raises ValueError with what the expression must be."""
    if cron.lstrip().startswith(("TZ=", "CRON_TZ=")):
        raise ValueError("must not name a time zone; give that in its own field")
    if len(cron) > MAX_CRON_LENGTH or not cron.isascii():
        raise ValueError(f"must be at most {MAX_CRON_LENGTH} ASCII characters: {_EXAMPLE}")
    try:
        is_ever_due = next(due_times(cron, "UTC", datetime.now(UTC)), None)
    except CronSimError as error:
        macros = f", or be one of {', '.join(MACROS)}" * cron.lstrip().startswith("@")
        problem = str(error).lower()
        raise ValueError(f"must give the {_EXAMPLE}{macros}, not {show(cron)} ({problem})") from None
    if not is_ever_due:
        raise ValueError(f"must name a day that exists, which {show(cron)} does not")


def check_time_zone(name: str) -> None:
    """Raises ValueError with what the name must be."""
    if name not in _time_zones():
        hint = did_you_mean(name, (each for each in _time_zones() if each[:2].lower() == name[:2].lower()))
        raise ValueError(f"must be a time zone such as Europe/Berlin or UTC, not {show(name)}{hint}")


@cache
def _time_zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime"})


def due_times(cron: str, time_zone: str, after: datetime) -> Iterator[datetime]:
    """In UTC. A fixed time that a change of clocks skips is due after it, and one that it repeats, once."""
    for local in CronSim(_as_kubernetes_reads_it(cron), after.astimezone(ZoneInfo(time_zone))):
        # From within a repeated hour, the library starts with that hour's first passing.
        if (due := local.astimezone(UTC)) > after:
            yield (after := due)


def _as_kubernetes_reads_it(cron: str) -> str:
    fields = MACROS.get(cron.strip().lower(), cron).replace("?", "*").split()
    if len(fields) != 5:  # The library would take a sixth for seconds.
        raise CronSimError("it needs five fields")
    # With both days restricted, either is enough. For the library, `*/2` does not count as a restriction.
    for index, every_day in ((2, "1-31"), (4, "0-6")):
        if fields[index].startswith("*/") and fields[index] != "*/1":
            fields[index] = every_day + fields[index][1:]
    return " ".join(fields)


def in_words(cron: str) -> str:
    return CronSim(_as_kubernetes_reads_it(cron), datetime.now(UTC)).explain()
