"""Writing for people. Nothing that comes from a server or a file can steer the terminal."""

import codecs
import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import typer

STATE_COLOURS = {
    "running": "cyan",
    "succeeded": "green",
    "failed": "red",
    "rejected": "red",
    "cancelled": "magenta",
}
GAP = "   "
# A log keeps its colours and redraws its own line, as a progress bar does; other sequences are dropped.
_IN_A_LOG = re.compile(
    r"(?P<kept>\x1b\[[0-9;]*[mK])|(?P<dropped>\x1b\[[0-?]*[ -/]*[@-~])|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]"
)


@dataclass(frozen=True)
class Cell:
    text: str
    colour: str | None = None


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_log(text: str) -> str:
    return _IN_A_LOG.sub(
        lambda found: found["kept"] or ("" if found["dropped"] else printable(found[0])), text
    )


def last_drawn(line: str) -> str:
    """A line of a log, without its colours, as a terminal would have left it."""
    drawn = _IN_A_LOG.sub(lambda found: "" if found.lastgroup else found[0], line).rstrip("\r")
    return printable(drawn.rpartition("\r")[2].expandtabs())


def paint(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    """The text made printable. `typer.echo` takes the colour off again unless it writes to a terminal."""
    text = printable(text)
    is_plain = os.environ.get("NO_COLOR") or not (colour or bold)
    return text if is_plain else typer.style(text, fg=colour, bold=bold or None)


def state_cell(state: str) -> Cell:
    return Cell(state, STATE_COLOURS.get(state, "yellow"))


def paint_state(state: str) -> str:
    return paint(state, state_cell(state).colour, bold=True)


def severity(word: str) -> str:
    return paint(word, "red" if word == "error" else "yellow", bold=True)


def say(text: str, label: str = "") -> None:
    """On standard error, which leaves standard output to what a script would read."""
    typer.echo(f"{severity(label)}: {printable(text)}" if label else printable(text), err=True)


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """For lines whose parts are printable already."""
    typer.echo("".join(f"{line}\n" for line in lines), nl=False, err=err)


def table(rows: Iterable[Sequence[object]], *, indent: str = "", cut: bool = False) -> list[str]:
    """A header and a line for each row, as kubectl has it. `cut` fits the last column to a terminal."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(len(cell.text) for cell in column) for column in zip(*cells, strict=True)][:-1]
    room = shutil.get_terminal_size().columns - len(indent) - sum(widths) - len(GAP) * len(widths)
    room = max(room, 20) if cut and sys.stdout.isatty() else sys.maxsize
    lines = []
    for number, (*first, last) in enumerate(cells):
        padded = [
            Cell(cell.text.ljust(width), cell.colour) for cell, width in zip(first, widths, strict=True)
        ]
        padded.append(last if len(last.text) <= room else Cell(last.text[: room - 3] + "...", last.colour))
        lines.append(indent + GAP.join(paint(cell.text, cell.colour, bold=not number) for cell in padded))
    return lines


def _cell(value: object) -> Cell:
    cell = value if isinstance(value, Cell) else Cell("-" if value in (None, "") else str(value))
    return Cell(printable(cell.text), cell.colour)


def duration(since: datetime | None, until: datetime | None = None) -> str:
    """Its two largest units, such as 2h5m. It runs until now by default."""
    if since is None:
        return ""
    seconds = max(int(((until or datetime.now(UTC)) - since).total_seconds()), 0)
    for size, unit, smaller, smaller_unit in (
        (86400, "d", 3600, "h"),
        (3600, "h", 60, "m"),
        (60, "m", 1, "s"),
    ):
        if seconds >= size:
            rest = seconds % size // smaller
            return f"{seconds // size}{unit}" + (f"{rest}{smaller_unit}" if rest else "")
    return f"{seconds}s"


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def write_log(chunks: Iterable[bytes]) -> None:
    """A file or a pipe gets the bytes as they are."""
    if not sys.stdout.isatty():
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
        return
    is_styled = in_line = False
    try:
        for text in codecs.iterdecode(chunks, "utf-8", errors="replace"):
            is_styled, in_line = is_styled or "\x1b" in text, not text.endswith("\n")
            print(printable_log(text), end="", flush=True)
    finally:
        print("\x1b[0m" * is_styled + "\n" * in_line, end="", flush=True)
