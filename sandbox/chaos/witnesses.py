"""What a run learns without asking the service: from the API server, and from the webhooks that arrive."""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from jobsvc.specs.identity import ATTEMPT_LABEL, JOB_LABEL
from jobsvc.specs.sweeps import SWEEP_VARIABLE
from sandbox.kube import Kube, KubeError, Object
from sandbox.nodes import GPU
from sandbox.nodes.simulated_pods import FINAL_PHASES

PODS = "/api/v1/pods"
WATCHED = (PODS, "/api/v1/services", "/apis/batch/v1/jobs")
CREATED = (*WATCHED, "/api/v1/secrets", "/api/v1/configmaps")


@dataclass
class Sightings:
    # By job id: the UIDs seen under each (attempt, kind, name).
    objects: defaultdict[str, defaultdict[tuple[int, str, str], set[str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(set))
    )
    # Jobs that had live pods of two attempts at one moment.
    overlaps: set[str] = field(default_factory=set)
    # By namespace and quota: the most that live pods held at one moment.
    peaks: dict[tuple[str, str], int] = field(default_factory=dict)
    # By sweep's name: the most trials that had live pods at one moment.
    trials_at_once: dict[str, int] = field(default_factory=dict)


class ClusterWitness:
    """Watches the API server directly. Pods' events come in one order, so its sums are exact."""

    def __init__(self, kube: Kube, namespaces: list[str]) -> None:
        self.kube, self.namespaces = kube, namespaces
        self.seen = Sightings()
        self._live_pods: dict[str, Object] = {}
        self._changed = threading.Condition()
        self._closed = threading.Event()
        for path in WATCHED:
            threading.Thread(target=self._keep_following, args=[path], daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    def wait_for_pod(self, job_id: str) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: (
                    self._closed.is_set() or any(kind == "Pod" for _, kind, _ in self.seen.objects[job_id])
                )
            )

    def live_pods(self, job_id: str) -> list[Object]:
        with self._changed:
            return [pod for pod in self._live_pods.values() if _attempt_of(pod)[0] == job_id]

    def leftovers(self) -> list[Object]:
        return [obj for path in CREATED for obj in self._list(path)["items"] if self._is_ours(obj)]

    def _list(self, path: str) -> Object:
        listing = self.kube.get(path, labelSelector=JOB_LABEL)
        for obj in listing["items"]:
            obj["kind"] = listing["kind"].removesuffix("List")
        return listing

    def _is_ours(self, obj: Object) -> bool:
        return obj["metadata"]["namespace"] in self.namespaces

    def _keep_following(self, path: str) -> None:
        while not self._closed.is_set():
            with suppress(KubeError, httpx.TransportError):  # The API server is being restarted.
                self._follow(path)
            self._closed.wait(0.2)

    def _follow(self, path: str) -> None:
        listing = self._list(path)
        with self._changed:
            if path == PODS:
                self._live_pods.clear()
            for obj in listing["items"]:
                self._note(obj, is_gone=False)
        for event in self.kube.watch(path, listing["metadata"]["resourceVersion"], labelSelector=JOB_LABEL):
            with self._changed:
                if event["type"] == "ERROR" or self._closed.is_set():
                    return
                self._note(event["object"], is_gone=event["type"] == "DELETED")

    def _note(self, obj: Object, *, is_gone: bool) -> None:
        if not self._is_ours(obj):
            return
        metadata, (job_id, attempt) = obj["metadata"], _attempt_of(obj)
        self.seen.objects[job_id][attempt, obj["kind"], metadata["name"]].add(metadata["uid"])
        self._changed.notify_all()
        if obj["kind"] != "Pod":
            return
        if is_gone or obj["status"]["phase"] in FINAL_PHASES:
            self._live_pods.pop(metadata["uid"], None)
            return
        self._live_pods[metadata["uid"]] = obj
        namespace = metadata["namespace"]
        neighbours = [pod for pod in self._live_pods.values() if pod["metadata"]["namespace"] == namespace]
        attempts = set(map(_attempt_of, neighbours))
        if any(other == job_id and number != attempt for other, number in attempts):
            self.seen.overlaps.add(job_id)
        if sweep := _sweep_of(obj):
            trials = {_attempt_of(pod)[0] for pod in neighbours if _sweep_of(pod) == sweep}
            self.seen.trials_at_once[sweep] = max(len(trials), self.seen.trials_at_once.get(sweep, 0))
        held = {"jobs": len({other for other, _ in attempts}), GPU: sum(map(_gpus_of, neighbours))}
        for name, amount in held.items():
            self.seen.peaks[namespace, name] = max(amount, self.seen.peaks.get((namespace, name), 0))


def _attempt_of(obj: Object) -> tuple[str, int]:
    labels = obj["metadata"]["labels"]
    return labels[JOB_LABEL], int(labels[ATTEMPT_LABEL])


def _sweep_of(pod: Object) -> str:
    variables = pod["spec"]["containers"][0].get("env", ())
    return next((str(each["value"]) for each in variables if each["name"] == SWEEP_VARIABLE), "")


def _gpus_of(pod: Object) -> int:
    return sum(int(each["resources"].get("limits", {}).get(GPU, 0)) for each in pod["spec"]["containers"])


class WebhookWitness(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Delivery)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # By job id: the state that each delivery told of, by the delivery's id.
        self.told: defaultdict[str, dict[str, str]] = defaultdict(dict)


class _Delivery(BaseHTTPRequestHandler):
    server: WebhookWitness

    def do_POST(self) -> None:
        with suppress(OSError, ValueError):  # The sender was killed halfway.
            job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"]
            self.server.told[job["id"]][self.headers["webhook-id"]] = job["state"]
            self.send_response(204)
            self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass
