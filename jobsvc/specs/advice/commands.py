"""Commands and variables that do not do what they seem to."""

import re

from jobsvc.specs.advice.scripts import advise_on_script
from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report, show
from jobsvc.specs.resources import container_gpus

_SHELLS = ("sh", "bash", "dash", "ash", "zsh")
# Programs that are known not to hand their arguments to a shell.
_DIRECT = re.compile(r"python[0-9.]*|torchrun|accelerate")
_SHELL_OPERATORS = ("&&", "||", "|", ">", ">>", "2>&1")
_SHELL_VARIABLE = re.compile(r"(?<!\$)\$\{?([A-Z_][A-Z0-9_]+)")
_JOINED_FLAG = re.compile(r"(--[-\w]+|[-\w./]+\.py) \S")
# What a word processor makes of two hyphens.
_TYPESET_FLAG = re.compile("[\u2013\u2014]-?[a-z]")
_CREDENTIAL = re.compile(
    r"(^|_)(PASSWORD|PASSWD|(API|SECRET|PRIVATE|SECRET_ACCESS)_KEY|CLIENT_SECRET"
    r"|(HF|HUB|GITHUB|GITLAB|API|ACCESS|AUTH|SESSION)_TOKEN)$"
)


def advise_on_command(container: Json, path: FieldPath, report: Report, *, is_lead: bool) -> None:
    if not container.get("command"):
        return  # What the image's entrypoint makes of `args` is unknown.
    words = [
        (path / key / index, word)
        for key in ("command", "args")
        for index, word in enumerate(container.get(key, ()))
    ]
    first = words[0][1]
    program = first.rpartition("/")[2]
    if re.search(r"\s", first.strip()):
        message = f"{show(first)} is taken as one program's name; split it into a list, or run it with sh -c"
        report.warn(words[0][0], "command_not_split", message)
    elif program in _SHELLS:
        _advise_on_shell(words, report, is_lead)
    elif _DIRECT.fullmatch(program) and not any(word == "-c" or word in _SHELLS for _, word in words):
        for word_path, word in words[1:]:
            _advise_on_argument(word, word_path, report)


def _advise_on_shell(words: list[tuple[FieldPath, str]], report: Report, is_lead: bool) -> None:
    at = next((index + 1 for index, (_, word) in enumerate(words) if re.fullmatch("-[a-z]*c[a-z]*", word)), 0)
    if not at:
        if words[1:] and " " in words[1][1].strip():
            message = f"{show(words[1][1])} is taken as the name of a file; put -c before it"
            report.warn(words[1][0], "command_not_split", message)
    elif at == len(words):
        report.warn(words[-1][0], "no_script", "has no script after it, so the shell fails; add one")
    elif not all(word.startswith("-") or word == "pipefail" for _, word in words[1:at]):
        return  # The shell runs a file, and -c is that file's argument.
    elif words[at + 1 :] and not re.search(r"^-|\$\{?[0-9@*]", words[at][1]):
        message = f"is ignored: the shell runs only {show(words[at][1])}; join the command into one string"
        report.warn(words[at + 1][0], "ignored_arguments", message)
    else:
        options = " ".join(word for _, word in words[1:at])
        advise_on_script(words[at][1], options, words[at][0], report, is_lead=is_lead)


def _advise_on_argument(word: str, path: FieldPath, report: Report) -> None:
    if word in _SHELL_OPERATORS:
        report.warn(path, "needs_shell", f"{word} is passed on as an argument; run the command with sh -c")
    elif variable := _SHELL_VARIABLE.search(word):
        message = (
            f"no shell expands ${variable[1]} here; run the command with sh -c, "
            f"or in a manifest write $({variable[1]})"
        )
        report.warn(path, "needs_shell", message)
    elif _JOINED_FLAG.match(word):
        report.warn(path, "command_not_split", f"{show(word)} arrives as one argument; list its words apart")
    elif _TYPESET_FLAG.match(word):
        report.warn(path, "typeset_dash", f"{show(word)} begins with a long dash; write two hyphens")


def advise_on_environment(container: Json, path: FieldPath, report: Report) -> None:
    seen = set()
    for at, variable in entries(container, "env", path):
        name, value = variable["name"], variable.get("value", "")
        if name in seen and f"$({name})" not in value:
            report.warn(at, "duplicate_env", f"sets {name} again, so the earlier value is lost")
        seen.add(name)
        if len(value) >= 8 and not value.startswith(("$(", "/")) and _CREDENTIAL.search(name):
            message = (
                f"{name} looks like a credential, and all who can see the job can read it; use secretKeyRef"
            )
            report.warn(at, "plain_secret", message)
        if name.endswith("_VISIBLE_DEVICES") and "valueFrom" not in variable:
            _advise_on_visible_gpus(name, value, container_gpus(container), at, report)


def _advise_on_visible_gpus(name: str, value: str, gpus: int, path: FieldPath, report: Report) -> None:
    if name == "NVIDIA_VISIBLE_DEVICES":
        if gpus or value not in ("", "none", "void"):
            message = f"{name} is the device plugin's to set, or the pod may use other jobs' GPUs; remove it"
            report.warn(path, "visible_devices", message)
    elif name in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES") and gpus and "$(" not in value:
        visible = {number.strip() for number in value.split(",")}
        if len(visible) < gpus or not all(str(number) in visible for number in range(gpus)):
            message = (
                f"{name} hides some of the container's {gpus} GPU(s), which are numbered from 0; remove it"
            )
            report.warn(path, "visible_devices", message)
