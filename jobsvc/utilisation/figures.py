"""A pod's use beside its request, and the advice that follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from jobsvc.specs.readable import number, share, size
from jobsvc.specs.status.pods import Pod
from jobsvc.utilisation.readings import BUSY_GPUS, CPU, GPU, GPU_MEMORY, GPU_MEMORY_SIZE, MEMORY
from jobsvc.utilisation.tallies import Tallies

GIB = 2**30
# Fewer would describe only how the job began.
LEAST_READINGS = 3
LOW_SHARE = 0.5
LOW_GPU_PERCENT = 30
# Smaller amounts are not worth anyone's time.
LEAST_SPARE_BYTES, LEAST_SPARE_CORES = GIB // 4, 0.5


@dataclass(frozen=True)
class Figure:
    """None is not known. Of GPU memory, `requested` is what the pod's GPUs have."""

    now: float | None = None
    mean: float | None = None
    peak: float | None = None
    requested: float | None = None


@dataclass(frozen=True)
class PodUse:
    name: str
    role: str
    gpus: int
    cpu_cores: Figure
    memory_bytes: Figure
    gpu_percent: Figure
    gpu_memory_bytes: Figure


@dataclass(frozen=True)
class Advice:
    code: str
    message: str


def pod_use(pod: Pod, tallies: Tallies, *, is_current: bool) -> PodUse:
    def figure(name: str, requested: float | None) -> Figure:
        if not (tally := tallies.get(name)):
            return Figure(requested=requested)
        return Figure(tally.latest if is_current and pod.active else None, tally.mean, tally.peak, requested)

    gpu_memory = tallies.get(GPU_MEMORY_SIZE)
    return PodUse(
        *(pod.name, pod.role, pod.gpus),
        figure(CPU, pod.cpus),
        figure(MEMORY, pod.memory_bytes),
        figure(GPU, 100 if pod.gpus else None),
        figure(GPU_MEMORY, gpu_memory.peak if gpu_memory else None),
    )


def advise(pods: Sequence[tuple[Pod, Tallies]]) -> Iterator[Advice]:
    """For each role, as its pods share a request. The busiest decides, so each must have been measured."""
    for role, members in groupby(pods, lambda each: each[0].role):
        started = [(pod, tallies) for pod, tallies in members if pod.started]
        if not started:
            continue
        pod = started[0][0]
        who = f"Pod {pod.name}" if len(started) == 1 else f"The busiest {role} pod"
        peaks, means = {}, {}
        for name in (CPU, MEMORY, GPU, BUSY_GPUS):
            found = [tallies[name] for _, tallies in started if name in tallies]
            if len(found) == len(started) and min(each.readings for each in found) >= LEAST_READINGS:
                peaks[name], means[name] = max(each.peak for each in found), [each.mean for each in found]
        if MEMORY in peaks:
            yield from _on_memory(who, peaks[MEMORY], pod.memory_bytes)
        if CPU in peaks:
            yield from _on_cpu(who, peaks[CPU], max(means[CPU]), pod.cpus)
        if BUSY_GPUS in peaks and peaks[BUSY_GPUS] < pod.gpus:
            used = f"{who} used {peaks[BUSY_GPUS]:.0f} of its {pod.gpus} GPU{'s' * (pod.gpus > 1)}."
            yield Advice("unused_gpus", f"{used} Start a process for each GPU, or ask for fewer.")
        elif GPU in means and (busy := fmean(means[GPU])) < LOW_GPU_PERCENT:
            remedy = "Check whether they wait for data, or try a larger batch."
            yield Advice("low_gpu_use", f"The GPUs of role {role} were {busy:.0f}% busy on average. {remedy}")


def _on_memory(who: str, peak: float, requested: float) -> Iterator[Advice]:
    found = f"{who} peaked at {share(size, peak, requested)} of memory."
    if peak < requested * LOW_SHARE and requested - peak >= LEAST_SPARE_BYTES:
        yield Advice("spare_memory", f"{found} Ask for less, but leave room: a short peak can go unseen.")
    elif peak - requested >= LEAST_SPARE_BYTES:
        yield Advice("memory_above_request", f"{found} Ask for more, or a full node evicts it first.")


def _on_cpu(who: str, peak: float, mean: float, requested: float) -> Iterator[Advice]:
    if peak < requested * LOW_SHARE and requested - peak >= LEAST_SPARE_CORES:
        found = f"{who} peaked at {share(number, peak, requested)} CPU cores."
        yield Advice("spare_cpu", f"{found} Ask for fewer, and the job may start sooner.")
    elif mean * LOW_SHARE > requested and mean - requested >= LEAST_SPARE_CORES:
        found = f"{who} used {share(number, mean, requested)} CPU cores on average."
        yield Advice("cpu_above_request", f"{found} Ask for more, or it slows down on a busy node.")
