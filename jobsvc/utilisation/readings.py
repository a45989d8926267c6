"""The queries that cover all of a cluster's pods at once, and what their answers say about one pod."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from jobsvc.specs.status.pods import Pod

# By the name of a measure. One that is not known is left out.
Reading = dict[str, float]

CPU, MEMORY, GPU, GPU_MEMORY = MEASURES = ("cpu_cores", "memory_bytes", "gpu_percent", "gpu_memory_bytes")
GPU_MEMORY_SIZE, BUSY_GPUS = "gpu_memory_size", "busy_gpus"
IDLE_BELOW_PERCENT = 5
MIB = 2**20
# It must hold two scrapes, which some clusters make only once a minute.
CONTAINER_WINDOW = "3m"
# How dcgm-exporter's series name their pod: after a scrape that does not honour labels, in its old mode, and
# as they are. In the first two, `namespace` and `pod` are the exporter's own.
POD_LABELS = (("exported_namespace", "exported_pod"), ("pod_namespace", "pod_name"), ("namespace", "pod"))
_CONTAINER_ID = re.compile(r"[0-9a-f]{64}")


class Series(NamedTuple):
    labels: dict[str, str]
    value: float


def queries(namespaces: Iterable[str], matchers: str, seconds: float) -> dict[str, str]:
    """`matchers` pick the cluster out of several. A GPU counts as busy if it was within `seconds`."""
    ours = f'=~"{"|".join(sorted(namespaces))}",{matchers}'.rstrip(",")
    containers = f'{{container!="",container!="POD",namespace{ours}}}[{CONTAINER_WINDOW}]'
    by_container = "max by (namespace,pod,container,id)"
    by_gpu = f"max by ({','.join(label for pair in POD_LABELS for label in pair)},UUID,GPU_I_ID)"

    def of_gpus(metric: str, form: str = "{}") -> str:
        forms = (form.format(f"DCGM_FI_{metric}{{{namespace}{ours}}}") for namespace, _ in POD_LABELS)
        return f"{by_gpu} ({' or '.join(forms)})"

    def activity(form: str = "{}") -> str:
        # A GPU that is divided by MIG has only the second.
        return f"{of_gpus('DEV_GPU_UTIL', form)} or 100 * {of_gpus('PROF_GR_ENGINE_ACTIVE', form)}"

    return {
        # `rate` would spread a young pod's use over the whole window.
        CPU: f"{by_container} (irate(container_cpu_usage_seconds_total{containers}))",
        MEMORY: f"{by_container} (last_over_time(container_memory_working_set_bytes{containers}))",
        GPU: activity(),
        BUSY_GPUS: activity(f"max_over_time({{}}[{math.ceil(seconds)}s])"),
        GPU_MEMORY: of_gpus("DEV_FB_USED"),
        GPU_MEMORY_SIZE: f"{of_gpus('DEV_FB_USED')} + {of_gpus('DEV_FB_FREE')}",
    }


class Answers:
    def __init__(self, found: Mapping[str, Iterable[Series]]) -> None:
        self._series: defaultdict[tuple[str, str, str], list[Series]] = defaultdict(list)
        for measure, all_series in found.items():
            for series in all_series:
                pods = ((series.labels.get(ns, ""), series.labels.get(pod, "")) for ns, pod in POD_LABELS)
                if (whose := next(filter(all, pods), None)) and math.isfinite(series.value):
                    self._series[measure, *whose].append(series)

    def about(self, namespace: str, pod: Pod) -> Reading:
        def found(measure: str) -> list[Series]:
            return self._series.get((measure, namespace, pod.name), [])

        reading = {name: sum(each) for name in (CPU, MEMORY) if (each := _by_container(found(name), pod))}
        # Some of a pod's GPUs say nothing about the others.
        gpus = {
            name: each
            for name in (GPU, BUSY_GPUS, GPU_MEMORY, GPU_MEMORY_SIZE)
            if 0 < pod.gpus <= len(each := _by_gpu(found(name)))
        }
        reading |= {name: sum(gpus[name]) * MIB for name in (GPU_MEMORY, GPU_MEMORY_SIZE) if name in gpus}
        if GPU in gpus:
            reading[GPU] = fmean(gpus[GPU])
            reading[BUSY_GPUS] = sum(each >= IDLE_BELOW_PERCENT for each in gpus.get(BUSY_GPUS, gpus[GPU]))
        return reading


def _by_container(found: Sequence[Series], pod: Pod) -> list[float]:
    """The series of an earlier run, or of an earlier pod of this name, outlive it by minutes."""
    running = {
        each.name: each.run.container_id for each in pod.containers if each.run and not each.run.finished_at
    }
    values: dict[str, float] = {}
    for labels, value in found:
        name, ids = labels.get("container", ""), _CONTAINER_ID.findall(labels.get("id", ""))
        if name in running and (not ids or ids[-1] in running[name]):
            values[name] = max(value, values.get(name, 0))
    return list(values.values())


def _by_gpu(found: Sequence[Series]) -> list[float]:
    values: dict[tuple[str, str], float] = {}
    for labels, value in found:
        gpu = labels.get("UUID", ""), labels.get("GPU_I_ID", "")
        values[gpu] = max(value, values.get(gpu, 0))
    return list(values.values())


def add_up(readings: Sequence[tuple[Pod, Reading]]) -> Reading:
    """For a job's running pods together. A measure that one of them lacks is not known."""
    with_gpus = [(pod, reading) for pod, reading in readings if pod.gpus]
    total: Reading = {}
    for name in (*MEASURES, GPU_MEMORY_SIZE, BUSY_GPUS):
        among = readings if name in (CPU, MEMORY) else with_gpus
        if among and all(name in reading for _, reading in among):
            values = [reading[name] for _, reading in among]
            total[name] = fmean(values, [pod.gpus for pod, _ in among]) if name == GPU else sum(values)
    return total
