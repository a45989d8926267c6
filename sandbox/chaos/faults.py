"""The faults: those that strike at a time, and those that wait in the proxy for one job's create."""

import os
import random
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

import httpx

from sandbox.chaos.link import Link
from sandbox.chaos.proxy import Harm, Request, Trap
from sandbox.chaos.rig import Rig
from sandbox.chaos.witnesses import ClusterWitness
from sandbox.chaos.workload import TTL_SECONDS, Order
from sandbox.kube import KubeError
from sandbox.nodes.simulated_pods import FINAL_PHASES
from sandbox.process import Process
from sandbox.waiting import wait_for

LONGEST_OUTAGE_SECONDS = 3
# The first partition of each link may be longer.
BRIEF_PARTITION_SECONDS = 2, 6
LONGEST_SILENCE_SECONDS = 60
# In a spell of trouble this share of requests is spoilt, until there have been this many reads and writes.
SPOILT_SHARE, SPOILT_REQUESTS = 0.3, 4
UNSEEN_END = "stop the service while a pod finishes and is deleted"
LONGEST_POD_SECONDS, LONGEST_JOB_SECONDS = 180, 300
# By name: the resource whose create is struck, how, and whether the workers die before the answer.
CREATE_FAULTS = {
    "kill the workers between a Service's create and its record": ("services", Harm.CUT, True),
    "kill the workers between a pod's create and its record": ("pods", Harm.CUT, True),
    "kill the workers between a Job's create and its record": ("jobs", Harm.CUT, True),
    "lose the reply to a Service's create": ("services", Harm.CUT, False),
    "lose the reply to a pod's create": ("pods", Harm.CUT, False),
    "lose the reply to a Job's create": ("jobs", Harm.CUT, False),
    "hang a pod's create": ("pods", Harm.HANG, False),
    UNSEEN_END: ("pods", Harm.CUT, True),
}

# Its arguments: what to call each time that it strikes, and its own random numbers.
Fault = Callable[[Callable[[], None], random.Random], None]


