"""Ignore files, read as git reads them."""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path

from wcmatch import glob

from jobsvc.client.errors import JobsvcError

GIT_IGNORE, OWN_IGNORE = (".git/info/exclude", ".gitignore"), ".jobsvcignore"
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.CASE | glob.FORCEUNIX
# Without the spaces at its end. A backslash at its end makes a line no pattern.
_LINE = re.compile(r"(?!#)(!?)((?:\\.|[^\\])*?) *")


@dataclass(frozen=True)
class Rule:
    # The path of its file's folder, with a slash at its end.
    prefix: str
    # A glob for each level below that folder or, if it is not anchored there, one for a name at any level.
    parts: tuple[str, ...]
    is_anchored: bool
    pattern: re.Pattern[str]
    ignores: bool
    folders_only: bool

    def matches(self, path: str, is_folder: bool) -> bool:
        name = path[len(self.prefix) if self.is_anchored else path.rfind("/") + 1 :]
        return (is_folder or not self.folders_only) and bool(self.pattern.match(name))

    def leads_through(self, folder: Path) -> bool:
        """Whether it spells out the way to something in that folder, as `data/*.csv` does for `data`."""
        name = folder.as_posix().removeprefix(self.prefix)
        way = self.parts[:-1][: name.count("/") + 1]
        if "**" in way:
            way = way[: way.index("**") + 1]
        return way != ("**",) and glob.globmatch(name, "/".join(way), flags=_FLAGS)


# A later one overrules an earlier one.
Rules = tuple[Rule, ...]


def rules_in(folder: Path, *names: str) -> Rules:
    return tuple(rule for name in names for rule in _read(folder, name))


def _read(folder: Path, name: str) -> Rules:
    file = folder / name
    if not file.is_file():
        return ()
    data = file.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"\0" in data:
        raise JobsvcError(f"{file} is not UTF-8; save it as UTF-8.")
    lines = (_LINE.fullmatch(os.fsdecode(line)) for line in data.splitlines())
    try:
        return tuple(_rule(folder, line[2], ignores=not line[1]) for line in lines if line and line[2])
    except (ValueError, re.error) as error:
        raise JobsvcError(f"{file} has a line that is no pattern: {error}") from None


def rules_above(root: Path, *names: str) -> Rules:
    """Those of the repository that the folder is part of, but for any that would hide it and all it holds."""
    top = next((each for each in (root, *root.parents) if is_repository(each)), root)
    files = (rules_in(folder, *names) for folder in reversed(root.parents) if folder.is_relative_to(top))
    rules = tuple(rule for rules in files for rule in rules)
    return tuple(
        rule
        for number, rule in enumerate(rules)
        if not (rule.parts[-1] == "*" and _only_ignores(root, rule, rules[number + 1 :]))
    )


def _only_ignores(folder: Path, rule: Rule, later: Rules) -> bool:
    """Whether the rule ignores the folder, and no later one brings it back."""
    return bool(verdict_on(folder, True, (rule, *(each for each in later if not each.ignores))))


def is_repository(folder: Path) -> bool:
    return (folder / ".git").exists()


def verdict_on(path: Path, is_folder: bool, rules: Rules) -> bool | None:
    """Whether it is ignored, or None if no rule speaks of it."""
    name = path.as_posix()
    return next((rule.ignores for rule in reversed(rules) if rule.matches(name, is_folder)), None)


def _rule(folder: Path, text: str, *, ignores: bool) -> Rule:
    parts = [re.sub(r"^\*{2,}$", "**", part) for part in text.removesuffix("/").split("/")]
    if (is_anchored := len(parts) > 1) and not parts[0]:
        del parts[0]
    if parts[-1] == "**":
        parts.append("*")  # What a folder holds, and not the folder.
    (regex,), _ = glob.translate("/".join(parts), flags=_FLAGS)
    prefix = folder.as_posix().removesuffix("/") + "/"
    return Rule(
        prefix, tuple(parts), is_anchored, re.compile(regex), ignores, folders_only=text.endswith("/")
    )
