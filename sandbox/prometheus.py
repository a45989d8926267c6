"""A real Prometheus on loopback, and what it scrapes in a stack: the kubelet and a stand-in for GPUs."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import httpx

from sandbox import REPOSITORY, programs
from sandbox.control_plane import ControlPlane
from sandbox.kube import Object
from sandbox.nodes import real_config
from sandbox.process import Process
from sandbox.state import kept_port, private_folder

PACKAGES = ("prometheus==2.34.0",)
SCRAPE_SECONDS = 5


def promtool() -> Path:
    """conda-forge's package lacks it."""
    return Path(shutil.which("promtool") or programs.debian("prometheus") / "usr/bin/promtool")


class Prometheus(Process):
    def __init__(self, folder: Path, scrapes: Sequence[Object], seconds: int = SCRAPE_SECONDS) -> None:
        address = f"127.0.0.1:{kept_port(private_folder(folder) / 'port')}"
        self.url = f"http://{address}"
        config = {"global": {"scrape_interval": f"{seconds}s"}, "scrape_configs": list(scrapes)}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        super().__init__(
            [
                programs.conda(PACKAGES) / "bin/prometheus",
                f"--web.listen-address={address}",
                "--storage.tsdb.retention.time=1d",
            ],
            log=folder / "prometheus.log",
            ready=self._answers,
        )

    def _answers(self) -> bool:
        try:
            return httpx.get(f"{self.url}/-/ready", trust_env=False).is_success
        except httpx.TransportError:
            return False


def target(name: str, port: int, **options: object) -> Object:
    return {"job_name": name, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}], **options}


def monitor_real_node(folder: Path, plane: ControlPlane) -> tuple[Prometheus, Process]:
    """The Prometheus, and the exporter of the node's pretend GPUs."""
    port = kept_port(private_folder(folder) / "exporter-port")
    kubelet = target(
        "kubelet",
        plane.port,
        scheme="https",
        metrics_path=f"/api/v1/nodes/{real_config.NAME}/proxy/metrics/resource",
        authorization={"credentials_file": str(plane.folder / "token")},
        tls_config={"ca_file": str(plane.certificate)},
    )
    gpus = target("gpus", port)
    # As in a cluster, where the exporter's own pod takes these labels and a job's become `exported_pod`.
    gpus["static_configs"][0]["labels"] = {"namespace": "gpu-operator", "pod": "dcgm-exporter"}
    prometheus = Prometheus(folder, [kubelet, gpus])
    arguments = [str(port), plane.url, plane.folder, prometheus.url]
    command = [sys.executable, "-m", "sandbox.nodes.gpu_exporter", *map(str, arguments)]
    return prometheus, Process(command, log=folder / "gpu-exporter.log", cwd=REPOSITORY)
