"""Nodes that need no root. The real scheduler binds pods to them; the pods get phases but never run."""

import sys

from sandbox import REPOSITORY
from sandbox.control_plane import ControlPlane
from sandbox.kube import Object
from sandbox.nodes import GPU, GPUS_PER_NODE, PODS_PER_NODE
from sandbox.process import Process

CAPACITY = {
    "cpu": "64",
    "memory": "512Gi",
    "ephemeral-storage": "1Ti",
    "pods": str(PODS_PER_NODE),
    GPU: str(GPUS_PER_NODE),
}


class SimulatedNodes(Process):
    def __init__(
        self, control_plane: ControlPlane, count: int = 1, capacity: dict[str, str] | None = None
    ) -> None:
        self.control_plane = control_plane
        self.names = [f"simulated-{number}" for number in range(1, count + 1)]
        self.capacity = CAPACITY | (capacity or {})
        arguments = [str(control_plane.folder), control_plane.url, *self.names]
        super().__init__(
            [sys.executable, "-m", "sandbox.nodes.simulator", *arguments],
            log=control_plane.folder / "simulator.log",
            cwd=REPOSITORY,
        )

    def start(self) -> None:
        self.control_plane.scheduler.launch()
        if self.running:
            return
        kube = self.control_plane.kube
        self.control_plane.keep_only_nodes([])
        self.launch()
        for name in self.names:
            kube.create("/api/v1/nodes", self._node(name))
        self.wait_until(
            lambda: not any(node["spec"].get("taints") for node in kube.items("/api/v1/nodes")),
            "the nodes to be ready",
        )

    def _node(self, name: str) -> Object:
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        return {
            "metadata": {"name": name, "labels": labels},
            "status": {
                "capacity": self.capacity,
                "allocatable": self.capacity,
                "conditions": [{"type": "Ready", "status": "True", "reason": "Simulated"}],
                # Never dialled: the API server asks for it through the simulator's socket.
                "addresses": [{"type": "InternalIP", "address": "10.213.0.2"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            },
        }
