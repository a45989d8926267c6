"""What a run learns without asking the service: from the API server, and from the webhooks that arrive."""

import json
import threading
from collections import Counter, defaultdict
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
class PodRun:
    """A pod whose container was seen to run, so that it has a log."""

    uid: str
    name: str
    job_id: str
    attempt: int
    has_controller: bool = False
    deleted_while_running: bool = False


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
    # By UID.
    runs: dict[str, PodRun] = field(default_factory=dict)
    # The UIDs of the pods that the run itself deleted.
    taken: set[str] = field(default_factory=set)


@dataclass
class _Live:
    """The live pods, kept so that an event costs the same however many there are."""

    # By job id and UID.
    pods: defaultdict[str, dict[str, Object]] = field(default_factory=lambda: defaultdict(dict))
    # By namespace and quota.
    held: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By sweep's name.
    trials: Counter[str] = field(default_factory=Counter)

    def update(self, pod: Object, *, is_live: bool) -> None:
        namespace, uid = pod["metadata"]["namespace"], pod["metadata"]["uid"]
        pods = self.pods[_attempt_of(pod)[0]]
        had_any, had_it = bool(pods), pods.pop(uid, None) is not None
        if is_live:
            pods[uid] = pod
        self.held[namespace, GPU] += (is_live - had_it) * _gpus_of(pod)
        self.held[namespace, "jobs"] += bool(pods) - had_any
        self.trials[_sweep_of(pod)] += bool(pods) - had_any


class ClusterWitness:
    """Watches the API server directly. Pods' events come in one order, so its sums are exact."""

    def __init__(self, kube: Kube, namespaces: list[str]) -> None:
        self.kube, self.namespaces = kube, namespaces
        self.seen = Sightings()
        self._live = _Live()
        self._has_pod: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        for path in WATCHED:
            threading.Thread(target=self._keep_following, args=[path], daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for event in self._has_pod.values():
                event.set()

    def wait_for_pod(self, job_id: str) -> None:
        with self._lock:
            event = self._closed if self._closed.is_set() else self._has_pod[job_id]
        event.wait()

    def live_pods(self, job_id: str) -> list[Object]:
        with self._lock:
            return list(self._live.pods[job_id].values())

    def take(self, pod: Object) -> None:
        """Deletes a pod behind the service's back."""
        self.seen.taken.add(pod["metadata"]["uid"])
        self.kube.delete(f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}")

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
        with self._lock:
            if path == PODS:
                self._live = _Live()
            for obj in listing["items"]:
                self._note(obj, is_gone=False)
        for event in self.kube.watch(path, listing["metadata"]["resourceVersion"], labelSelector=JOB_LABEL):
            with self._lock:
                if event["type"] == "ERROR" or self._closed.is_set():
                    return
                self._note(event["object"], is_gone=event["type"] == "DELETED")

    def _note(self, obj: Object, *, is_gone: bool) -> None:
        if not self._is_ours(obj):
            return
        metadata, (job_id, attempt) = obj["metadata"], _attempt_of(obj)
        self.seen.objects[job_id][attempt, obj["kind"], metadata["name"]].add(metadata["uid"])
        if obj["kind"] == "Pod":
            self._has_pod[job_id].set()
            self._note_run(obj)
            self._note_load(obj, is_live=not is_gone and obj["status"]["phase"] not in FINAL_PHASES)

    def _note_run(self, pod: Object) -> None:
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        uid, is_deleted = metadata["uid"], "deletionTimestamp" in metadata
        # A simulated node also ends a pod that is deleted before it has started.
        if uid not in self.seen.runs and (phase == "Running" or (phase in FINAL_PHASES and not is_deleted)):
            has_controller = any(owner["kind"] == "Job" for owner in metadata.get("ownerReferences", ()))
            self.seen.runs[uid] = PodRun(uid, metadata["name"], *_attempt_of(pod), has_controller)
        if is_deleted and phase == "Running":
            self.seen.runs[uid].deleted_while_running = True

    def _note_load(self, pod: Object, *, is_live: bool) -> None:
        seen, live, job_id = self.seen, self._live, _attempt_of(pod)[0]
        live.update(pod, is_live=is_live)
        if len(set(map(_attempt_of, live.pods[job_id].values()))) > 1:
            seen.overlaps.add(job_id)
        if sweep := _sweep_of(pod):
            seen.trials_at_once[sweep] = max(live.trials[sweep], seen.trials_at_once.get(sweep, 0))
        for name in ("jobs", GPU):
            key = pod["metadata"]["namespace"], name
            seen.peaks[key] = max(live.held[key], seen.peaks.get(key, 0))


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
        # The ids of the jobs that say that they ended while the log store failed.
        self.met_store_failure: set[str] = set()


class _Delivery(BaseHTTPRequestHandler):
    server: WebhookWitness

    def do_POST(self) -> None:
        with suppress(OSError, ValueError):  # The sender was killed halfway.
            job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"]
            self.server.told[job["id"]][self.headers["webhook-id"]] = job["state"]
            if "log store failed" in job["message"]:
                self.server.met_store_failure.add(job["id"])
            self.send_response(204)
            self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass
