"""Commands whose words are in the wrong order, or are given to the wrong program."""

import re
from collections.abc import Sequence

from jobsvc.specs.advice.launch import MPI_LAUNCHER, PYTHON_LAUNCHERS, Launch
from jobsvc.specs.advice.process import Process
from jobsvc.specs.advice.shell import SHELLS, base_name
from jobsvc.specs.report import Report

_PYTHON = re.compile("python[0-9.]*")
_TORCHRUN_OPTIONS = (
    *("nnodes", "nproc-per-node", "rdzv-backend", "rdzv-endpoint", "rdzv-id"),
    *("rdzv-conf", "standalone", "max-restarts", "role", "module"),
    *("monitor-interval", "start-method", "event-log-handler", "no-python", "run-path"),
    *("log-dir", "redirects", "tee", "node-rank", "local-ranks-filter"),
    *("master-addr", "master-port", "local-addr", "logs-specs", "numa-binding"),
    *(
        "signals-to-handle",
        "use-env",
        "duplicate-stdout-filters",
        "duplicate-stderr-filters",
        "virtual-local-rank",
    ),
    *("shutdown-timeout", "help"),
)
# Options that scripts seldom have too.
_OWN_OPTIONS = {
    "torchrun": ("nnodes", "nproc-per-node", "standalone", "rdzv-endpoint", "rdzv-backend", "rdzv-id"),
    "accelerate": ("num-processes", "num-machines", "machine-rank", "main-process-ip", "multi-gpu"),
    "deepspeed": ("hostfile", "num-gpus", "num-nodes"),
    "mpi": ("np", "hostfile", "allow-run-as-root", "npernode", "map-by", "bind-to", "mca"),
}


def advise_on_order(process: Process, report: Report) -> None:
    problems = [_command_problem(words) for words in process.commands]
    for problem in filter(None, [*problems, *map(_launch_problem, process.launches)]):
        report.warn(process.command_path, "argument_order", problem)


def _command_problem(words: Sequence[str]) -> str | None:
    program, second = base_name(words[0]), "".join(words[1:2])
    if (
        program == "accelerate"
        and second not in ("launch", "config", "env", "test")
        and ("launch" in words or any(word.endswith(".py") for word in words))
    ):
        return "accelerate needs launch as its first argument, before its options and the script"
    if (
        program in SHELLS
        and " " not in second
        and (second.endswith(".py") or _PYTHON.fullmatch(second) or _is_launcher(second))
    ):
        return f"has {program} read {second} as a shell script; remove {program}, or use -c with one string"
    return _python_problem(words[1:]) if _PYTHON.fullmatch(program) else None


def _is_launcher(word: str) -> bool:
    return word in PYTHON_LAUNCHERS or bool(MPI_LAUNCHER.fullmatch(word))


def _python_problem(arguments: Sequence[str]) -> str | None:
    first, second, *_ = [*(word for word in arguments if word != "-u"), "", ""]
    if first.endswith(".sh") or _PYTHON.fullmatch(first) or _is_launcher(first):
        remedy = f"write -m {first}" if first.startswith("torch.") else "remove python"
        return f"has Python read {first} as a Python file; {remedy}"
    if first in ("-m", "-c") and re.fullmatch(r"[-\w./]+\.py", second):
        return f"gives the file {second} to python {first}, which takes no file; remove {first}"
    if first == "-m" and second == "torchrun":
        return "torchrun is a program and no module; remove python -m"
    if first.startswith("--") and first not in ("--version", "--help") and not first.startswith("--check"):
        return f"gives {first} to Python itself, which refuses it; put it after the script"
    late = [word for word in arguments if word.startswith("torch.distributed.") or word == "torchrun"]
    if (
        first.endswith(".py")
        and late
        and _is_launcher(late[0])
        and not arguments[arguments.index(late[0]) - 1].startswith("--")
    ):
        return (
            f"has {late[0]} after {first}, which gets it as an argument, so no ranks start; put the "
            "launcher and its options first"
        )
    return None


def _launch_problem(launch: Launch) -> str | None:
    script, launcher = launch.program[0], launch.launcher
    if not launch.is_mpi and not launch.values("no-python", "m", "module"):
        if _PYTHON.fullmatch(base_name(script)) or _is_launcher(script):
            return f"{launcher} starts Python itself, and takes {script} for the script; remove {script}"
        if script.endswith(".sh"):
            return f"{launcher} has Python read {script}; give it a Python file, or add --no_python"
    for name, _ in launch.options if launcher == "torchrun" else ():
        if re.fullmatch(r"[-\w]{2,}", name) and not any(each.startswith(name) for each in _TORCHRUN_OPTIONS):
            return f"torchrun has no option {name}; check its spelling, or put it after the script"
    own = _OWN_OPTIONS["mpi" if launch.is_mpi else launcher]
    # Once the launcher has any of them, those after the script are most likely the script's own.
    if launch.values(*own[:2], "n") or (not launch.is_mpi and launch.values(*own, "config-file")):
        return None
    for word in launch.program[1:]:
        if (
            word.startswith("-")
            and word.lstrip("-").partition("=")[0].replace("_", "-") in own
            and not launch.values(word.lstrip("-"))
        ):
            option = word.partition("=")[0]
            return f"has {option} after {script}, where {launcher} does not read it; put it before"
    return None
