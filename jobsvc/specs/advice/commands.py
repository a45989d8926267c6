"""Commands and variables that do not do what they seem to."""

import re
import shlex

from jobsvc.specs.advice.scripts import advise_on_script
from jobsvc.specs.advice.shell import ASSIGNMENT, SCRIPT_FLAG, SHELLS, base_name
from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report, show
from jobsvc.specs.resources import container_gpus

# Programs that are known not to hand their arguments to a shell.
_FILE_TOOLS = ("cp", "mv", "rm", "ls", "cat", "chmod", "chown")
_DIRECT = re.compile(
    r"python[0-9.]*|pip[0-9.]*|torchrun|accelerate|deepspeed|mpirun|mpiexec|horovodrun|tensorboard|Rscript"
    r"|echo|sleep|mkdir|tar|git|curl|wget|aws|gsutil|nvidia-smi"
    rf"|(huggingface|llamafactory)-cli|{'|'.join(_FILE_TOOLS)}"
)
_BUILT_INS = ("cd", "source", ".", "export", "set", "ulimit", "exec")
_SUBSTITUTION = re.compile(r"(?<!\$)\$\((\(|(nproc|hostname|pwd|whoami|date)\)|[a-z][-\w]* )|(^|=)`[^`]+`$")
_QUOTED_VALUE = re.compile(r"""--[-\w]+=(["'])[-\w./:]+\1""")
_SHELL_OPERATORS = ("&&", "||", "|", ">", ">>", "2>&1", "&", ";", "\\")
_SHELL_VARIABLE = re.compile(r"(?<!\$)\$\{?([A-Z_][A-Z0-9_]+)")
_JOINED_FLAG = re.compile(r"(--[-\w]+|-np?|-m|[-\w./]+\.py) \S")
# What a word processor makes of two hyphens.
_TYPESET_FLAG = re.compile("[\u2013\u2014]-?[a-z]")
_CREDENTIAL = re.compile(
    r"(^|_)(PASSWORD|PASSWD|(API|SECRET|PRIVATE|SECRET_ACCESS)_KEY|CLIENT_SECRET"
    r"|(HF|HUB|GITHUB|GITLAB|API|ACCESS|AUTH|SESSION)_TOKEN)$"
)


def advise_on_command(container: Json, path: FieldPath, report: Report, *, is_lead: bool) -> None:
    if not container.get("command"):
        _advise_on_entrypoints_options(container, path, report)
        return
    words = [
        (path / key / index, word)
        for key in ("command", "args")
        for index, word in enumerate(container.get(key, ()))
    ]
    first = words[0][1]
    program = base_name(first)
    if re.search(r"\s", first.strip()):
        message = f"{show(first)} is taken as one program's name; split it into a list, or run it with sh -c"
        report.warn(words[0][0], "command_not_split", message)
    elif (
        first in _BUILT_INS
        or ASSIGNMENT.match(first)
        or first.startswith("~")
        or _SHELL_VARIABLE.match(first)
    ):
        message = f"{show(first)} is no program, as only a shell understands it; run the command with sh -c"
        report.warn(words[0][0], "needs_shell", message)
    elif program in SHELLS:
        _advise_on_shell(words, report, is_lead)
    elif _DIRECT.fullmatch(program) and not any(
        word == "-c" or base_name(word) in SHELLS for _, word in words
    ):
        for word_path, word in words[1:]:
            _advise_on_argument(program, word, word_path, report)


def _advise_on_entrypoints_options(container: Json, path: FieldPath, report: Report) -> None:
    """What the image's entrypoint makes of `args` is unknown, but few expand the value of an option."""
    for index, word in enumerate(container.get("args", ())):
        if SCRIPT_FLAG.fullmatch(word) or base_name(word) in SHELLS:
            return
        if re.fullmatch(r"--[-\w]+=\S*", word) and _SHELL_VARIABLE.search(word):
            _advise_on_argument("", word, path / "args" / index, report)


def _advise_on_shell(words: list[tuple[FieldPath, str]], report: Report, is_lead: bool) -> None:
    at = next((index + 1 for index, (_, word) in enumerate(words) if SCRIPT_FLAG.fullmatch(word)), 0)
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


def _advise_on_argument(program: str, word: str, path: FieldPath, report: Report) -> None:
    if word in _SHELL_OPERATORS:
        report.warn(path, "needs_shell", f"{word} is passed on as an argument; run the command with sh -c")
    elif variable := _SHELL_VARIABLE.search(word):
        message = (
            f"no shell expands ${variable[1]} here; run the command with sh -c, "
            f"in a manifest write $({variable[1]}), or fill it in if it is a placeholder"
        )
        report.warn(path, "needs_shell", message)
    elif _SUBSTITUTION.search(word) or (program in _FILE_TOOLS and "*" in word) or _is_in_home(program, word):
        report.warn(path, "needs_shell", f"no shell expands {show(word)} here; run the command with sh -c")
    elif _QUOTED_VALUE.fullmatch(word):
        report.warn(
            path, "needs_shell", f"no shell takes the quotes off {word}, so they are part of the value"
        )
    elif _JOINED_FLAG.match(word):
        report.warn(path, "command_not_split", f"{show(word)} arrives as one argument; list its words apart")
    elif _TYPESET_FLAG.match(word):
        report.warn(path, "typeset_dash", f"{show(word)} begins with a long dash; write two hyphens")


def _is_in_home(program: str, word: str) -> bool:
    """A script may expand ~ in its own arguments."""
    return word.startswith("~/") and (program in _FILE_TOOLS or word.endswith(".py"))


def advise_on_environment(container: Json, path: FieldPath, report: Report) -> None:
    seen = set()
    for at, variable in entries(container, "env", path):
        name, value = variable["name"], variable.get("value", "")
        if name in seen and f"$({name})" not in value:
            report.warn(at, "duplicate_env", f"sets {name} again, so the earlier value is lost")
        seen.add(name)
        if len(value) >= 8 and not value.startswith(("$(", "/")) and _CREDENTIAL.search(name):
            secret = re.sub("[^a-z0-9]", "", name.partition("_")[0].lower()) or "keys"
            message = (
                f"{name} looks like a credential, and all who can see the job can read it; run "
                f"`jobsvc secret set {secret} {shlex.quote(name)}`, "
                f"and name {secret} in secret_env or a secretKeyRef"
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
