"""Two more tenants of a fault run, who share a second cluster, borrow there, and spill over to the first."""

import random
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import httpx

from jobsvc.specs.identity import JOB_LABEL
from sandbox.chaos.rig import Rig
from sandbox.chaos.users import Api
from sandbox.chaos.witnesses import PODS, ClusterWitness
from sandbox.chaos.workload import Order, manifest_of
from sandbox.control_plane import ControlPlane
from sandbox.kube import Kube, KubeError, Object
from sandbox.nodes import GPU, GPUS_PER_NODE
from sandbox.nodes.simulated import SimulatedNodes
from sandbox.nodes.simulated_pods import FINAL_PHASES

SECOND = "second"
QUOTA_ON_FIRST = 2
# Each tenant's jobs come in bursts of this many, the other's a little later, so that borrowers give way.
BURST, SECONDS_BEHIND = 4, 6


class CrossWitness(ClusterWitness):
    """Also notes a job that gets a pod here while it has a live one in the other cluster."""

    def __init__(self, kube: Kube, namespaces: list[str], other: Kube) -> None:
        self._other, self._asked = other, set[str]()
        super().__init__(kube, namespaces)

    def _note(self, obj: Object, *, is_gone: bool) -> None:
        super()._note(obj, is_gone=is_gone)
        metadata = obj["metadata"]
        if obj["kind"] != "Pod" or not self._is_ours(obj) or metadata["uid"] in self._asked:
            return
        self._asked.add(metadata["uid"])
        job_id = metadata["labels"][JOB_LABEL]
        with suppress(KubeError, httpx.TransportError):  # The API server is being restarted.
            # This one again too, as the watch may be behind.
            if all(_has_live_pod(kube, job_id) for kube in (self._other, self.kube)):
                self.seen.overlaps.add(job_id)


def _has_live_pod(kube: Kube, job_id: str) -> bool:
    pods = kube.items(PODS, labelSelector=f"{JOB_LABEL}={job_id}")
    return any(pod["status"]["phase"] not in FINAL_PHASES for pod in pods)


class Sharers:
    def __init__(self, api: Api, first: Kube, second: Kube) -> None:
        self.api, self.tenants = api, [f"sharer{number}-{secrets.token_hex(2)}" for number in range(2)]
        namespaces = [self._create_tenant(name) for name in self.tenants]
        self.witnesses = CrossWitness(first, namespaces, second), CrossWitness(second, namespaces, first)
        self.sent: dict[str, str] = {}

    def _create_tenant(self, name: str) -> str:
        limits = {"quota": {GPU: GPUS_PER_NODE // 2}, "borrow_up_to": {GPU: GPUS_PER_NODE}}
        namespace = self.api.call("POST", "", json={"name": name, "cluster": SECOND} | limits)["namespace"]
        self.api.call("PUT", f"{name}/clusters/default", json={"quota": {GPU: QUOTA_ON_FIRST}})
        return str(namespace)

    def orders(self, rng: random.Random, count: int, seconds: float) -> Iterator[Order]:
        for first in range(0, count, 2 * BURST):
            at, (one, other) = seconds * first / count, rng.sample(self.tenants, 2)
            for number in range(first, first + BURST):
                borrower = Order(f"cheap{number}-", one, pods=2, seconds=2 * SECONDS_BEHIND, submit_at=at)
                yield borrower
                yield replace(borrower, prefix=f"own{number}-", tenant=other, seconds=2)

    def submit(self, order: Order) -> None:
        is_borrower = order.prefix.startswith("cheap")
        self.api.pause(0 if is_borrower else SECONDS_BEHIND)
        manifest = manifest_of(order)
        manifest["metadata"]["annotations"] = {"jobsvc/preemptible": str(is_borrower).lower()}
        headers = {"Idempotency-Key": order.prefix}
        self.sent[order.prefix] = self.api.call(
            "POST", f"{order.tenant}/jobs", json=manifest, headers=headers
        )["id"]

    def faults(self) -> Iterator[str]:
        jobs = [job for tenant in self.tenants for job in self.api.listed(f"{tenant}/jobs")]
        if sorted(job["id"] for job in jobs) != sorted(self.sent.values()):
            yield f"{len(self.sent)} jobs were acknowledged, and {len(jobs)} exist"
        gave_way = 0
        for job in jobs:
            events = self.api.call("GET", f"{job['tenant']}/jobs/{job['id']}/events")["results"]
            stops = [
                each["reason"]
                for each in events
                if (each["source"], each["state"]) == ("service", "stopping")
            ]
            gave_way += stops.count("reclaimed")
            yield from (f"{job['name']} {fault}" for fault in self._faults_of(job, stops))
        on_first = self.witnesses[0].seen
        for (namespace, name), peak in on_first.peaks.items():
            if name == GPU and peak > QUOTA_ON_FIRST:
                yield f"The pods of {namespace} held {peak} {GPU} where it may not borrow"
        for witness in self.witnesses:
            yield from (f"{obj['kind']} {obj['metadata']['name']} is left" for obj in witness.leftovers())
        if not gave_way or not on_first.peaks:
            yield "No job gave way, or none spilled over, so the run shows too little"

    def _faults_of(self, job: Object, stops: list[str]) -> Iterator[str]:
        made = [witness.seen.objects[job["id"]] for witness in self.witnesses]
        if job["state"] != "succeeded" or not any(made):
            yield f"is {job['state']}, having made {sum(map(len, made))} objects: {job['message']}"
        if "reclaimed" in stops and not job["preemptible"]:
            yield "gave way, though it is not preemptible"
        if job["attempt"] > 1 + stops.count("reclaimed") + stops.count("moved"):
            yield f"had {job['attempt']} attempts, having been stopped for {stops}"
        if made[0].keys() & made[1].keys() or any(len(uids) > 1 for each in made for uids in each.values()):
            yield "had an object made twice in one attempt"
        if any(job["id"] in witness.seen.overlaps for witness in self.witnesses):
            yield "had live pods of two attempts at once"


@contextmanager
def sharers(rig: Rig, api: Api) -> Iterator[Sharers]:
    """The second cluster has one node. The faults of the proxy and the API server strike only the first."""
    with ExitStack() as undo:
        second = ControlPlane(rig.stack.folder.parent / SECOND)
        for server in (second, SimulatedNodes(second)):
            undo.callback(server.stop)
            server.start()
        cluster = {"name": SECOND, "kubeconfig": str(second.service_kubeconfig)}
        api.http.post("/api/v1/clusters", json=cluster).raise_for_status()
        made = Sharers(api, rig.stack.kube, second.kube)
        for witness in made.witnesses:
            undo.callback(witness.close)
        yield made
