"""Which of a failed attempt's pods failed first, as opposed to those that died of it or that we stopped."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from jobsvc.specs.plan import Plan
from jobsvc.specs.status.causes import diagnose, signal_of
from jobsvc.specs.status.exceptions import SLOW_EXIT, Raised
from jobsvc.specs.status.launchers import before_summary
from jobsvc.specs.status.log_text import LogLine, plain, tagged
from jobsvc.specs.status.notices import Notice
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.signs import NETWORK_FAULT, Cause

# A failure that was answered with a restart this long before the last one is another story.
LAST_ROUND = timedelta(seconds=60)
# An error in the log from this long before its last line is one that the program got over.
LAST_WORDS = timedelta(minutes=2)
# Pods' times have whole seconds.
TICK = timedelta(seconds=1)
# Only lines this close to a container's end say when it began to die.
DYING = timedelta(seconds=2)
# How far lines' times are taken to be off. Clocks differ, and a line is stamped when read, not when written.
STAMP_ERROR = timedelta(milliseconds=50)
ERROR_LINE = re.compile(r"error|exception|traceback|fatal|panic", re.IGNORECASE)
LINES_KEPT = 20
# Of a traceback that is too long, the start shows the user's own code.
FIRST_LINES_KEPT = 5


@dataclass(frozen=True)
class Death:
    pod: Pod
    # None for a pod that failed as a whole.
    container: Container | None = None
    run: Run | None = None

    @property
    def at(self) -> datetime:
        ended = self.run.finished_at if self.run else self.pod.finished_at
        return datetime.fromisoformat(ended or self.pod.created_at)

    @property
    def exit_code(self) -> int | None:
        return self.run.exit_code if self.run else None


@dataclass(frozen=True)
class Suspect:
    death: Death
    cause: Cause
    lines: Sequence[LogLine] = ()

    @property
    def error_at(self) -> datetime | None:
        return next((at for at, text in self._dying_words if ERROR_LINE.search(text)), None)

    @property
    def dying_at(self) -> datetime | None:
        """By its log: its first error, or else its last line."""
        return self.error_at or next((at for at, _ in reversed(self._dying_words)), None)

    @property
    def last_line_at(self) -> datetime | None:
        return max((at for at, _ in self.lines if at), default=None)

    @property
    def last_lines(self) -> list[str]:
        """Its traceback if it has one, or else what it wrote before any launcher's summary."""
        if not self.cause.exception:
            own = self.lines[: before_summary(tagged(self.lines))] or self.lines
            return [text for _, text in own[-LINES_KEPT:]]
        lines = list(self.cause.exception.traceback)
        if len(lines) > LINES_KEPT:
            lines[FIRST_LINES_KEPT : FIRST_LINES_KEPT + 1 - LINES_KEPT] = ["  …"]
        return lines

    @property
    def _dying_words(self) -> list[tuple[datetime, str]]:
        return [(at, text) for at, text in self.lines if at and at >= self.death.at - DYING]


def examine(plan: Plan, death: Death, lines: Sequence[LogLine], notices: Sequence[Notice] = ()) -> Suspect:
    role = next((role for role in plan.roles if role.name == death.pod.role), None)
    lines = [(at, plain(text)) for at, text in lines]
    latest = max((at for at, _ in lines if at), default=death.at)
    recent = [(at, text) for at, text in lines if at is None or at >= latest - LAST_WORDS]
    own = [notice for notice in notices if notice.object_uid == death.pod.uid]
    return Suspect(death, diagnose(role, death.pod, death.container, death.run, recent, own), lines)


def own_deaths(pods: Sequence[Pod], halted_at: datetime) -> list[Death]:
    """The failures that may have ended the attempt, earliest first."""
    deaths = [death for pod in pods for death in _deaths_of(pod, halted_at.replace(microsecond=0))]
    if not deaths:
        return []
    since = max(death.at for death in deaths) - LAST_ROUND
    newest = {pod.role: pod.created_at for pod in pods}
    recent = [
        death for death in deaths if death.at >= since or not _was_retried(death, newest[death.pod.role])
    ]
    first = min(death.at for death in recent)
    return sorted((death for death in recent if death.at <= first + SLOW_EXIT), key=lambda death: death.at)


def first_to_fail(suspects: Sequence[Suspect]) -> tuple[Suspect, bool]:
    """Of suspects in the order of `own_deaths`: the likeliest, and whether the order is uncertain."""
    primary = [suspect for suspect in suspects if not suspect.cause.secondary]
    if found := _first_to_raise(primary) or _first_to_fall_silent(primary):
        return found
    on_network = [suspect for suspect in suspects if suspect.cause.reason is NETWORK_FAULT.reason]
    candidates = (
        primary or on_network or [suspect for suspect in suspects if suspect.cause.reason] or suspects
    )
    tied = [suspect for suspect in candidates if suspect.death.at <= candidates[0].death.at + TICK]
    chosen, uncertain = _break_tie(tied)
    rivals = {suspect.death.pod.name for suspect in (tied if primary else suspects)} - {chosen.death.pod.name}
    return chosen, bool(rivals) and (uncertain or not primary)


