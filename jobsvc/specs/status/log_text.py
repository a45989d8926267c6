"""A log's lines as people saw them, and which process wrote each. They are users' text, of any shape."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

LogLine = tuple[datetime | None, str]

_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]|\x1b\][^\x07\x1b]*+(?:\x07|\x1b\\)")
_MPI_TIME = r"\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}"
# What is put before each line of a process.
_TAG = (
    r"\[[A-Za-z_]{1,30}\d{1,7}\]: ?"  # PyTorch's [rank2], and torchrun's --tee.
    rf"|(?:{_MPI_TIME})?(?:\[[^\[\]\s]{{1,200}}\]){{1,3}}<std(?:err|out)>: ?"  # mpirun.
    r"|\[\d{1,7}\] "  # MPICH and Intel MPI.
    r"| {2,20}\| "  # A member of an exception group.
)
_TAGS = re.compile(f"(?:{_TAG}){{0,4}}")
_RANK = re.compile(r"\[rank(\d+)\]")
_MPI_RANK = re.compile(r"[\[,](\d{1,7})\](?:[<\[]|$)")
# DeepSpeed's runner names the host. Only before a traceback can that be told from the name of an exception.
_HOST = re.compile(rf"([a-z0-9_.-]{{1,253}}+: )(?:{_TAG}){{0,4}}Traceback \(most")
# A traceback may begin on the line of a progress bar.
_MID_LINE = re.compile(r"\[rank\d{1,7}\]: Traceback \(most recent call last\):$")


@dataclass(frozen=True)
class Line:
    number: int
    at: datetime | None
    # Empty where nothing tells the processes apart.
    tag: str
    text: str

    @property
    def rank(self) -> int | None:
        found = _RANK.search(self.tag) or _MPI_RANK.search(self.tag)
        return int(found[1]) if found else None

    @property
    def is_uncaught(self) -> bool:
        """PyTorch gives its tag to a traceback only when the exception ends the process."""
        return bool(_RANK.search(self.tag))


def plain(text: str) -> str:
    """Without colours, and with only the last drawing of a progress bar."""
    drawn = _TERMINAL_CODE.sub("", text).rstrip("\r").rpartition("\r")[2].replace("\t", "    ")
    return drawn if drawn.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in drawn)


def tagged(lines: Sequence[LogLine]) -> list[Line]:
    hosts = {found[1] for _, text in lines if (found := _HOST.match(text))}
    result = []
    for number, (at, whole) in enumerate(lines):
        host = whole[: whole.find(": ") + 2]
        tag, text = _split(whole, len(host) if host in hosts else 0)
        if start := _MID_LINE.search(text):
            own_tag, text = _split(start[0], 0)
            tag += own_tag
        result.append(Line(number, at, tag.rstrip(), text.rstrip()))
    return result


def _split(text: str, start: int) -> tuple[str, str]:
    tags = _TAGS.match(text, start)
    end = tags.end() if tags else start
    return re.sub(_MPI_TIME, "", text[:end]), text[end:]
