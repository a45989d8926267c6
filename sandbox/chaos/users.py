"""The service's users: they follow their orders, retry through outages, and keep their own record."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from sandbox import SandboxError
from sandbox.chaos.witnesses import ClusterWitness
from sandbox.chaos.workload import Order, Story, manifest_of
from sandbox.kube import KubeError, Object

RETRY_SECONDS = 1
LONGEST_POLL_SECONDS = 5
# An outage is waited out, but not a request that the service itself fails on.
MOST_FAILURES = 5


@dataclass
class Receipt:
    """What one user was told."""

    order: Order
    # From each acknowledgement of the submission.
    job_ids: list[str] = field(default_factory=list)
    done: set[str] = field(default_factory=set)
    # Actions whose answer was lost, and that were refused when sent again.
    maybe_done: set[str] = field(default_factory=set)


class Api:
    def __init__(self, http: httpx.Client, over: threading.Event) -> None:
        self.http, self.over = http, over
        self.retries = 0
        # The threads that wait for an answer.
        self.waiting: set[int] = set()
        self.server_errors: Counter[str] = Counter()

    def send(self, method: str, path: str, **options: Any) -> tuple[httpx.Response, bool]:
        """The first real answer, and whether an earlier try may have had its effect."""
        self.waiting.add(threading.get_ident())
        try:
            return self._send(method, path, **options)
        finally:
            self.waiting.remove(threading.get_ident())

    def _send(self, method: str, path: str, **options: Any) -> tuple[httpx.Response, bool]:
        is_retry, failures = False, 0
        while True:
            with suppress(httpx.TransportError):
                response = self.http.request(method, f"/api/v1/tenants/{path}", **options)
                if not response.is_server_error:
                    return response, is_retry
                if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                    self.server_errors[f"{method} {path} answered {response.status_code}"] += 1
                    if (failures := failures + 1) == MOST_FAILURES:
                        return response, is_retry
            is_retry = True
            self.retries += 1
            self.pause(RETRY_SECONDS)

    def call(self, method: str, path: str, **options: Any) -> Object:
        response, _ = self.send(method, path, **options)
        if response.is_error:
            raise SandboxError(f"{method} {path} answered {response.status_code}: {response.text}")
        return dict(response.json())

    def listed(self, path: str) -> list[Object]:
        page = self.call("GET", path, params={"limit": 1000})
        results = list(page["results"])
        while page["next"]:
            page = self.call("GET", path, params=httpx.URL(page["next"]).params)
            results += page["results"]
        return results

    def poll(self, path: str, is_done: Callable[[Object], object]) -> Object:
        seconds: float = RETRY_SECONDS
        while not is_done(answer := self.call("GET", path)):
            self.pause(seconds)
            seconds = min(seconds * 1.25, LONGEST_POLL_SECONDS)
        return answer

    def pause(self, seconds: float) -> None:
        if self.over.wait(seconds):
            raise SandboxError("The run ended first")


class User:
    def __init__(self, api: Api, witness: ClusterWitness, order: Order) -> None:
        self.api, self.witness, self.order = api, witness, order
        self.receipt = Receipt(order)

    @property
    def job_id(self) -> str:
        return self.receipt.job_ids[0]

    @property
    def path(self) -> str:
        return f"{self.order.tenant}/jobs/{self.job_id}"

    def follow_order(self) -> None:
        order = self.order
        self.submit()
        if order.story is Story.LEFT_ALONE:
            return
        if order.act_after is not None:
            self.witness.wait_for_pod(self.job_id)
            self.api.pause(order.act_after)
        if order.story is Story.EVICTED:
            self._lose_pod()
        elif order.story is Story.CANCELLED:
            self.act("cancel")
        else:
            self.act("suspend")
            if order.story is Story.ABANDONED:
                self.act("cancel")
            elif self.api.poll(self.path, lambda job: job["state"] != "stopping")["state"] == "suspended":
                self.act("resume")

    def submit(self) -> None:
        order = self.order
        options = {"json": manifest_of(order), "headers": {"Idempotency-Key": order.prefix}}
        for _ in range(1 + order.sent_twice):
            self.receipt.job_ids.append(self.api.call("POST", f"{order.tenant}/jobs", **options)["id"])

    def act(self, action: str) -> None:
        response, is_retry = self.api.send("POST", f"{self.path}/{action}")
        if response.status_code != httpx.codes.CONFLICT:
            response.raise_for_status()
            self.receipt.done.add(action)
        elif is_retry:
            self.receipt.maybe_done.add(action)

    def _lose_pod(self) -> None:
        for pod in self.witness.live_pods(self.job_id)[:1]:
            self.receipt.maybe_done.add("evict")
            with suppress(KubeError, httpx.TransportError):
                self.witness.take(pod)
