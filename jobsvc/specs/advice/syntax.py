"""Scripts that their shell cannot run."""

import re
from collections import Counter
from collections.abc import Iterator

from jobsvc.specs.advice.process import Process
from jobsvc.specs.advice.shell import Script, base_name, read_script, without_prefixes
from jobsvc.specs.findings import FieldPath
from jobsvc.specs.report import Report

_START = r"(?:^|(?<=[;&|\n(])|(?<=\bif )|(?<=\bthen )|(?<=\bdo )|(?<=\bwhile )|(?<=! ))[ \t]*+"
# Each has what the message calls it, and whether BusyBox's shell knows it.
_BASH_ONLY = tuple(
    (re.compile(pattern), name, in_busybox)
    for pattern, name, in_busybox in (
        (rf"{_START}source\s", "source", True),
        (r"-\w{0,9}o\s++pipefail\b(?!\s*+(2>|\|\||\)))", "pipefail", True),
        (rf"{_START}\[\[\s", "[[", True),
        (r"\[ [^\[\]\n]{0,200} == ", "==", True),
        (r"&>", "&>", True),
        (rf"{_START}function\s++\w", "function", True),
        (r"\$\{\w++(/|:[0-9 ])", "${NAME/a/b} or ${NAME:1}", True),
        (r"\s[<>]\(", "<(...)", True),
        (r"\w\+?=\(|\$\{#?\w++\[", "an array", False),
        (r"<<<", "<<<", False),
        (r"\|&", "|&", False),
        (r"\{[0-9]++\.\.[0-9]++\}", "{1..9}", False),
        (r"\bfor\s*+\(\(", "for ((", False),
        (r"\$\{(!\w|\w++(\^|,))", "${!NAME} or ${NAME^^}", False),
        (rf"{_START}(declare|shopt|pushd|mapfile|readarray)\s", "declare, shopt, pushd or mapfile", False),
    )
)
# Far quicker than the patterns above, each of which needs one of these.
_MAY_BE_BASH = re.compile(r"[\[({]|&>|<<<|\|&|source|pipefail|function|declare|shopt|pushd|mapfile|readarray")
_QUOTED = re.compile(r"""\\. | '[^']*+' | "(?:[^"\\]++|\\.)*+" """, re.DOTALL | re.VERBOSE)
_SH_IS_BASH = re.compile(r"centos|rocky|alma|fedora|amazonlinux|rhel|\bubi[0-9]|suse|oraclelinux|-el[789]")
_SH_IS_BUSYBOX = re.compile(r"alpine|busybox|^curlimages/|^bash\b")
_HAS_NO_BASH = re.compile(r"(docker\.io/)?(library/)?(alpine|busybox)(:.*)?|(python|node|golang):.*alpine.*")
_CLOSERS = {"if": "fi", "do": "done", "case": "esac"}
_KEYWORD = re.compile(rf"{_START}(?:(?:else|\{{)\s++)?(if|fi|do|done|case|esac)(?=[\s;&|)<>]|$)")
# Commands whose arguments are never another command.
_ENDS_AT_ITS_LINE = re.compile(r"cd|export|set|mkdir|source|pip[0-9.]*|apt-get|sleep|unset|ulimit|nvidia-smi")
_NEXT_LINE = re.compile(
    r" (python[0-9.]*( -\w)* \S+\.py|python[0-9.]* -m |(torchrun|mpirun|horovodrun) -|accelerate launch)"
)
_PREPARES_CONDA = re.compile(
    r"conda\.sh|shell\.\w+|shell hook|bashrc|profile|bin/activate|sh (-\w+ )*(-\w*[il]|--login)"
)
_FOLDED = "in YAML, begin the script with | instead of >"


def advise_on_syntax(process: Process, report: Report) -> None:
    for shell, text in process.scripts:
        path = _path_of(process, text)
        for code, message in _faults(process, shell, text, read_script(text)):
            report.warn(path, code, message)
    if (
        "bash" in process.line
        and _HAS_NO_BASH.fullmatch(image := process.container["image"])
        and base_name(process.words[0]) == "bash"
    ):
        report.warn(process.path / "command", "wrong_shell", f"runs bash, which {image} lacks; use sh")


def _path_of(process: Process, text: str) -> FieldPath:
    for key in ("command", "args"):
        if text in process.container.get(key, ()):
            return process.path / key / int(process.container[key].index(text))
    return process.command_path


def _faults(process: Process, shell: str, text: str, script: Script) -> Iterator[tuple[str, str]]:
    if "\r\n" in text:
        yield (
            "line_endings",
            "has a script with Windows line ends, which a shell takes for text; save it with LF",
        )
    elif script.open_quote:
        # Quotes inside a substitution inside quotes are beyond what we read.
        if not re.search(r"\$\([^)]*\(|\$\{[^}]*[{'\"]", text):
            yield "shell_syntax", f"has a script in which a {script.open_quote} is never closed"
    elif (word := script.open_document) and re.search(
        rf"[ \t]{word}\s*\n\s*\S|{word}['\"]? .{{0,500}} {word} \S", text
    ):
        message = f"has a here-document that swallows the rest of the script; put {word} alone on a line"
        yield "shell_syntax", f"{message}, with no space before it"
    elif script.code.isspace() and len(text.split()) > 2:
        yield "broken_line", f"has a script that is all one comment, so nothing runs; {_FOLDED}"
    else:
        code = _QUOTED.sub(_blot, script.code)
        yield from _joined_lines(script)
        yield from _open_blocks(code)
        if shell in ("sh", "dash", "ash") and (feature := _bash_feature(code, process.container["image"])):
            yield "wrong_shell", f"uses {feature}, which sh lacks in most images; run the script with bash"
        if (
            shell
            and "conda activate" in code
            and not _PREPARES_CONDA.search(process.text)
            and "BASH_ENV" not in process.own_variables
        ):
            message = "runs conda activate, which fails in a shell that has not read conda.sh"
            yield "wrong_shell", f"{message}; source that first, or use conda run"


def _blot(quoted: re.Match[str]) -> str:
    """The shell's syntax does not apply in quotes, apart from `${...}` in double ones."""
    return "_" + "".join(re.findall(r"(?<!\\)\$\{[^{}]*\}", quoted[0])) if quoted[0][0] == '"' else "_"


def _bash_feature(code: str, image: str) -> str | None:
    if not _MAY_BE_BASH.search(code) or _SH_IS_BASH.search(image):
        return None
    is_busybox = _SH_IS_BUSYBOX.search(image)
    lacking = ((pattern, name) for pattern, name, known in _BASH_ONLY if not (known and is_busybox))
    return next((name for pattern, name in lacking if pattern.search(code)), None)


def _joined_lines(script: Script) -> Iterator[tuple[str, str]]:
    for words in map(without_prefixes, script.commands):
        # A word with a space in it was quoted.
        if (
            words
            and _ENDS_AT_ITS_LINE.fullmatch(words[0])
            and (lost := _NEXT_LINE.search(" ".join(word for word in words if " " not in word)))
        ):
            program = lost[1].split()[0]
            message = f"gives {program} to {words[0]} as an argument, so it never runs"
            yield "broken_line", f"{message}; put && before it or, {_FOLDED}"


def _open_blocks(code: str) -> Iterator[tuple[str, str]]:
    counts = Counter(_KEYWORD.findall(code) if any(opener in code for opener in _CLOSERS) else ())
    for opener, closer in _CLOSERS.items():
        if counts[opener] > counts[closer]:
            yield (
                "shell_syntax",
                f"has a script in which {opener} lacks its {closer}, after a ; or a new line",
            )
