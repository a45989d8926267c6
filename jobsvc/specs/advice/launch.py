"""Reads what a command asks of a launcher, such as torchrun or mpirun. Where in doubt, it says nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from jobsvc.specs.advice.shell import base_name

MPI_LAUNCHER = re.compile(r"(mpirun|mpiexec)(\.\w+)?|orterun|prterun|oshrun|horovodrun")
# As programs, and as modules of `python -m`.
PYTHON_LAUNCHERS = {
    "torchrun": "torchrun",
    "torch.distributed.run": "torchrun",
    "torch.distributed.launch": "torchrun",
    "accelerate": "accelerate",
    "accelerate.commands.launch": "accelerate",
    "deepspeed": "deepspeed",
}
# Commands that name a program without running it.
_MENTIONS = re.compile(r"echo|printf|which|type|command|man|ls|grep|cat|apt.*|pip[0-9.]*|conda|pkill|pgrep")

# Options, without their dashes.
_RANKS = ("np", "n", "c", "num-proc")
_PER_NODE = ("npernode", "N", "ppn", "perhost", "grr")
HOST_LISTS = ("H", "host", "hosts", "hostlist")
OWN_HOSTS = (*HOST_LISTS, "rankfile", "rf", "app", "configfile", "host-discovery-script")
HOSTFILES = ("hostfile", "machinefile", "default-hostfile", "f", "machine")
_TWO_VALUES = {"mca", "gmca", "omca", "prtemca", "pmixmca", "genv", "env"}
_ONE_VALUE = {
    *(*_RANKS, *_PER_NODE, *OWN_HOSTS, *HOSTFILES),
    *("x", "bind-to", "map-by", "rank-by", "wdir", "wd", "gwdir", "path", "prefix", "npersocket", "tune"),
    *("output", "output-filename", "timeout", "cpus-per-proc", "cpus-per-rank", "cpu-set", "cpu-list", "am"),
    *("genvlist", "envlist", "iface", "launcher", "launcher-exec", "bootstrap", "bootstrap-exec", "display"),
    *("p", "ssh-port", "i", "start-timeout", "network-interface", "network-interfaces", "mpi-args"),
    *("min-np", "max-np", "slots", "slots-per-host", "log-level", "timeline-filename", "config-file"),
    *("fusion-threshold-mb", "cycle-time-ms", "cache-capacity", "binding-args", "gloo-timeout-seconds"),
}
# Of the Python launchers, whose other options take a value.
_SWITCH = re.compile(
    r"m|q|module|standalone|(no|use)-[-\w]+|run-path|multi-gpu|cpu|tpu|debug|quiet|same-network|force-multi"
    r"|bind-cores-to-rank|elastic-training|save-pid|enable-cpu-affinity|virtual-local-rank|downcast-bf16"
)


@dataclass(frozen=True)
class Launch:
    launcher: str
    options: tuple[tuple[str, str], ...]  # Each name, with hyphens between its words alone, and its values.
    program: tuple[str, ...]

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]

    def value(self, *names: str) -> str:
        """The last one counts."""
        return "".join(self.values(*names)[-1:])

    @property
    def is_mpi(self) -> bool:
        return self.launcher not in PYTHON_LAUNCHERS

    @property
    def ranks(self) -> int | None:
        """Over all programs of `-n 1 a : -n 3 b`."""
        counts = [count_of(each) or 0 for each in self.values(*_RANKS)]
        return sum(counts) if counts and all(counts) else None

    @property
    def ranks_per_node(self) -> int | None:
        by_policy = re.search(r"\bppr:([0-9]+):node", " ".join(value for _, value in self.options), re.I)
        counts = (
            [by_policy[1]] if by_policy else self.values(*_PER_NODE) or ["1"] * len(self.values("pernode"))
        )
        return count_of(counts[0]) or None if counts else None

    @property
    def places_by_hardware(self) -> bool:
        """Its ranks per node depend on the node, or on a value that is not known yet."""
        by_policy = any("ppr:" in value for _, value in self.options)
        return self.ranks_per_node is None and (by_policy or bool(self.values("npersocket", *_PER_NODE)))

    @property
    def names_hosts(self) -> bool:
        return bool(self.values(*OWN_HOSTS, *HOSTFILES))

    @property
    def hostfile(self) -> str:
        return self.value(*HOSTFILES) if self.is_mpi else self.value("hostfile", "H", "deepspeed-hostfile")

    @property
    def oversubscribes(self) -> bool:
        words = " ".join(f"{name} {value}" for name, value in self.options).lower()
        return bool(re.search(r"(?<!no)(?<!no_)oversubscribe(?! (0|false))", words))


def count_of(text: str) -> int | None:
    return int(text) if len(text) < 10 and text.isascii() and text.isdigit() else None


def read_launch(words: Sequence[str]) -> Launch | None:
    if _MENTIONS.fullmatch(words[0]) and "run" not in words[:2]:
        return None
    for at, word in enumerate(words):
        name, rest = base_name(word), list(words[at + 1 :])
        if MPI_LAUNCHER.fullmatch(name):
            return _read_mpi(name, rest)
        if name in PYTHON_LAUNCHERS and (at == 0 or _may_run(words[at - 1], name)):
            if name == "accelerate" and (not rest or rest.pop(0) != "launch"):
                return None
            return _read_python(PYTHON_LAUNCHERS[name], rest)
        if word.endswith(".py") or word == "install":
            break
    return None


def _may_run(before: str, name: str) -> bool:
    """As opposed to `cd deepspeed` or `--strategy deepspeed`."""
    return name != "deepspeed" or before in ("run", "--", "-m") or before.endswith(".sh")


def _launch(launcher: str, options: list[tuple[str, str]], program: list[str]) -> Launch | None:
    # A variable where the program should be may hold any option.
    if not program or program[0].startswith(("$", "`")):
        return None
    return Launch(launcher, tuple(options), tuple(program))


def _read_python(launcher: str, words: list[str]) -> Launch | None:
    at, options = 0, []
    while at < len(words) and words[at].startswith("-"):
        name, equals, value = words[at].lstrip("-").partition("=")
        name, following = name.replace("_", "-"), "".join(words[at + 1 : at + 2])
        has_none = equals or _SWITCH.fullmatch(name) or re.match(r"--|.*\.(py|sh)$", following[-200:])
        options.append((name, value if has_none else following))
        at += 1 if has_none else 2
    return _launch(launcher, options, words[at:])


def _read_mpi(launcher: str, words: list[str]) -> Launch | None:
    options: list[tuple[str, str]] = []
    program: list[str] = []
    for is_colon, part in groupby(words, key=":".__eq__):
        if not is_colon:
            program = _read_mpi_options(list(part), options)
    return _launch(launcher, options, program)


def _read_mpi_options(words: list[str], options: list[tuple[str, str]]) -> list[str]:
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
