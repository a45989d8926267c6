"""A stand-in for dcgm-exporter. A pretend GPU is as busy as its pod keeps one CPU core, or as its pod says.

Arguments: the port to serve on, the API server's address, the control plane's folder, Prometheus' address.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import httpx
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from jobsvc.specs.resources import pod_requests
from sandbox.kube import Kube
from sandbox.nodes import GPU

BUSY_ANNOTATION = "sandbox.local/gpu-percent"
MEMORY_MIB = 16 * 1024
CPU_QUERY = "sum by (namespace, pod) (irate(container_cpu_usage_seconds_total[1m]))"


class PretendGpus(Collector):
    def __init__(self, kube: Kube, prometheus: str) -> None:
        self._kube, self._prometheus = kube, httpx.Client(base_url=prometheus, trust_env=False)

    def collect(self) -> Iterator[Metric]:
        busy, used, free = (
            GaugeMetricFamily(f"DCGM_FI_DEV_{name}", "Pretend", labels=["UUID", "namespace", "pod"])
            for name in ("GPU_UTIL", "FB_USED", "FB_FREE")
        )
        found = self._prometheus.get("/api/v1/query", params={"query": CPU_QUERY}).json()["data"]["result"]
        cores = {(each["metric"]["namespace"], each["metric"]["pod"]): each["value"][1] for each in found}
        for pod in self._kube.items("/api/v1/pods", fieldSelector="status.phase=Running"):
            metadata = pod["metadata"]
            whose = metadata["namespace"], metadata["name"]
            stated = metadata.get("annotations", {}).get(BUSY_ANNOTATION, "")
            percent = min(int(stated) if stated.isdecimal() else round(100 * float(cores.get(whose, 0))), 100)
            for number in range(int(pod_requests(pod["spec"]).get(GPU, 0))):
                labels = [f"GPU-{metadata['uid']}-{number}", *whose]
                busy.add_metric(labels, percent)
                used.add_metric(labels, MEMORY_MIB * percent // 100)
                free.add_metric(labels, MEMORY_MIB - MEMORY_MIB * percent // 100)
        yield from (busy, used, free)


def main(port: str, api_server: str, control_plane: str, prometheus: str) -> None:
    kube = Kube(api_server, Path(control_plane, "token").read_text(), Path(control_plane, "tls.crt"))
    registry = CollectorRegistry()
    registry.register(PretendGpus(kube, prometheus))
    _, thread = start_http_server(int(port), "127.0.0.1", registry)
    thread.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
