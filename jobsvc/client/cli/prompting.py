"""Asking for a value at a terminal without showing it, and without taking a part of it for the whole."""

import os
import re
import select
import sys

import typer

from jobsvc.client.errors import JobsvcError

# Linux drops the rest of a longer line.
LINE_BYTES = 4095
# The lines of one paste come closer together than this.
PASTE_SECONDS = 0.1


def ask_hidden(prompt: str) -> str:
    if sys.platform == "win32":
        return str(typer.prompt(prompt, hide_input=True, err=True))
    line = b"\n"
    while line == b"\n":
        line, rest = _line_and_rest(prompt)
    if not line:
        raise typer.Abort
    if rest.strip() or len(line) > LINE_BYTES:
        raise JobsvcError(
            f"The prompt takes one line of under {LINE_BYTES:,} bytes, so nothing was set. "
            "Set one key at a time, and add `< FILE` to the command for a longer value."
        )
    if not re.fullmatch(rb"[^\x00-\x08\x0a-\x1f]*\n", line):
        raise JobsvcError(
            "An arrow or a control key was typed, so nothing was set. "
            "Correct with Backspace, and end with Enter."
        )
    try:
        return line.decode().removesuffix("\n")
    except UnicodeDecodeError:
        raise JobsvcError("Your terminal did not send UTF-8; use --from-file KEY=FILE.") from None


def _line_and_rest(prompt: str) -> tuple[bytes, bytes]:
    """getpass throws the rest away unseen."""
    import termios
    import tty

    terminal = sys.stdin.fileno()
    before, hidden, rest = termios.tcgetattr(terminal), termios.tcgetattr(terminal), b""
    hidden[tty.LFLAG] &= ~termios.ECHO
    try:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, hidden)
        typer.echo(f"{prompt}: ", nl=False, err=True)
        line = os.read(terminal, LINE_BYTES + 1)
        tty.setcbreak(terminal, termios.TCSANOW)  # A paste's last line has no end.
        while select.select([terminal], [], [], PASTE_SECONDS)[0] and (
            piece := os.read(terminal, LINE_BYTES)
        ):
            rest += piece
        return line, rest
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
        typer.echo(err=True)