class Faults:
    """`send_a_job` submits one more job, for a fault that may come when all others have ended."""

    def __init__(
        self, rig: Rig, witness: ClusterWitness, send_a_job: Callable[[], None], partition_seconds: float
    ) -> None:
        stack, proxy = rig.stack, rig.proxy
        self.stack, self.proxy, self.twins, self.webhooks = stack, proxy, rig.twins, rig.webhooks
        self.witness, self.send_a_job, self.partition_seconds = witness, send_a_job, partition_seconds
        self._partitioned: set[Link] = set()
        self.struck: Counter[str] = Counter()
        self.revived: Counter[str] = Counter()
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._counting = threading.Lock()
        self.timed: dict[str, Fault] = {
            **{
                f"kill {name}": partial(self._crash, self._with_twin(process))
                for name, process in stack.services.items()
            },
            "kill one worker process": self._kill_one_worker,
            "flush Redis": self._flush_redis,
            "crash Redis": partial(self._crash, [stack.redis]),
            "crash PostgreSQL": partial(self._crash, [stack.postgres]),
            "crash the API server": partial(self._crash, [proxy.control_plane.api_server]),
            "fill the log disk": self._fill_log_disk,
            "partition from the API server": partial(self._partition, rig.cluster_link),
            "partition from PostgreSQL": partial(self._partition, stack.postgres_link),
            "partition from Redis": partial(self._partition, stack.redis_link),
            "answer 429": partial(self._spoil, Harm.THROTTLE),
            "answer 500": partial(self._spoil, Harm.FAIL),
            "lose a reply": partial(self._spoil, Harm.CUT),
            "hang a list of pods": self._hang_list,
        }

    def strike(self, name: str, rng: random.Random) -> None:
        self.timed[name](partial(self._count, name), rng)

    def lie_in_wait(self, name: str, order: Order, namespace: str) -> None:
        plural, harm, kills = CREATE_FAULTS[name]

        def is_its_create(request: Request) -> bool:
            is_create = request.method == "POST" and request.path.partition("?")[0].endswith(f"/{plural}")
            return is_create and f'"{order.prefix}'.encode() in request.body

        def on_hit() -> None:
            with self._down([self.stack.services["worker"]]) if kills else nullcontext():
                if name == UNSEEN_END:
                    with self._down(self._with_twin(self.stack.services["watcher"])):
                        wait_for(
                            partial(self._delete_finished, order, namespace),
                            LONGEST_POD_SECONDS,
                            "a pod to finish",
                        )
                self._count(name)

        self.proxy.set(Trap(harm, is_its_create, on_hit))

    def supervise(self) -> None:
        """Starts what has ended by itself, as Compose and Kubernetes do."""
        for process in self.stack.services.values():
            lock = self._locks[process.name]
            if lock.acquire(blocking=False):  # Otherwise a fault keeps it down.
                try:
                    for each in self._with_twin(process):
                        self._revive(each)
                finally:
                    lock.release()

    def _delete_finished(self, order: Order, namespace: str) -> bool:
        with suppress(KubeError, httpx.TransportError):  # The API server is being restarted.
            for pod in self.stack.kube.pods(namespace, fieldSelector="status.phase!=Running"):
                if (
                    pod["metadata"]["name"].startswith(order.prefix)
                    and pod["status"]["phase"] in FINAL_PHASES
                ):
                    self.witness.take(pod)
                    return True
        return False

    def _revive(self, process: Process) -> None:
        if not process.running:
            self.revived[process.name] += 1
            process.launch()

    def _with_twin(self, process: Process) -> list[Process]:
        return [process, *filter(None, [self.twins.get(process.name)])]

    def _count(self, name: str) -> None:
        with self._counting:
            self.struck[name] += 1

    @contextmanager
    def _down(self, processes: list[Process]) -> Iterator[None]:
        with self._locks[processes[0].name]:
            for process in processes:
                self._revive(process)
                process.kill()
            try:
                yield
            finally:
                for process in processes:
                    process.start()

    def _crash(self, processes: list[Process], count: Callable[[], None], rng: random.Random) -> None:
        with self._down(processes):
            count()
            time.sleep(rng.uniform(0, LONGEST_OUTAGE_SECONDS))

    def _kill_one_worker(self, count: Callable[[], None], rng: random.Random) -> None:
        """As when memory runs out. Celery's main process lives on, unless it was still starting."""
        worker = self.stack.services["worker"]
        with self._locks[worker.name]:
            self._revive(worker)
            worker.wait_until(lambda: _children_of(worker), "the worker's processes")
            with suppress(ProcessLookupError):
                os.kill(rng.choice(_children_of(worker)), signal.SIGKILL)
            count()

    def _flush_redis(self, count: Callable[[], None], rng: random.Random) -> None:
        with self._locks[self.stack.redis.name], self.stack.redis.client() as client:
            client.flushall()
            count()

    def _fill_log_disk(self, count: Callable[[], None], rng: random.Random) -> None:
        """Until a job has ended with it, and that job's pods would usually have been removed."""
        disk = self.stack.log_disk

        def keep_full_until_met() -> bool:
            disk.fill()  # A copy that was under way frees the room of the file that it replaces.
            return len(self.webhooks.met_store_failure) > met_before

        with self._locks[disk.name], suppress(TimeoutError):
            met_before = len(self.webhooks.met_store_failure)
            try:
                disk.fill()
                self.send_a_job()
                wait_for(keep_full_until_met, LONGEST_JOB_SECONDS)
                count()
                time.sleep(2 * TTL_SECONDS)
            finally:
                disk.free()

    def _partition(self, link: Link, count: Callable[[], None], rng: random.Random) -> None:
        """It counts only if the service tries to use the link meanwhile."""
        with self._locks[link.name], link.cut(), suppress(TimeoutError):
            wait_for(link.holds_traffic, LONGEST_SILENCE_SECONDS)
            count()
            is_first = link not in self._partitioned
            self._partitioned.add(link)
            time.sleep(self.partition_seconds if is_first else rng.uniform(*BRIEF_PARTITION_SECONDS))

    def _spoil(self, harm: Harm, count: Callable[[], None], rng: random.Random) -> None:
        def is_chosen(methods: tuple[str, ...], request: Request) -> bool:
            return request.method in methods and rng.random() < SPOILT_SHARE

        # Apart, or the many reads would use up the spell before any write came.
        for methods in (("GET",), ("POST", "PATCH", "DELETE")):
            self.proxy.set(Trap(harm, partial(is_chosen, methods), count, SPOILT_REQUESTS))

    def _hang_list(self, count: Callable[[], None], rng: random.Random) -> None:
        self.proxy.set(Trap(Harm.HANG, lambda request: _lists_pods(request.path), count))


def _children_of(process: Process) -> list[int]:
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def _lists_pods(path: str) -> bool:
    return path.startswith("/api/v1/pods?") and "labelSelector" in path and "watch=" not in path
