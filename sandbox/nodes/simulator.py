"""The kubelets of simulated nodes. Arguments: the control plane's folder and URL, then node names."""

import math
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import httpx

from sandbox import say
from sandbox.control_plane import NODE_SOCKET
from sandbox.kube import Kube, KubeError, Object
from sandbox.nodes import simulated_pods, tunnel

FAULT = "CUDA error: uncorrectable ECC error encountered\n"
# The same at every read, or the line would be taken for a new one each time.
LOG_TIME = simulated_pods.timestamp(time.time())
LAST_LINE_TIME = simulated_pods.timestamp(time.time() + 1)
LONGEST_FOLLOW_SECONDS = 60
BOUND_PODS = {"fieldSelector": "spec.nodeName!="}
WRITERS = 8


class Simulator:
    def __init__(self, kube: Kube, nodes: list[str]) -> None:
        self.kube = kube
        self.nodes = set(nodes)
        self.waiting: dict[str, tuple[float, Object]] = {}  # By UID: when the pod is due, and the pod.
        self.faulty: set[str] = set()
        self.on_faulty: set[str] = set()  # As NAMESPACE/NAME.
        # The pods that sign off, by NAMESPACE/NAME: the UID, and whether it has ended.
        self.endings: dict[str, tuple[str, threading.Event]] = {}
        self.lock = threading.Lock()
        self.writers = ThreadPoolExecutor(WRITERS)

    def follow_pods(self) -> None:
        listing = self.kube.get("/api/v1/pods", **BOUND_PODS)
        for pod in listing["items"]:
            self.remember(pod, simulated_pods.due(self.as_run(pod)))
        for event in self.kube.watch("/api/v1/pods", listing["metadata"]["resourceVersion"], **BOUND_PODS):
            if event["type"] == "ERROR":
                return
            pod = event["object"]
            self.remember(
                pod, math.inf if event["type"] == "DELETED" else simulated_pods.due(self.as_run(pod))
            )

    def find_faulty_nodes(self) -> None:
        nodes = self.kube.items("/api/v1/nodes", labelSelector=f"{simulated_pods.FAULTY}=true")
        self.faulty = {node["metadata"]["name"] for node in nodes}

    def as_run(self, pod: Object) -> Object:
        name = _name_of(pod)
        if pod["spec"]["nodeName"] not in self.faulty:
            self.on_faulty.discard(name)
            return pod
        self.on_faulty.add(name)
        return simulated_pods.doomed(pod)

    def remember(self, pod: Object, due: float) -> None:
        name, uid = _name_of(pod), pod["metadata"]["uid"]
        signs_off = simulated_pods.SIGNS_OFF in pod["metadata"].get("annotations", ())
        if signs_off and (name not in self.endings or self.endings[name][0] != uid):
            self.endings[name] = uid, threading.Event()
        with self.lock:
            if due < math.inf and pod["spec"]["nodeName"] in self.nodes:
                self.waiting[pod["metadata"]["uid"]] = (due, pod)
            else:
                self.waiting.pop(pod["metadata"]["uid"], None)

    def advance_due_pods(self) -> None:
        now = time.time()
        with self.lock:
            due = [uid for uid, (when, _) in self.waiting.items() if when <= now]
            pods = [self.waiting.pop(uid)[1] for uid in due]
        list(self.writers.map(self.advance, pods))

    def advance(self, pod: Object) -> None:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        try:
            if pod["status"]["phase"] in simulated_pods.FINAL_PHASES:
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
                self.kube.request("DELETE", path, json=options)
            else:
                status = simulated_pods.next_status(self.as_run(pod), time.time())
                uid, ended = self.endings.get(_name_of(pod), ("", None))
                if ended and uid == metadata["uid"] and status["phase"] in simulated_pods.FINAL_PHASES:
                    ended.set()  # First, as a container writes its last line before its end is known.
                self.kube.request("PUT", f"{path}/status", json=pod | {"status": status})
        except (KubeError, httpx.TransportError) as error:
            # After a 404 or a 409 the watch brings the news.
            if not isinstance(error, KubeError) or error.status not in (404, 409):
                say(f"{path}: {error}")
                with self.lock:
                    self.waiting.setdefault(metadata["uid"], (time.time() + 1, pod))

    def renew_leases(self) -> None:
        """Without them the controller manager would mark the nodes as lost."""
        for name in self.nodes:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            self.kube.apply(
                {
                    "apiVersion": "coordination.k8s.io/v1",
                    "kind": "Lease",
                    "metadata": {"name": name, "namespace": "kube-node-lease"},
                    "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": now},
                }
            )


def _name_of(pod: Object) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def answer_for_logs(
    simulator: Simulator, tls: ssl.SSLContext, connection: socket.socket, _: tunnel.Address
) -> None:
    with tls.wrap_socket(connection, server_side=True) as secure, secure.makefile("rb") as request:
        first_line = request.readline()
        while request.readline().strip():
            pass
        status = "200 OK" if b" /containerLogs/" in first_line else "404 Not Found"
        pod = "/".join(first_line.decode().split("/")[2:4])
        stamped = b"timestamps=true" in first_line
        stamp = f"{LOG_TIME} " * stamped
        text = stamp + simulated_pods.LOG + (stamp + FAULT) * (pod in simulator.on_faulty)
        uid, ended = simulator.endings.get(pod, ("", None))
        if ended and ended.wait(LONGEST_FOLLOW_SECONDS if b"follow=true" in first_line else 0):
            text += f"{LAST_LINE_TIME} " * stamped + simulated_pods.last_line(uid)
        headers = f"Content-Type: text/plain\r\nContent-Length: {len(text)}\r\nConnection: close"
        secure.sendall(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}".encode())


def repeat(action: Callable[[], None], pause: float) -> None:
    while True:
        with suppress(KubeError, httpx.TransportError):  # The API server may be down for a while.
            action()
        time.sleep(pause)


def main(folder: Path, url: str, nodes: list[str]) -> None:
    simulator = Simulator(Kube(url, (folder / "token").read_text(), folder / "tls.crt"), nodes)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    with chdir(folder):  # A socket's path is limited to 108 bytes, which the folder's own may exceed.
        tunnel.serve_api_server(Path(NODE_SOCKET), partial(answer_for_logs, simulator, tls))
    for action, pause in (
        (simulator.follow_pods, 1),
        (simulator.renew_leases, 10),
        (simulator.find_faulty_nodes, 1),
    ):
        threading.Thread(target=repeat, args=[action, pause], daemon=True).start()
    repeat(simulator.advance_due_pods, 0.1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
