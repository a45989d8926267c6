"""Which of the exceptions in a container's log ended it, as opposed to its launcher's and its peers'."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from jobsvc.specs.status.launchers import is_launchers, is_launchers_frame, recorded_lines
from jobsvc.specs.status.log_text import Line
from jobsvc.specs.status.torn import mend_torn
from jobsvc.specs.status.tracebacks import Traceback, find_tracebacks

HEADLINE_LIMIT = 300
# A program that is failing may close its connections well before it exits, and so outlive its peers.
SLOW_EXIT = timedelta(seconds=30)
# More lines than a lone program writes in clearing up.
EXIT_LINES = 50

# These say only that another exception or a signal ended some process.
_WRAPPER = re.compile(r"(ChildFailedError|Process(Raised|Exited)Exception|SignalException|ExceptionGroup)$")
_MARKERS = re.compile(r"[ ^~]+$")


@dataclass(frozen=True)
class Raised:
    """The exception that ended a program."""

    # Its class and its message, which may have several lines.
    text: str
    # With those of the exceptions that led to it.
    traceback: Sequence[str]
    rank: int | None
    at: datetime | None
    # It reads like the result of another process's death.
    secondary: bool
    # As opposed to one that the program may have caught and printed.
    surely_fatal: bool

    @property
    def headline(self) -> str:
        first, *rest = self.text.splitlines()
        words = " ".join((self.text if rest and first.endswith(":") else first).split())
        return words if len(words) <= HEADLINE_LIMIT else words[:HEADLINE_LIMIT] + "…"


def fatal_exception(
    lines: Sequence[Line], exit_code: int | None, is_symptom: Callable[[str], bool]
) -> Raised | None:
    printed = mend_torn(find_tracebacks(lines), lines)
    has_launcher = any(map(is_launchers, lines)) or any(map(_is_wrapper, printed))
    recorded = find_tracebacks(list(recorded_lines(lines)))
    # torchrun knows which rank was first, where the script records it.
    groups = [[_telling(each, is_symptom) for each in found] for found in (recorded, printed)]
    for secondary in (False, True):
        for group in groups:
            if alike := [link for link, is_late in group if is_late == secondary and not _is_wrapper(link)]:
                chosen = _first_rank(alike)
                is_alone = not (has_launcher or chosen.line.tag)
                if is_alone and _was_survived(chosen, lines, exit_code):
                    return None
                return _raised(chosen, lines, secondary)
    return None


def _telling(last: Traceback, is_symptom: Callable[[str], bool]) -> tuple[Traceback, bool]:
    """The link of a chain to report, and whether the chain began with the loss of a peer."""
    chain = last.chain
    if is_symptom(chain[0].text):
        return last, True
    # Clearing up after an error often fails for want of the peers.
    return next(link for link in reversed(chain) if not is_symptom(link.text)), False


def _is_wrapper(link: Traceback) -> bool:
    of_child = link.name.endswith("CalledProcessError") or re.search(
        "Horovod detected|mpirun failed", link.text
    )
    return bool(_WRAPPER.search(link.name) or (of_child and any(map(is_launchers_frame, link.frames))))


def _first_rank(links: list[Traceback]) -> Traceback:
    """A process dies of its last exception. Of several processes, the first to do so counts."""
    last: dict[str, Traceback] = {}
    for link in [each for each in links if each.line.is_uncaught] or links:
        earlier = last.get(link.line.tag)
        at_once = earlier and earlier.frames[:1] == link.frames[:1] and link.frames
        if not (earlier and at_once and (link.is_garbled or not earlier.is_garbled)):
            last[link.line.tag] = link
    ordered = sorted(last.values(), key=lambda link: link.line.number)
    return next(link for link in ordered if not _is_long_before(link.line, ordered[-1].line))


def _is_long_before(line: Line, later: Line) -> bool:
    return bool(line.at and later.at and later.at - line.at > SLOW_EXIT)


def _was_survived(link: Traceback, lines: Sequence[Line], exit_code: int | None) -> bool:
    after = [line for line in lines[link.message[-1].number + 1 :] if line.text]
    after = [line for line in after if not line.text.startswith("wandb:")]
    # Python exits with 1 after an exception, unless a library crashes as it is unloaded.
    is_usual_exit = exit_code in (1, 134, 139)
    return bool(after) and (
        not is_usual_exit or len(after) > EXIT_LINES or _is_long_before(link.line, after[-1])
    )


def _raised(link: Traceback, lines: Sequence[Line], secondary: bool) -> Raised:
    texts = [line.text for each in link.chain for line in (*each.frames, *each.message)]
    # A summary repeats it later.
    at = next((line.at for line in lines if line.text == link.line.text), link.line.at)
    traceback = [text for text in texts if not _MARKERS.match(text)]
    return Raised(link.text, traceback, link.line.rank, at, secondary, link.line.is_uncaught)
