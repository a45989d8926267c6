"""Values that count on a shell, or on a replacement that Kubernetes does not make."""

import re

from jobsvc.specs.advice.process import MAX_WORDS, VARIABLE, Process
from jobsvc.specs.advice.shell import MAX_SCRIPT, inline_script
from jobsvc.specs.findings import FieldPath
from jobsvc.specs.placeholders import find_in_image, find_placeholder, unfilled
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report, did_you_mean, show

# Kubernetes reads `$$` as one dollar sign that begins no reference.
_REFERENCE = re.compile(r"\$\$|\$\(([^()]{1,200})\)")
_SHELL_VARIABLE = re.compile(
    r"(?<![\w$\\])\$([A-Z_][A-Z0-9_]+)\b|(?<!\$)\$\{([A-Z_][A-Z0-9_]+)(?::?-[^{}]*)?\}"
)
_NAME = re.compile("[A-Z_][A-Z0-9_]*")
_SUBSTITUTION = re.compile(r"(?<!\$)\$\(\(|^`[^`]+`$")
_PROCESS_ID = re.compile(r"(?<![$\\])\$\$(?![$({\w?!@#*])")
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "LIBRARY_PATH", "CPATH", "LD_PRELOAD")
# What an image or a shell sets, so that a reference to it is no placeholder.
_USUAL = re.compile(r"HOME|HOSTNAME|PWD|USER|UID|RANDOM|\w*(PATH|_HOME|_PREFIX)")
# Their values are a program's own patterns, or may hold any character.
_OWN_SYNTAX = re.compile(
    "PS[1-4]$|PROMPT|PASS|SECRET|TOKEN|KEY|HASH|FORMAT|TEMPLATE|PATTERN|SCRIPT|CMD|COMMAND"
)
# No image can know these, so only the job can set them.
_OF_THE_JOB = re.compile(
    r"(PET_|SLURM_)\w+|(NODE_|MACHINE_|LOCAL_|GROUP_)?RANK|(LOCAL_)?WORLD_SIZE|MASTER_(ADDR|PORT|IP)"
    r"|N(UM_)?NODES|NPROC_PER_NODE|GPUS_PER_NODE|POD_(IP|NAME)"
)
_READS_VARIABLES = re.compile(r"(^|[\s;&])(source|\.|eval|read|export \$\S*) ")


def advise_on_expansions(process: Process, report: Report) -> None:
    if placeholder := find_in_image(process.container["image"]):
        report.warn(process.path / "image", "placeholder", unfilled(placeholder))
    _advise_on_values(process, report)
    _advise_on_paths(process, report)
    if "$" in process.line or "<" in process.line or "{{" in process.line:
        _advise_on_words(process, report)
    if "$" in process.text:
        _advise_on_unset(process, report)


def _advise_on_values(process: Process, report: Report) -> None:
    earlier: set[str] = set()
    for path, variable in entries(process.container, "env", process.path):
        name, value = variable["name"], variable.get("value", "")
        # A value of several lines is a script or a file.
        if (
            value
            and len(value) < 2000
            and "\n" not in value
            and (problem := _value_problem(process, name, value, earlier))
        ):
            report.warn(path / "value", *problem)
        earlier.add(name)


def _value_problem(process: Process, name: str, value: str, earlier: set[str]) -> tuple[str, str] | None:
    if placeholder := find_placeholder(value, name):
        return "placeholder", unfilled(placeholder)
    if name in _SEARCH_PATHS and re.search("(^|:)~", value):
        return "not_expanded", "no shell turns ~ into the home folder here; write the folder in full"
    if "$" not in value and "`" not in value:
        if name == "PATH" and not re.search("(^|:)(/usr)?/bin/?(:|$)", value):
            return "replaces_path", "replaces the image's whole PATH, and lacks /usr/bin; list every folder"
        return None
    if _OWN_SYNTAX.search(name) or _reaches_a_shell(process, name):
        return None
    for used in filter(None, _REFERENCE.findall(value)):
        if used not in earlier and not process.may_import(used) and "_SERVICE_" not in used:
            return "not_expanded", _why_not_replaced(process, used, name)
    if _SUBSTITUTION.search(value):
        return "not_expanded", f"no shell works out {show(value)}; set {name} in a script run by sh -c"
    if not (found := _SHELL_VARIABLE.search(value)):
        return None
    used = found[1] or found[2]
    if used in earlier:
        return "not_expanded", f"Kubernetes does not expand {found[0]}; write $({used})"
    if _USUAL.fullmatch(used) or (used != name and process.may_have(used)) or ":-" in found[0]:
        loss = f", so the image's own {name} is lost" if used == name else ""
        remedy = f"write the value in full, or export {name} in a script run by sh -c"
        return "not_expanded", f"Kubernetes does not expand {found[0]}{loss}; {remedy}"
    return "placeholder", unfilled(found[0])


