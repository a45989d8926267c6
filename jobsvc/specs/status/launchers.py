"""What torchrun, mpirun, deepspeed and accelerate print about the processes that they started."""

import re
from collections.abc import Iterator, Sequence

from jobsvc.specs.status.log_text import Line

_RANK_ENDED = re.compile(
    r"failed \(exitcode: (?P<torchrun>-?\d{1,3})\)"
    r"|exits with return code = (?P<deepspeed>-?\d{1,3})"
    r"|(?:exited on signal |died with <Signals\.\w{1,12}: |Caught signal (?=7\b))(?P<signal>\d{1,2})\b"
)
_OWN_LINE = re.compile(
    r"torch[./]distributed[./]elastic|\[launch\.py:\d|closing signal SIG|failed \(exitcode: "
    r"|^(Primary job +terminated|(mpirun|mpiexec|prterun|orterun)\S{0,20} (detected|noticed|has exited)"
    r"|MPI_ABORT was invoked|= +BAD TERMINATION)"
)
_OWN_FRAME = re.compile(
    r"accelerate/commands/launch\.py|distributed/(launch|run)\.py|deepspeed/launcher/|horovod/runner/"
)
_ROOT_CAUSE = "Root Cause (first observed failure):"
_RECORDED = "  traceback : "


def is_launchers(line: Line) -> bool:
    return bool(_OWN_LINE.search(line.text))


def is_launchers_frame(line: Line) -> bool:
    return bool(_OWN_FRAME.search(line.text))


def rank_exit_code(texts: Sequence[str]) -> int | None:
    """Of the process whose end the launcher last reported, with a signal as a shell gives it."""
    for text in reversed(texts):
        if found := _RANK_ENDED.search(text):
            code = -int(found["signal"]) if found["signal"] else int(found["torchrun"] or found["deepspeed"])
            return code if code >= 0 else 128 - code
    return None


def recorded_lines(lines: Sequence[Line]) -> Iterator[Line]:
    """The traceback that torchrun's summary has for a script with `@record`, as its rank would print it."""
    start = max((index for index, line in enumerate(lines) if line.text == _ROOT_CAUSE), default=len(lines))
    tag, has_begun = "", False
    for line in lines[start + 1 :]:
        if rank := re.match(r"  rank +: (\d{1,7}) ", line.text):
            tag = f"[rank{rank[1]}]:"
        has_begun = has_begun or line.text.startswith(_RECORDED)
        if has_begun and line.text[:2].strip():
            return
        if has_begun:
            text = line.text.removeprefix(_RECORDED if line.text.startswith(_RECORDED) else "  ")
            yield Line(line.number, line.at, tag, text)


def before_summary(lines: Sequence[Line]) -> int:
    """How many lines come before the traceback and the summary with which torchrun or accelerate ends."""
    frames = [line.number for line in lines if is_launchers_frame(line) and "File " in line.text]
    starts = [line.number for line in lines if line.text.startswith("Traceback (most")]
    return max((start for start in starts if frames and start < frames[-1]), default=len(lines))
