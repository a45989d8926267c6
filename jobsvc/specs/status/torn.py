"""Piecing together an exception that several ranks printed at the same moment.

Python writes an exception's name, its colon and its message apart, so an import that fails on two ranks can
give "KeyErrorKeyError: : 11". The true message is the piece that every rank wrote.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from jobsvc.specs.status.launchers import is_launchers
from jobsvc.specs.status.log_text import Line
from jobsvc.specs.status.tracebacks import HEADER, Traceback

LINES_MIXED = 400
PIECES_TRIED = 50

# Not where a line of source raises or catches it.
_NAME = re.compile(r"[A-Z][A-Za-z]{0,40}?(?:Error|Exception)(?![(),a-z])(?! as )")
_FRAME = re.compile(r' {2}File "[^"]{0,300}+", line \d++, in \S++')


def mend_torn(found: list[Traceback], lines: Sequence[Line]) -> list[Traceback]:
    """`found`, with one whole traceback for those that untagged ranks wrote into each other."""
    own = [line for line in takewhile(lambda line: not is_launchers(line), lines) if not line.tag]
    mixed = _from_overlap(own[-LINES_MIXED:])
    names = {name for line in mixed for name in _NAME.findall(line.text)}
    if len(names) != 1:
        return found
    (name,) = names
    first = next(index for index, line in enumerate(mixed) if name in line.text)
    if not (message := _common_message(name, mixed[:first], mixed[first:])):
        return found
    frames = [line for line in mixed[:first] if line.text.startswith(" ") or HEADER in line.text]
    module = re.match(rf"[a-z_][\w.]*\.(?={name})", mixed[first].text)
    text = f"{module[0] if module else ''}{name}: {message}"
    torn = range(mixed[0].number, mixed[-1].number + 1)
    whole = [each for each in found if each.line.tag or each.line.number not in torn]
    return [*whole, Traceback(frames, [replace(mixed[first], text=text)])]


def _from_overlap(lines: list[Line]) -> list[Line]:
    """From the first traceback that another interrupted."""
    start = None
    for index, line in enumerate(lines):
        if HEADER in line.text and start is not None:
            return lines[start:]
        if HEADER in line.text:
            start = index
        elif _NAME.search(line.text):
            start = None
    return []


def _common_message(name: str, before: list[Line], lines: list[Line]) -> str:
    texts = [_FRAME.sub("", line.text).replace(HEADER, "") for line in lines]
    everything = "\n".join(texts).partition(name)[2]
    near = [text for text in texts if name in text or not text.startswith(" ")]
    pieces = [piece.strip(": ") for text in near for piece in text.split(name)[name in text :]]
    # Each is tried whole, and as several copies of something shorter.
    shorter = [re.sub(r"^(.{4,300}?)(?:(?:: )*+\1)+$", r"\1", piece) for piece in pieces[:PIECES_TRIED]]
    # What was there before any rank came to its exception is source code, or ordinary output.
    old = {line.text.strip() for line in before} | {
        line.text.partition(name)[0].strip() for line in lines[:1]
    }
    best = max((piece for piece in shorter if piece and piece not in old), key=everything.count, default="")
    return best if best and everything.count(best) > 1 else ""