def _reaches_a_shell(process: Process, name: str) -> bool:
    """As code, which the shell then expands."""
    if not process.scripts or len(process.text) > MAX_SCRIPT:
        return bool(process.scripts)
    return f"$({name})" in process.text or (
        name in process.text and bool(re.search("eval |envsubst", process.text))
    )


def _why_not_replaced(process: Process, used: str, name: str = "") -> str:
    stays = f"$({used}) stays as it is written"
    if not _NAME.fullmatch(used) and used not in process.own_variables:
        return f"{stays}, as no shell runs it; use it in a script run by sh -c"
    if used == name or (_USUAL.fullmatch(used) and used not in process.own_variables):
        return f"{stays}, as Kubernetes does not know the image's variables; use ${used} in a script"
    if used in process.own_variables:
        return f"{stays}, as {used} is listed later; move {used} above this variable"
    if name and process.may_have(used):
        return f"{stays}, since {used} is added after your variables; use it in the command instead"
    return (
        f"{stays}, as the container has no such variable{did_you_mean(used, process.variables) or '; set it'}"
    )


def _advise_on_paths(process: Process, report: Report) -> None:
    if re.search(r"\$[({A-Z]|^~", folder := process.container.get("workingDir", "")):
        _warn_of_path(process.path / "workingDir", folder, report)
    for path, mount in entries(process.container, "volumeMounts", process.path):
        if "$" in mount["mountPath"] or mount["mountPath"].startswith("~"):
            _warn_of_path(path / "mountPath", mount["mountPath"], report)
        if VARIABLE.search(mount.get("subPath", "")):
            message = "is taken as it is written; to use a variable, write $(NAME) in subPathExpr"
            report.warn(path / "subPath", "not_expanded", message)
        if expression := mount.get("subPathExpr"):
            if found := _SHELL_VARIABLE.search(expression):
                message = f"Kubernetes does not expand {found[0]}; write $({found[1] or found[2]})"
                report.warn(path / "subPathExpr", "not_expanded", message)
            for used in _REFERENCE.findall(expression):
                if used and not process.may_have(used):
                    message = f"needs the variable {used}, or the container never starts; add it to env"
                    report.warn(path / "subPathExpr", "never_starts", message)


def _warn_of_path(path: FieldPath, folder: str, report: Report) -> None:
    report.warn(path, "not_expanded", f"{show(folder)} is taken as it is written; write the folder in full")


def _advise_on_words(process: Process, report: Report) -> None:
    _, script = inline_script(process.words) or ("", None)
    for key in ("command", "args"):
        for index, word in enumerate(process.container.get(key, ())[:MAX_WORDS]):
            path = process.path / key / index
            if word == script:
                _advise_on_script(process, word, path, report)
            elif "\n" in word or len(word) > 2000:
                continue
            elif placeholder := find_placeholder(word, "".join(process.container[key][index - 1 : index])):
                report.warn(path, "placeholder", unfilled(placeholder))
            for used in filter(None, _REFERENCE.findall(word)) if word != script else ():
                # Anything else may be a command for a shell that the entrypoint starts.
                if _NAME.fullmatch(used) and not process.may_have(used):
                    report.warn(path, "not_expanded", _why_not_replaced(process, used))


def _advise_on_script(process: Process, script: str, path: FieldPath, report: Report) -> None:
    if len(script) > MAX_SCRIPT or "<<" in script:
        return
    if "$$" in script and _PROCESS_ID.search(script):
        message = "Kubernetes turns $$ into one $ before the shell sees it; for the process id write $$$$"
        report.warn(path, "not_expanded", message)
    for used in filter(None, _REFERENCE.findall(script)):
        if (
            len(used) > 1
            and _NAME.fullmatch(used)
            and not process.may_have(used)
            and f"{used}()" not in script
        ):
            message = (
                f"env does not list {used}, so Kubernetes leaves $({used}) and the shell runs it as a "
                f"command; write ${{{used}}}"
            )
            report.warn(path, "not_expanded", message)
    if "<" in script and (placeholder := find_placeholder(script, in_script=True)):
        report.warn(path, "placeholder", unfilled(placeholder))


def _advise_on_unset(process: Process, report: Report) -> None:
    """A launcher's options are expanded before it starts, and so before it has set its ranks' variables."""
    # With no command, the image's entrypoint runs first and may set anything.
    if not (
        process.launches and process.scripts and "command" in process.container
    ) or _READS_VARIABLES.search(process.text):
        return
    for launch in process.launches:
        for option, value in launch.options:
            for name in (each[1] or each[2] for each in VARIABLE.findall(value)):
                if not _OF_THE_JOB.fullmatch(name) or process.sets(name) or process.may_have(name):
                    continue
                known = [each for each in process.variables if _OF_THE_JOB.fullmatch(each)]
                message = (
                    f"gives {launch.launcher}'s {option} the variable {name}, which nothing in this job sets"
                    f"{did_you_mean(name, known) or '; add it to env'}"
                )
                report.warn(process.command_path, "unset_variable", message)
