"""Shell scripts that were spoilt on their way into YAML, or whose exit code is not the program's."""

import re

from jobsvc.specs.advice.shell import MAX_SCRIPT
from jobsvc.specs.findings import FieldPath
from jobsvc.specs.report import Report, show

# Escapes, quotes, comments and arrays, in which the shell's own syntax does not apply.
_INERT = re.compile(
    r"""\\[^ \t] | '[^']*+'? | "(?:[^"\\]++|\\.)*+"? | (?<!\S)\#[^\n]*+ | =\((?:[^()]++|\([^()]*+\))*+\)?""",
    re.DOTALL | re.VERBOSE,
)
_WORK = re.compile(r"\b(python[0-9.]*|torchrun|deepspeed|accelerate|mpirun|mpiexec|horovodrun)\s")
_FALSE_CONTINUATION = re.compile(r"\s\\[ \t]++(\n|-)")
_STRAY_FLAG = re.compile(r"\n[ \t]*+(--\w[-\w]*+)(?=[\s=]|$)(?![^\n]*\))")
_IGNORES_FAILURE = re.compile(r"\|\|\s*+(true|:|exit 0)$")
_LOGS_THROUGH_PIPE = re.compile(r"\|&?\s*+tee\b")
_IDLES_AFTERWARDS = re.compile(r"(sleep (inf|infinity|[0-9]+d|[0-9]{6,})|tail -f /dev/null)$")


def advise_on_script(script: str, options: str, path: FieldPath, report: Report, *, is_lead: bool) -> None:
    """`options` are the shell's own. The job waits for a lead's script, and takes its result."""
    if len(script) > MAX_SCRIPT or "<<" in script:
        return  # A here-document may hold any text.
    code = _INERT.sub(_blot, script).rstrip("; \t\n")
    if _FALSE_CONTINUATION.search(code):
        message = (
            "has a space after a backslash, which then continues no line; remove the space and, in YAML, "
            "begin the script with | instead of >"
        )
        report.warn(path, "broken_line", message)
    elif stray := _STRAY_FLAG.search(code):
        message = f"runs {show(stray[1])} as a command of its own; end the line before it with a backslash"
        report.warn(path, "broken_line", message)
    *earlier, last = re.split(r"[;\n]|&&", code)
    if last.endswith("&") and not last.endswith(">&"):
        message = "ends by starting a program in the background, so the container exits at once; add wait"
        report.warn(path, "exits_at_once", message)
    elif _WORK.search(last) and _IGNORES_FAILURE.search(last):
        report.warn(path, "hides_failure", "discards the program's exit code, so a crash counts as a success")
    elif _WORK.search(last) and _LOGS_THROUGH_PIPE.search(last) and "pipefail" not in options + script:
        message = "ends with tee's exit code, so a crash counts as a success; in bash, set -o pipefail"
        report.warn(path, "hides_failure", message)
    elif is_lead and _IDLES_AFTERWARDS.match(last.strip()) and _finishes_work(earlier):
        message = "goes on waiting once the work is done, so the job holds its resources and never succeeds"
        report.warn(path, "never_ends", f"{message}; remove {show(last.strip())}")


def _blot(match: re.Match[str]) -> str:
    return " " if match[0].startswith(("#", "\\\n")) else "_"


def _finishes_work(commands: list[str]) -> bool:
    return any(_WORK.match(each.strip()) and " pip " not in each and "&" not in each for each in commands)
