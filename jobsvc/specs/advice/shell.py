"""Splits a shell script into its simple commands. `shlex` knows neither `$(...)` nor redirections."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

# No one writes more by hand, and a longer one is most likely data.
MAX_SCRIPT = 20_000
SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
SCRIPT_FLAG = re.compile("-[a-z]*c[a-z]*")
# Words after which another command begins.
_PREFIXES = {
    *("if", "then", "elif", "else", "while", "until", "do", "!", "{"),
    *("exec", "env", "time", "nohup", "sudo"),
}

_SUBSTITUTION = r"\$\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
_QUOTED = rf""" '[^']*+' | "(?:[^"\\$]++|\\.|{_SUBSTITUTION}|\$)*+" """
_TOKEN = re.compile(
    rf"""
    (?: [ \t\r]++ | \\\n | \#[^\n]*+ )
    | (?P<redirection> [0-9]?[<>]++[&|]? | &>>? )
    | (?P<end> [;&|\n()] )
    | (?P<word>
        (?: [^ \t\r\n'"\\;&|()<>`$]++ | \$'(?:[^'\\]++|\\.)*+' | {_QUOTED} | `[^`]*+` | {_SUBSTITUTION}
          | \$\{{[^{{}}]*+\}} | \$ | \\.? )++ )
    | (?P<unclosed> . )
    """,
    re.DOTALL | re.VERBOSE,
)
_QUOTING = re.compile(r"""'([^']*)' | "((?:[^"\\]|\\.)*)" | \\\n | \\(.)""", re.DOTALL | re.VERBOSE)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<(-?)[ \t]*+['"\\]?([A-Za-z_]\w*+)['"]?(?![^\n(]*\)\))""")


class Script(NamedTuple):
    commands: tuple[tuple[str, ...], ...] = ()  # Their words, without quotes.
    written: tuple[str, ...] = ()  # The files that output is sent to.
    code: str = ""  # The words as they were typed, without comments and here-documents.
    open_quote: str = ""
    open_document: str = ""  # The word that should have ended a here-document.


def base_name(word: str) -> str:
    return word.rpartition("/")[2]


@lru_cache(maxsize=256)
def read_script(text: str) -> Script:
    """Empty for one that is too long to read."""
    if len(text) > MAX_SCRIPT:
        return Script()
    text, open_document = _without_documents(text) if "<<" in text else (text, "")
    commands: list[list[str]] = [[]]
    written, code, redirection, open_quote = [], [], "", ""
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "unclosed":
            open_quote = token[0]
            break
        code.append(token[0] if token.lastgroup else " ")
        if token.lastgroup == "redirection":
            redirection = token[0]
        elif token.lastgroup == "end":
            commands.append([])
            redirection = ""
        elif token.lastgroup == "word":
            word = _QUOTING.sub(_unquote, token[0])
            if not redirection:
                commands[-1].append(word)
            elif redirection.endswith(">"):
                written.append(word)
            redirection = ""
    whole = tuple(tuple(words) for words in commands if words)
    return Script(() if open_quote else whole, tuple(written), "".join(code), open_quote, open_document)


def _unquote(quoted: re.Match[str]) -> str:
    return quoted[1] or quoted[2] or quoted[3] or ""


def _without_documents(text: str) -> tuple[str, str]:
    kept, closing, tabs = [], "", ""
    for line in text.split("\n"):
        if closing:
            closing = "" if line.lstrip(tabs) == closing else closing
            continue
        kept.append(line)
        if not line.lstrip().startswith("#") and (opening := _HERE_DOCUMENT.search(line[:1000])):
            tabs, closing = "\t" * len(opening[1]), opening[2]
    return "\n".join(kept), closing


def without_prefixes(words: Sequence[str]) -> Sequence[str]:
    """From the program on."""
    for at, word in enumerate(words):
        if word not in _PREFIXES and not ASSIGNMENT.match(word):
            return words[at:]
    return ()


def inline_script(words: Sequence[str]) -> tuple[str, str] | None:
    """The shell and the script of `sh -c SCRIPT`. The shell is empty where the image's entrypoint is one."""
    shell = ""
    for at, word in enumerate(words[:-1][:20]):
        if base_name(word) in SHELLS:
            shell = base_name(word)
        elif SCRIPT_FLAG.fullmatch(word) and (shell or not at):
            return shell, words[-1] if words[at + 1] == "--" else words[at + 1]
        elif word.endswith((".sh", ".py")) or re.match("mpi|horovod|torchrun", base_name(word)):
            break
    return None


def commands_in(words: Sequence[str], depth: int = 3) -> Iterator[Sequence[str]]:
    """The simple commands that these arguments run, looking into `sh -c`."""
    inline = inline_script(words)
    # One string is for an entrypoint that hands it to a shell.
    script = inline[1] if inline else words[0] if len(words) == 1 and " " in words[0] else None
    if script is not None and depth:
        for command in read_script(script).commands:
            yield from commands_in(command, depth - 1)
    elif program := without_prefixes(words):
        yield program
