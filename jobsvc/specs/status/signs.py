"""The causes of failure that show in a log, and the lines by which each is known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jobsvc.specs.status.exceptions import Raised
from jobsvc.specs.status.reasons import Reason


@dataclass(frozen=True)
class Cause:
    # These complete "Pod X <what>; <remedy>."
    what: str
    remedy: str
    # None where nothing more is known than that it failed.
    reason: Reason | None = None
    # It reads like the result of another pod's death.
    secondary: bool = False
    exception: Raised | None = None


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
GPU_FAULT = Cause(
    "met a fault in a GPU's hardware",
    "resubmit the job, and tell a platform admin about the node",
    Reason.GPU_FAULT,
)
DRIVER_TOO_OLD = Cause(
    "needs a newer GPU driver than its node has",
    "use an image built for an older CUDA, or ask a platform admin for a newer driver",
    Reason.GPU_DRIVER,
)
LOCKED_MEMORY = Cause(
    "could not lock the memory that RDMA needs",
    "add the capability IPC_LOCK, or ask a platform admin to raise the nodes' memlock limit",
    Reason.LOCKED_MEMORY,
)
# The survivors of a dead peer report the same.
NETWORK_FAULT = Cause(
    "had a transfer fail on the InfiniBand or RoCE network",
    "resubmit the job, and show a platform admin the NET/IB lines of its log",
    Reason.NETWORK_FAULT,
    secondary=True,
)
PEER_MISSING = Cause(
    "gave up waiting for a rank that never joined",
    "look for a pod that started late or hung, and check that the number of ranks fits the pods",
    Reason.PEER_MISSING,
    secondary=True,
)
# The first match wins, so causes come before their symptoms.
LOG_SIGNS = [
    (re.compile(pattern, re.IGNORECASE), cause)
    for pattern, cause in (
        (r"exec format error", WRONG_FORMAT),
        (
            r"uncorrectable (ECC|NVLink) error|(cudaError|CUDA_ERROR_)(ECC|NVLink)_?Uncorrectable"
            r"|GPU has fallen off the bus|GPU is lost",
            GPU_FAULT,
        ),
        (
            r"CUDA driver version is insufficient|cudaErrorInsufficientDriver"
            r"|RuntimeError: The NVIDIA driver on your system is too old|unsatisfied condition: cuda>="
            r"|PTX was compiled with an unsupported toolchain",
            DRIVER_TOO_OLD,
        ),
        (r"ibv_(reg_mr|create_cq|create_qp).{0,80}Cannot allocate memory", LOCKED_MEMORY),
        (
            r"(CUDA|HIP)( error:)? out of memory|CUDA_ERROR_OUT_OF_MEMORY|CUBLAS_STATUS_ALLOC_FAILED",
            CUDA_OUT_OF_MEMORY,
        ),
        (r"Cuda failure.{0,5}'out of memory'|OOM when allocating tensor.{0,300}GPU", CUDA_OUT_OF_MEMORY),
        (
            r"(insufficient|out of|unable to allocate) shared memory|while creating shared memory segment",
            SHARED_MEMORY_FULL,
        ),
        (r"(/dev/shm|</torch_).{0,300}No space left|unable to write to file </torch_", SHARED_MEMORY_FULL),
        (r"No space left on device|Disk quota exceeded", DISK_FULL),
        (r"NET/IB ?: Got completion (from peer|with error)", NETWORK_FAULT),
        (
            r"RendezvousTimeoutError|Timed out after \d+ seconds waiting for clients"
            r"|Timed out initializing process group|client socket has timed out after",
            PEER_MISSING,
        ),
        (
            r"Watchdog caught collective operation timeout|NCCL.{0,40}timed out|NCCL timeout(?!\s*[:=])",
            NCCL_TIMEOUT,
        ),
        (
            r"Connection (reset|closed) by (remote )?peer|Broken pipe|remote process exited|ncclRemoteError",
            LOST_PEER,
        ),
        (
            r"Connection refused|DistNetworkError|Rendezvous(Connection|Closed)Error"
            r"|NCCL communicator was aborted|Horovod has been shut down",
            LOST_PEER,
        ),
    )
]
# Every rank warns of refused connections while it waits for the others to start.
WARNING = re.compile(r"\[W\d|warning|retry(?!_EXC)", re.IGNORECASE)


def find_sign(texts: Sequence[str], *, secondary: bool) -> Cause | None:
    log = "\n".join(text for text in texts if not (secondary and WARNING.search(text)))
    return next(
        (cause for sign, cause in LOG_SIGNS if cause.secondary == secondary and sign.search(log)), None
    )


def is_symptom(exception: str) -> bool:
    """Whether it is what a process raises because another has died."""
    causes = (cause for sign, cause in LOG_SIGNS if sign.search(exception))
    return exception.startswith("KeyboardInterrupt") or next((cause.secondary for cause in causes), False)
