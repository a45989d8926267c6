"""What one container died of, from its status and the end of its log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jobsvc.specs.findings import Json
from jobsvc.specs.plan import Role
from jobsvc.specs.pods import containers_of
from jobsvc.specs.status.notices import Notice
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.reasons import Reason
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


@dataclass(frozen=True)
class Cause:
    # These complete "Pod X <what>; <remedy>."
    what: str
    remedy: str
    # None where nothing more is known than that it failed.
    reason: Reason | None = None
    # It reads like the result of another pod's death.
    secondary: bool = False


CUDA_OUT_OF_MEMORY = Cause(
    "ran out of GPU memory",
    "lower the batch size, use mixed precision, or shard the model over more GPUs",
    Reason.CUDA_OUT_OF_MEMORY,
)
SHARED_MEMORY_FULL = Cause(
    "ran out of shared memory",
    "mount a larger emptyDir with medium: Memory at /dev/shm, or use fewer DataLoader workers",
    Reason.SHARED_MEMORY_FULL,
)
NCCL_TIMEOUT = Cause(
    "timed out waiting for the other ranks in an NCCL operation",
    "look for a rank that hung or skipped a collective call, and set NCCL_DEBUG=INFO to check the network",
    Reason.NCCL_TIMEOUT,
    secondary=True,
)
WRONG_FORMAT = Cause(
    "could not run its command (exec format error)",
    "build the image for the node's processor, and start scripts with a #! line",
    Reason.START_ERROR,
)
DISK_FULL = Cause("ran out of disk space", "write less, or write to a larger volume", Reason.DISK_FULL)
LOST_PEER = Cause(
    "lost its connection to another process",
    "read its log and those of the other pods to see which end went away",
    secondary=True,
)
# The first match wins, so causes come before their symptoms.
LOG_SIGNS = [
    (re.compile(pattern, re.IGNORECASE), cause)
    for pattern, cause in (
        (r"exec format error", WRONG_FORMAT),
        (
            r"(CUDA|HIP)( error:)? out of memory|CUDA_ERROR_OUT_OF_MEMORY|CUBLAS_STATUS_ALLOC_FAILED",
            CUDA_OUT_OF_MEMORY,
        ),
        (r"Cuda failure.{0,5}'out of memory'|OOM when allocating tensor.*GPU", CUDA_OUT_OF_MEMORY),
        (
            r"(insufficient|out of|unable to allocate) shared memory|while creating shared memory segment",
            SHARED_MEMORY_FULL,
        ),
        (r"(/dev/shm|</torch_).*No space left|unable to write to file </torch_", SHARED_MEMORY_FULL),
        (r"No space left on device|Disk quota exceeded", DISK_FULL),
        (
            r"Watchdog caught collective operation timeout|NCCL.{0,40}timed out|NCCL timeout(?!\s*[:=])",
            NCCL_TIMEOUT,
        ),
        (
            r"Connection (reset|closed) by (remote )?peer|Broken pipe|remote process exited|ncclRemoteError",
            LOST_PEER,
        ),
        (
            r"Connection refused|DistNetworkError|RendezvousConnectionError",
            LOST_PEER,
        ),
    )
]
# Every rank warns of refused connections while it waits for the others to start.
WARNING = re.compile(r"\[W\d|warning|retry", re.IGNORECASE)
NOT_FOUND = re.compile(r"executable file not found|exec\b.*no such file or directory")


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
    lines: Sequence[str] = (),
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
    return _by_log(lines or run.message.splitlines()) or _by_exit_code(run)


def _by_log(lines: Sequence[str]) -> Cause | None:
    for sign, cause in LOG_SIGNS:
        if any(sign.search(line) and not (cause.secondary and WARNING.search(line)) for line in lines):
            return cause
    return None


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
    remedy = {
        "SIGKILL": "something outside the program killed it, most often for lack of memory on the node",
        "SIGSEGV": "native code crashed, so set PYTHONFAULTHANDLER=1 to see where",
        "SIGBUS": "this most often means a full /dev/shm, so mount an emptyDir with medium: Memory there",
        "SIGILL": "a library in the image needs instructions that the node's processor lacks",
    }.get(signal_of(run.exit_code), "read the end of its log for the cause")
    if not run.failed:
        remedy = "set restartPolicy to OnFailure or Never for a program that ends"
    return Cause(how_it_ended(run.exit_code), remedy)
