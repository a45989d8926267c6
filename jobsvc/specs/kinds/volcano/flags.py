"""The plugins' arguments, read as Go's flag package reads them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jobsvc.specs.findings import Json

# Each flag with its default, whose type is the flag's.
FLAGS: dict[str, dict[str, str | int | bool]] = {
    "env": {},
    "svc": {"publish-not-ready-addresses": False, "disable-network-policy": False},
    "ssh": {"ssh-key-file-path": "/root/.ssh", "ssh-port": 22, "ssh-private-key": "", "ssh-public-key": ""},
    "pytorch": {
        "master": "master",
        "worker": "worker",
        "port": 23456,
        "wait-master-enabled": False,
        "wait-master-timeout": 300,
        "wait-master-image": "busybox:1.36.1",
    },
    "mpi": {"master": "master", "worker": "worker", "port": 22},
}
# We pass on the arguments of these unread, and only Volcano can run them.
OPAQUE_PLUGINS = ("tensorflow", "ray", "hcclrank")
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


class Argument(NamedTuple):
    position: int
    name: str  # As written, if it is not one of the plugin's flags.
    value: str | int | bool | None  # None if the flag is unknown or its value unreadable.


def read_arguments(plugin: str, words: list[str]) -> Iterator[Argument]:
    """Ends with the first argument that cannot be read, as Volcano drops all that follow it."""
    remaining = enumerate(words)
    for position, word in remaining:
        name, equals, text = re.sub("^--?", "", word).partition("=")
        if not word.startswith("-") or name not in FLAGS[plugin]:
            yield Argument(position, word, None)
            return
        kind = type(FLAGS[plugin][name])
        if not equals:
            text = "true" if kind is bool else next(remaining, (0, ""))[1]
        value = _convert(text, kind)
        yield Argument(position, name, value)
        if value is None:
            return


def _convert(text: str, kind: type) -> str | int | bool | None:
    if kind is bool:
        return _BOOLEANS.get(text)
    if kind is int:
        return int(text) if re.fullmatch("0|[1-9][0-9]{0,8}", text) else None
    return text


def given_arguments(spec: Json, plugin: str) -> dict[str, Argument]:
    arguments = read_arguments(plugin, spec.get("plugins", {}).get(plugin, []))
    return {argument.name: argument for argument in arguments if argument.value is not None}


def plugin_settings(spec: Json, plugin: str) -> Json:
    """Every flag's value, or nothing if the job does not use the plugin."""
    if plugin not in spec.get("plugins", ()):
        return {}
    return FLAGS[plugin] | {name: argument.value for name, argument in given_arguments(spec, plugin).items()}
