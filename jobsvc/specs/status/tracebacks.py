"""Finding Python's tracebacks in a log that many processes write to at once."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile

from jobsvc.specs.status.launchers import is_launchers
from jobsvc.specs.status.log_text import Line

MESSAGE_LINES = 8
# Each of the tracebacks that are written at once is read in full, so this bounds the work.
MOST_AT_ONCE = 16
# A message is written in one go. What comes later is another's.
ONE_WRITE = timedelta(milliseconds=100)

HEADER = "Traceback (most recent call last)"
# A syntax error has no header, and a long traceback's may not have been read.
_FRAME = re.compile(r' +File "[^"]*+", line \d++(,|$)')
_INSIDE = (" ", "│", "╰")
_EXCEPTION = re.compile(r"([A-Za-z_][\w.<>]*+)(?::(?: |$)|$)")
_SURELY_EXCEPTION = re.compile(r"(Error|Exception|Interrupt|Exit|Iteration|Group)$|[a-z_>]\.[A-Z][a-z]")
# A class of the user's own may be called anything, but so may a line such as "Epoch: 3".
_MAYBE_EXCEPTION = re.compile(r"_?[A-Z]\w*[a-z]|\w++\.\w")
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
# Python prints these and goes on.
_IGNORED = ("Exception ignored", "Exception in thread", "--- Logging error", "Error in atexit")
# Programs that end like this print no traceback.
_ONE_LINE = re.compile(r"[\w./][\w./-]*+: (can't open file |No module named |error: (the|unrec|argument))")
_NOT_MESSAGE = re.compile(
    r"[\[=-]|[WEIF]\d{4} |\d{4}-\d\d-\d\d|(WARNING|ERROR|INFO|wandb)\b|terminate called| *\d+%\|"
)


@dataclass(frozen=True)
class Traceback:
    # Up to the exception. Where processes without tags wrote at once, it has the frames of them all.
    frames: Sequence[Line]
    # The line that names the exception, and the rest of its message.
    message: Sequence[Line]
    # The exception that was being handled, or that this one passes on.
    previous: "Traceback | None" = None
    is_garbled: bool = False

    @property
    def line(self) -> Line:
        return self.message[0]

    @property
    def name(self) -> str:
        return self.line.text.partition(":")[0]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.message)

    @property
    def chain(self) -> list["Traceback"]:
        """The first to be raised comes first."""
        links = [self]
        while links[-1].previous:
            links.append(links[-1].previous)
        return links[::-1]


def find_tracebacks(lines: Sequence[Line]) -> list[Traceback]:
    """The last link of each chain, in the order of the log."""
    by_tag: dict[str, list[Line]] = {}
    for line in lines:
        if line.text:
            by_tag.setdefault(line.tag, []).append(line)
    found = [each for own in by_tag.values() for each in _last_links(own)]
    return sorted(found, key=lambda each: each.line.number)


def _last_links(lines: list[Line]) -> list[Traceback]:
    links: list[Traceback] = []
    for start, end, is_shared in _spans(lines):
        before = lines[start - 1].text if start else ""
        if before.startswith(_IGNORED):
            continue
        frames = [line for line in lines[start:end] if line.text.startswith(_INSIDE) or HEADER in line.text]
        link = Traceback(frames, _message(lines, end))
        if links and (before.startswith(_CHAINED) or lines[start].text.startswith("Original ")):
            link = replace(link, previous=links.pop())
        links.append(_untangled(link) if is_shared else link)
    return links


def _spans(lines: list[Line]) -> Iterator[tuple[int, int, bool]]:
    """Where each traceback begins and names its exception, and whether another was being written too."""
    start = begun = ended = 0
    for index, line in enumerate(lines):
        headers, unfinished = line.text.count(HEADER), ended < begun
        if headers or (not unfinished and _FRAME.match(line.text)):
            if ended or not unfinished:
                start, begun, ended = index, 0, 0
            begun = min(begun + max(headers, 1), MOST_AT_ONCE)
        elif unfinished and _names_exception(lines, index, has_header=HEADER in lines[start].text):
            yield start, index, begun > 1
            ended += _repeats(line.text.partition(":")[0])
        elif line.text.startswith("====="):
            ended = begun
        elif not unfinished and _ONE_LINE.match(line.text):
            yield index, index, False


def _names_exception(lines: list[Line], index: int, *, has_header: bool) -> bool:
    text = lines[index].text
    if _is_surely_exception(text):
        return True
    if not (has_header and _EXCEPTION.match(text) and _MAYBE_EXCEPTION.match(text)):
        return False
    soon = (line.text for line in lines[index + 1 : index + MESSAGE_LINES])
    rest = takewhile(lambda each: HEADER not in each, soon)
    goes_on = any(_FRAME.match(each) or _is_surely_exception(each) for each in rest)
    return lines[index - 1].text.startswith(_INSIDE) and not goes_on


def _is_surely_exception(text: str) -> bool:
    found = _EXCEPTION.match(text)
    return bool(found and _SURELY_EXCEPTION.search(found[1]))


def _message(lines: list[Line], index: int) -> list[Line]:
    first = lines[index]

    def belongs(line: Line) -> bool:
        if HEADER in line.text or line.text.startswith((*_CHAINED, *_IGNORED)) or _FRAME.match(line.text):
            return False
        is_late = first.at and line.at and line.at - first.at > ONE_WRITE
        return not (is_late or _NOT_MESSAGE.match(line.text) or is_launchers(line))

    return [first, *takewhile(belongs, lines[index + 1 : index + MESSAGE_LINES])]


def _untangled(link: Traceback) -> Traceback:
    """Python writes a name, a colon and a message apart, so two ranks give "KeyErrorKeyError: : 1"."""
    name = _once(link.name)
    said = _once(link.line.text.replace(name, "").strip(": "))
    rest = [] if said else [_once(line.text.strip(": ")) for line in link.message[1:2]]
    text = ": ".join(filter(None, [name, said, *rest]))
    if not said or link.line.text.count(name) > 1:
        return replace(link, message=[replace(link.line, text=text)], is_garbled=True)
    return replace(link, message=[link.line])


def _repeats(text: str) -> int:
    return len(text) // len(_once(text))


def _once(text: str) -> str:
    return text[: (text + text).find(text, 1)] if text else text