def account_of(first: Suspect, *, among_others: bool, uncertain: bool, retried: bool) -> str:
    pod, container = first.death.pod, first.death.container
    subject = f"pod {pod.name}" + (f" on node {pod.node}" if pod.node else "")
    if container and (container.init or sum(not each.init for each in pod.containers) > 1):
        subject = f"container {container.name} of {subject}"
    if uncertain:
        subject += ", probably the first to fail though the order is uncertain,"
    elif among_others:
        subject += ", the first to fail,"
    sentence = f"{'no retries are left after ' * retried}{subject} {first.cause.what}; {first.cause.remedy}."
    return sentence[0].upper() + sentence[1:]


def lead_with(exception: Raised | None, account: str) -> str:
    if exception is None:
        return account
    rank = "" if exception.rank is None else f" (rank {exception.rank})"
    return f"{exception.headline.rstrip('.:')}{rank}. {account}"


def _first_to_raise(suspects: list[Suspect]) -> tuple[Suspect, bool] | None:
    """The time of an exception says more than that of an exit, which a launcher may put off for long."""
    raised = [(each.cause.exception.at, each) for each in suspects if each.cause.exception]
    timed = sorted(((at, each) for at, each in raised if at), key=lambda pair: pair[0])
    if not timed:
        return None
    first_at, first = timed[0]
    for other in suspects:
        is_telling = other.cause.reason or other.death.exit_code != 1
        if not other.cause.exception and other.death.at <= first_at + (TICK if is_telling else -TICK):
            return None
    return first, any(at - first_at <= STAMP_ERROR for at, _ in timed[1:2])


def _first_to_fall_silent(suspects: list[Suspect]) -> tuple[Suspect, bool] | None:
    """One that stands out both by its exit code and by its log, whenever its exit was recorded.

    That is only once all its processes are gone, which on a busy node may be seconds after its peers' exits.
    """
    odd = _odd_one_out(suspects)
    peers = [suspect for suspect in suspects if suspect is not odd]
    if odd is None or len(peers) < 2 or any(peer.error_at or peer.cause.reason for peer in peers):
        return None
    peers_at = [peer.last_line_at for peer in peers if peer.last_line_at]
    if len(peers_at) < len(peers) or not odd.last_line_at or odd.last_line_at < suspects[0].death.at - DYING:
        return None
    lead = min(peers_at) - odd.last_line_at
    return (odd, lead <= STAMP_ERROR) if lead >= -STAMP_ERROR else None


def _break_tie(tied: list[Suspect]) -> tuple[Suspect, bool]:
    # No pod runs out of memory, or loses its command, because another has died.
    primary = [suspect for suspect in tied if not suspect.cause.secondary]
    named = [suspect for suspect in primary if suspect.cause.reason]
    raised = [suspect for suspect in primary if suspect.cause.exception or suspect.death.exit_code != 1]
    tied = named or (raised if any(suspect.cause.exception for suspect in raised) else tied)
    if len(tied) == 1:
        return tied[0], False
    odd = _odd_one_out(tied)
    spoke = sorted(((at, suspect) for suspect in tied if (at := suspect.dying_at)), key=lambda pair: pair[0])
    if len(spoke) == len(tied):
        (first_at, first), (second_at, _) = spoke[:2]
        # The last of a stream of progress lines says less than an unusual exit code does.
        if first.error_at or odd in (None, first):
            return first, second_at - first_at <= STAMP_ERROR
    earliest = [suspect for suspect in tied if suspect.death.at == tied[0].death.at]
    if len(earliest) == 1:
        return earliest[0], odd not in (None, earliest[0])
    return _odd_one_out(earliest) or earliest[0], True


def _odd_one_out(tied: list[Suspect]) -> Suspect | None:
    """Peers die alike, and mostly with code 1."""
    codes = Counter(suspect.death.exit_code for suspect in tied)
    unique = [suspect for suspect in tied if codes[suspect.death.exit_code] == 1]
    if len(unique) > 1:
        unique = [suspect for suspect in unique if suspect.death.exit_code != 1]
    return unique[0] if len(unique) == 1 else None


def _deaths_of(pod: Pod, halted_at: datetime) -> Iterator[Death]:
    if pod.disrupted:
        return
    deaths = []
    for container in pod.containers:
        runs = [
            run for run in container.runs if run.failed and not _was_stopped(pod, container, run, halted_at)
        ]
        # Exit code 0 may also be a program's answer to being stopped.
        may_recover = container.init or not (pod.halted or pod.lost)
        if runs and not (may_recover and container.run and container.run.exit_code == 0):
            deaths.append(Death(pod, container, runs[-1]))
    # When a pod's work ends, the kubelet kills its sidecars.
    work = [death for death in deaths if death.container and not death.container.init]
    if not pod.succeeded:
        yield from work or deaths
    if not deaths and pod.phase == "Failed" and not pod.halted and not pod.lost:
        yield Death(pod)


def _was_stopped(pod: Pod, container: Container, run: Run, halted_at: datetime) -> bool:
    """By us or by a controller, in clearing up."""
    if run.reason == "OOMKilled":
        return False
    if run.reason == "ContainerStatusUnknown":
        return True
    if pod.lost and run is container.run and signal_of(run.exit_code) in ("SIGTERM", "SIGKILL"):
        return True
    return (pod.halted or pod.lost) and Death(pod, container, run).at >= halted_at


def _was_retried(death: Death, newest_of_role: str) -> bool:
    restarted = death.container is not None and death.pod.restart_policy != "Never"
    return restarted or datetime.fromisoformat(newest_of_role) >= death.at
