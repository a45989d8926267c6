"""Whether an attempt's pods have stopped writing, and which did so first.

Only a copy of a log that found nothing new shows silence. Time in which no copy was made shows nothing.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from jobsvc.specs.status.log_text import LogLine, tagged

# A log that has written in fewer seconds than this has no habit to depart from.
HABIT_SECONDS = 5
# How many times its longest pause a silence must last.
UNUSUAL = 3
# Ranks that stop at the same step have last lines closer together than this.
CLEAR_LEAD = timedelta(seconds=0.25)

Writer = TypeVar("Writer")


@dataclass(frozen=True)
class Writing:
    """What is known of the log of one run of a container. See `Log` for the fields."""

    pod_name: str
    is_running: bool
    created_at: datetime
    copied_at: datetime | None = None
    wrote_at: datetime | None = None
    heard_at: datetime | None = None
    seconds_written: int = 0
    longest_pause: timedelta | None = None


@dataclass(frozen=True)
class Silence:
    # By our own clock, and never before the last line.
    since: datetime
    length: timedelta
    # The longest that the job has paused before. None if it has no habit of writing.
    usual: timedelta | None

    def is_unusual(self, least: timedelta) -> bool:
        return self.usual is not None and self.length >= max(least, UNUSUAL * self.usual)

    def exceeds(self, seconds: int | None) -> bool:
        return seconds is not None and self.length.total_seconds() >= seconds


def silence_of(logs: Sequence[Writing]) -> Silence | None:
    """None while nothing runs. A container that starts counts as a sign of life."""
    running = [log for log in logs if log.is_running]
    if not running:
        return None
    since = max(log.heard_at or log.created_at for log in logs)
    until = min(log.copied_at or since for log in running)
    return Silence(since, max(until - since, timedelta()), _longest_pause(logs))


def _longest_pause(logs: Sequence[Writing]) -> timedelta | None:
    """At most this, as the job paused only while each of its running logs did."""
    heard = [log.heard_at for log in logs if log.heard_at]
    latest = max(heard, default=None)
    pauses = (
        max(log.longest_pause or timedelta(), latest - log.heard_at)
        for log in logs
        if latest and log.heard_at and log.is_running and log.seconds_written >= HABIT_SECONDS
    )
    return min(pauses, default=None)


def first_quiet_pod(logs: Sequence[Writing]) -> str | None:
    """Its name, or None where the logs do not show one."""
    last: dict[str, datetime] = {}
    for log in logs:
        # One that only greeted us never was a writer.
        if log.is_running and log.wrote_at and log.seconds_written > 1:
            last[log.pod_name] = max(log.wrote_at, last.get(log.pod_name, log.wrote_at))
    return _first(last)


def first_quiet_rank(lines: Sequence[LogLine]) -> int | None:
    """The same for the ranks that share a log, where their launcher marks each one's lines."""
    times: defaultdict[int, list[datetime]] = defaultdict(list)
    for line in tagged(lines):
        if line.at and line.rank is not None:
            times[line.rank].append(line.at)
    return _first({rank: own[-1] for rank, own in times.items() if len(own) > 1})


def _first(last_lines: Mapping[Writer, datetime]) -> Writer | None:
    ordered = sorted(last_lines, key=last_lines.__getitem__)
    is_clear = len(ordered) > 1 and last_lines[ordered[1]] - last_lines[ordered[0]] >= CLEAR_LEAD
    return ordered[0] if is_clear else None
