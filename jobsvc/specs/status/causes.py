"""What one container died of, from its status and the end of its log."""

import re
from collections.abc import Sequence
from dataclasses import replace

from jobsvc.specs.findings import Json
from jobsvc.specs.plan import Role
from jobsvc.specs.pods import containers_of
from jobsvc.specs.status.exceptions import Raised, fatal_exception
from jobsvc.specs.status.launchers import rank_exit_code
from jobsvc.specs.status.log_text import LogLine, plain, tagged
from jobsvc.specs.status.notices import Notice
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.signs import NETWORK_FAULT, SHARED_MEMORY_FULL, Cause, find_sign, is_symptom
from jobsvc.specs.status.view import quoted

# As Linux numbers them, wherever this code runs.
SIGNALS = dict(
    enumerate(
        (
            "HUP",
            "INT",
            "QUIT",
            "ILL",
            "TRAP",
            "ABRT",
            "BUS",
            "FPE",
            "KILL",
            "USR1",
            "SEGV",
            "USR2",
            "PIPE",
            "ALRM",
            "TERM",
        ),
        1,
    )
)


NOT_FOUND = re.compile(r"executable file not found|exec\b.*no such file or directory")
# These give their cause in an earlier line of the log.
VAGUE_EXCEPTION = re.compile(r"nccl|cuda|cublas|cudnn|gloo|DataLoader|Dist\w{1,12}Error", re.IGNORECASE)
LOADER_KILLED = re.compile(r"DataLoader worker \(pid \d+\) is killed by signal: Killed")
SIGNAL_REMEDIES = {
    "SIGKILL": "something outside the program killed it, most often for lack of memory on the node",
    "SIGSEGV": "native code crashed, so set PYTHONFAULTHANDLER=1 to see where",
    "SIGBUS": "shared memory is likely full, so mount a larger emptyDir with medium: Memory at /dev/shm",
    "SIGILL": "a library in the image needs instructions that the node's processor lacks",
}
# For one of a container's processes, whose launcher lives on and exits with a code of its own.
KILLED_PROCESS = {
    "SIGKILL": Cause(
        "had a process killed (SIGKILL), most likely for lack of memory",
        "raise resources.limits.memory, or use less",
        Reason.OUT_OF_MEMORY,
    ),
    "SIGBUS": replace(
        SHARED_MEMORY_FULL, what="had a process die of SIGBUS, most likely for lack of shared memory"
    ),
}


def signal_of(exit_code: int | None) -> str:
    name = SIGNALS.get((exit_code or 0) - 128)
    return f"SIG{name}" if name else ""


def how_it_ended(exit_code: int | None) -> str:
    signal = signal_of(exit_code)
    return f"exited with code {exit_code}" + (f" ({signal})" if signal else "")


def diagnose(
    role: Role | None,
    pod: Pod,
    container: Container | None,
    run: Run | None,
    lines: Sequence[LogLine] = (),
    notices: Sequence[Notice] = (),
) -> Cause:
    """Without `lines`, it goes by the few that the kubelet keeps in the container's status."""
    if cause := _ended_from_outside(pod):
        return cause
    if container is None or run is None:
        detail = quoted(pod.message or pod.reason or "no cause was reported")
        return Cause(f"failed ({detail})", "see the job's events")
    if run.reason == "OOMKilled":
        return _out_of_memory(role, container)
    if run.reason in ("StartError", "ContainerCannotRun") or run.exit_code in (126, 127):
        return _did_not_start(run)
    if signal_of(run.exit_code) and any(_is_probe_kill(notice, container) for notice in notices):
        remedy = "give the probe more time, or find out why the program stopped answering"
        return Cause("was killed for failing its liveness or startup probe", remedy, Reason.PROBE_FAILED)
    return _by_log(run, lines or status_lines(run))


def status_lines(run: Run) -> list[LogLine]:
    return [(None, plain(text)) for text in run.message.removesuffix("\n").split("\n") if run.message]


def _by_log(run: Run, lines: Sequence[LogLine]) -> Cause:
    texts = [text for _, text in lines]
    rank_code = rank_exit_code(texts)
    raised = fatal_exception(tagged(lines), run.exit_code, is_symptom) if run.failed else None
    # A signal such as these leaves no traceback, so any that is there is a peer's or an old one.
    is_killed = signal_of(rank_code or run.exit_code) in ("SIGKILL", "SIGBUS")
    if raised and not raised.secondary and (raised.surely_fatal or not is_killed):
        return replace(_by_exception(run, raised, texts), exception=raised)
    if cause := find_sign(texts, secondary=False):
        return cause
    if signal_of(rank_code) in SIGNAL_REMEDIES:
        return _by_rank(rank_code)
    if cause := find_sign([*texts, *(raised.traceback if raised else ())], secondary=True):
        return replace(cause, exception=raised if raised and raised.secondary else None)
    return _by_exit_code(run) if rank_code in (None, run.exit_code) else _by_rank(rank_code)


