"""Reads what a launcher's command asks of mpirun, mpiexec or horovodrun. Where in doubt, it says nothing."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.mpi.dialects import HOSTFILE

# Splitting is slow, and nobody writes a longer command by hand.
_MAX_SCRIPT = 50_000
_LAUNCHER = re.compile(r"(mpirun|mpiexec)(\.\w+)?|orterun|prterun|oshrun|horovodrun")
_SHELL = re.compile("(ba|da|a|z|k)?sh")
_VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)")
# Commands that name a program without running it.
_MENTIONS = ("echo", "printf", "which", "type", "command", "man")

# Options, without their dashes.
_RANKS = ("np", "n", "c", "num-proc")
_PER_NODE = ("npernode", "N", "ppn", "perhost", "grr")
_HOSTS = ("H", "host", "hosts", "hostlist", "rankfile", "rf", "app", "configfile", "host-discovery-script")
_HOSTFILES = ("hostfile", "machinefile", "default-hostfile", "f", "machine")
_TWO_VALUES = {"mca", "gmca", "omca", "prtemca", "pmixmca", "genv", "env"}
_ONE_VALUE = {
    *(*_RANKS, *_PER_NODE, *_HOSTS, *_HOSTFILES),
    *("x", "bind-to", "map-by", "rank-by", "wdir", "wd", "gwdir", "path", "prefix", "npersocket", "tune"),
    *("output", "output-filename", "timeout", "cpus-per-proc", "cpus-per-rank", "cpu-set", "cpu-list", "am"),
    *("genvlist", "envlist", "iface", "launcher", "launcher-exec", "bootstrap", "bootstrap-exec", "display"),
    *("p", "ssh-port", "i", "start-timeout", "network-interface", "network-interfaces", "mpi-args"),
    *("min-np", "max-np", "slots", "slots-per-host", "log-level", "timeline-filename", "config-file"),
    *("fusion-threshold-mb", "cycle-time-ms", "cache-capacity", "binding-args", "gloo-timeout-seconds"),
}


@dataclass(frozen=True)
class Launch:
    launcher: str
    options: tuple[tuple[str, str], ...]  # Each name, without dashes, and its values.
    program: tuple[str, ...]

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]

    @property
    def ranks(self) -> int | None:
        """Over all programs of `-n 1 a : -n 3 b`."""
        counts = self.values(*_RANKS)
        return sum(map(int, counts)) if counts and all(map(_is_count, counts)) else None

    @property
    def ranks_per_node(self) -> int | None:
        by_policy = re.search(r"\bppr:([0-9]+):node", " ".join(value for _, value in self.options), re.I)
        counts = (
            [by_policy[1]] if by_policy else self.values(*_PER_NODE) or ["1"] * len(self.values("pernode"))
        )
        return int(counts[0]) if counts and _is_count(counts[0]) else None

    @property
    def places_by_hardware(self) -> bool:
        """Its ranks per node depend on the node, or on a value that is not known yet."""
        by_policy = any("ppr:" in value for _, value in self.options)
        return self.ranks_per_node is None and (by_policy or bool(self.values("npersocket", *_PER_NODE)))

    @property
    def names_hosts(self) -> bool:
        return bool(self.values(*_HOSTS, *_HOSTFILES))

    @property
    def has_own_hosts(self) -> bool:
        return bool(self.values(*_HOSTS)) or any(file != HOSTFILE for file in self.values(*_HOSTFILES))

    @property
    def oversubscribes(self) -> bool:
        words = " ".join(f"{name} {value}" for name, value in self.options).lower()
        return bool(re.search(r"(?<!no)(?<!no_)oversubscribe(?! (0|false))", words))


def find_launches(container: Json) -> list[Launch]:
    known = {each["name"]: each["value"] for each in container.get("env", ()) if "value" in each}

    def expand(word: str) -> str:
        return _VARIABLE.sub(lambda match: known.get(match[match.lastindex or 0], match[0])[:100], word)

    words = [*container.get("command", ()), *container.get("args", ())]
    return [
        launch
        for command in _commands(words, depth=3)
        if (launch := _read_launch([expand(word) for word in command]))
    ]


def _is_count(text: str) -> bool:
    return bool(re.fullmatch("[1-9][0-9]{0,8}", text))


def _base_name(word: str) -> str:
    return word.rpartition("/")[2]


def _commands(words: list[str], depth: int) -> Iterator[list[str]]:
    """The simple commands that these arguments run, looking into `sh -c`."""
    for index, (flag, script) in enumerate(pairwise(words)):
        before = list(map(_base_name, words[:index]))
        if any(map(_LAUNCHER.fullmatch, before)) or index > 20:
            break
        if re.fullmatch("-[a-z]*c[a-z]*", flag) and (not before or any(map(_SHELL.fullmatch, before))):
            for command in _split(script) if depth else ():
                yield from _commands(command, depth - 1)
            return
    if len(words) == 1 and depth and " " in words[0]:
        # One string, for an entrypoint that hands it to a shell.
        for command in _split(words[0]):
            yield from _commands(command, 0)
    elif words and words[0] not in _MENTIONS:
        yield words


def _split(script: str) -> list[list[str]]:
    if len(script) > _MAX_SCRIPT:
        return []
    script = re.sub(r"(?m)(^|[ \t])#[^\n\"]*$", "", script.replace("\\\n", " "))
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    groups = groupby(words, key=lambda word: bool(re.fullmatch("[;&|\n]+", word)))
    return [list(command) for is_separator, command in groups if not is_separator]


def _read_launch(words: list[str]) -> Launch | None:
    start = next((at for at, word in enumerate(words) if _LAUNCHER.fullmatch(_base_name(word))), None)
    if start is None:
        return None
    options: list[tuple[str, str]] = []
    program: list[str] = []
    for is_colon, part in groupby(words[start + 1 :], key=":".__eq__):
        if not is_colon:
            program = _read_options(list(part), options)
    # A variable where the program should be may hold any option.
    if not program or program[0].startswith(("$", "`")):
        return None
    return Launch(_base_name(words[start]), tuple(options), tuple(program))


def _read_options(words: list[str], options: list[tuple[str, str]]) -> list[str]:
    """Appends the options, and returns the program and its arguments."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        name, equals, value = words[at].lstrip("-").partition("=")
        count = 0 if equals else 2 if name in _TWO_VALUES else int(name in _ONE_VALUE)
        if name in ("genv", "env") and "=" in "".join(words[at + 1 : at + 2]):
            count = 1
        options.append((name, value or " ".join(words[at + 1 : at + 1 + count])))
        at += 1 + count
    return words[at:]