def _by_exception(run: Run, raised: Raised, texts: Sequence[str]) -> Cause:
    is_vague = VAGUE_EXCEPTION.search(raised.text)
    evidence = texts if is_vague else [text for text in raised.traceback if not text.startswith(" ")]
    if cause := find_sign(raised.text.splitlines(), secondary=False) or find_sign(evidence, secondary=False):
        return cause
    if any(map(LOADER_KILLED.search, evidence)):
        return KILLED_PROCESS["SIGKILL"]
    if is_vague and find_sign(texts, secondary=True) is NETWORK_FAULT:
        return NETWORK_FAULT
    is_missing = "No module named" in raised.headline
    remedy = "install that module in the image, or send it with the job" if is_missing else "mend that error"
    return Cause(how_it_ended(run.exit_code), f"{remedy}, and submit the job again")


def _by_rank(exit_code: int | None) -> Cause:
    signal = signal_of(exit_code)
    how = f"die of {signal}" if signal else f"exit with code {exit_code}"
    return KILLED_PROCESS.get(signal) or Cause(f"had a process {how}", _remedy_for(exit_code))


def _remedy_for(exit_code: int | None) -> str:
    return SIGNAL_REMEDIES.get(signal_of(exit_code), "read the end of its log for the cause")


def _ended_from_outside(pod: Pod) -> Cause | None:
    if pod.reason == "Evicted" and not pod.disrupted:
        remedy = "write less to local disk, or raise the ephemeral-storage limit or the volume's sizeLimit"
        return Cause(f"went over its storage limit ({quoted(pod.message)})", remedy, Reason.DISK_FULL)
    if pod.reason == "DeadlineExceeded" and not pod.halted:
        return Cause(
            "passed its own deadline",
            "raise the pod template's activeDeadlineSeconds",
            Reason.DEADLINE_EXCEEDED,
        )
    if pod.reason == "ResourceReservationTimeout":
        remedy = "raise the placeholder timeout, or ask for fewer or smaller pods"
        return Cause(
            "was given up by YuniKorn, which found no room for the gang in time",
            remedy,
            Reason.GANG_INCOMPLETE,
        )
    if pod.reason == "ApplicationRejected":
        what = f"was rejected by YuniKorn ({quoted(pod.message)})"
        return Cause(what, "check that the queue exists and is large enough for the gang", Reason.REFUSED)
    return None


def _out_of_memory(role: Role | None, container: Container) -> Cause:
    spec = role.template["spec"] if role else {}
    own = (each for each in containers_of(spec) if each["name"] == container.name)
    found: Json = next(own, {})
    if limit := found.get("resources", {}).get("limits", {}).get("memory"):
        what = f"was killed for using more than its {limit} of memory"
        return Cause(what, "raise resources.limits.memory, or use less", Reason.OUT_OF_MEMORY)
    return Cause(
        "was killed for lack of memory",
        "ask for more memory under resources, or use less",
        Reason.OUT_OF_MEMORY,
    )


def _did_not_start(run: Run) -> Cause:
    if run.exit_code == 127 or NOT_FOUND.search(run.message):
        name = re.search(r'exec: \\?"([^"\\]+)|([^\s:]+): (?:command )?not found', run.message)
        command = f"the command {quoted(name[1] or name[2])}" if name else "its command"
        remedy = "check the spelling, and that the image has it on its PATH"
        return Cause(f"could not find {command}", remedy, Reason.COMMAND_NOT_FOUND)
    if run.exit_code == 126:
        return Cause(
            "could not run its command (exit code 126)", "make the file executable", Reason.START_ERROR
        )
    what = f"could not be started ({quoted(run.message.rpartition('OCI runtime create failed: ')[2])})"
    return Cause(what, "check its command, working directory and mounts", Reason.START_ERROR)


def _is_probe_kill(notice: Notice, container: Container) -> bool:
    return notice.reason == "Killing" and notice.message.startswith(f"Container {container.name} failed ")


def _by_exit_code(run: Run) -> Cause:
    remedy = _remedy_for(run.exit_code)
    if not run.failed:
        remedy = "set restartPolicy to OnFailure or Never for a program that ends"
    return Cause(how_it_ended(run.exit_code), remedy)
