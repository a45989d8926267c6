"""The jobs of a run and what their users will do to them, all drawn from the seed."""

import random
from dataclasses import dataclass
from enum import StrEnum

from sandbox.kube import Object
from sandbox.nodes import GPU
from sandbox.nodes.simulated_pods import EXIT_CODE, RUN_SECONDS, SIGNS_OFF

KINDS = ("pytorch", "mpi", "volcano", "batch")
# Every pod asks for one GPU and a job has up to three, so either limit can be the one that binds.
QUOTA = {"jobs": 6, GPU: 12}
MOST_PODS = 3
# Any more are small, with one pod that runs for a second, as a pod costs a run more than anything else.
MOST_VARIED_JOBS = 200
SMALL_KINDS = ("pytorch", "batch")
# Not by the cluster's `leftover_seconds`, which also limits how long pods wait for a full log disk.
TTL_SECONDS = 2
TTL = {"ttlSecondsAfterFinished": TTL_SECONDS}


class Story(StrEnum):
    LEFT_ALONE = "left alone"
    CANCELLED = "cancelled"
    RESUMED = "suspended, then resumed"
    ABANDONED = "suspended, then cancelled"
    EVICTED = "loses a pod"
    POISONED = "makes every worker raise"


SHARES = {Story.LEFT_ALONE: 5, Story.CANCELLED: 2, Story.RESUMED: 2, Story.ABANDONED: 1, Story.EVICTED: 1}


@dataclass(frozen=True)
class Order:
    """One job. Its name is generated from `prefix`, so a unique name cannot stand in for idempotency."""

    prefix: str
    tenant: str
    kind: str = "pytorch"
    pods: int = 1
    seconds: float = 1
    exit_code: int = 0
    story: Story = Story.LEFT_ALONE
    # In the script's seconds.
    submit_at: float = 0
    # Sent again, as by a user who missed the answer.
    sent_twice: bool = False
    # The user acts this long after the job's first pod appears or, with None, straight after submitting.
    act_after: float | None = None

    @property
    def own_end(self) -> str:
        return "failed" if self.exit_code else "succeeded"


def draw_orders(rng: random.Random, count: int, tenants: list[str], seconds: float) -> list[Order]:
    """Kinds and stories are dealt, not drawn, so that a small run has all of them too."""
    deck = [story for story, share in SHARES.items() for _ in range(share)]
    orders = []
    for number in range(count):
        is_small = number >= MOST_VARIED_JOBS
        kinds = SMALL_KINDS if is_small else KINDS
        story, kind = deck[number % len(deck)], kinds[number % len(kinds)]
        if story is Story.EVICTED and kind == "batch":
            story = Story.LEFT_ALONE  # Its controller, not the service, would answer the loss.
        # Some race with the job's own end, and some would never end.
        is_endless = story in (Story.CANCELLED, Story.ABANDONED) and rng.random() < 0.5
        orders.append(
            Order(
                prefix=f"job{number}-",
                tenant=rng.choice(tenants),
                kind=kind,
                pods=1 if is_small else rng.randint(2 if kind == "mpi" else 1, MOST_PODS),
                seconds=float("inf") if is_endless else rng.randint(1, 1 if is_small else 4),
                exit_code=int(number % 5 == 0),
                story=story,
                submit_at=rng.uniform(0, seconds),
                sent_twice=number % 7 == 0,
                act_after=rng.uniform(0, 2) if story is Story.EVICTED or rng.random() < 0.75 else None,
            )
        )
    return orders


def manifest_of(order: Order) -> Object:
    api_version, kind, spec = {
        "pytorch": ("kubeflow.org/v1", "PyTorchJob", _pytorch),
        "mpi": ("kubeflow.org/v2beta1", "MPIJob", _mpi),
        "volcano": ("batch.volcano.sh/v1alpha1", "Job", _volcano),
        "batch": ("batch/v1", "Job", _batch),
    }[order.kind]
    metadata = {"generateName": order.prefix}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec(order)}


def _pytorch(order: Order) -> Object:
    roles = {"Master": _role(order, 1), "Worker": _role(order, order.pods - 1)}
    present = {name: role for name, role in roles.items() if role["replicas"]}
    return {"runPolicy": TTL, "pytorchReplicaSpecs": present}


def _mpi(order: Order) -> Object:
    servers = Order(order.prefix, order.tenant, order.kind, seconds=float("inf"))
    roles = {"Launcher": _role(order, 1), "Worker": _role(servers, order.pods - 1)}
    return {"runPolicy": {"backoffLimit": 0} | TTL, "mpiReplicaSpecs": roles}


def _volcano(order: Order) -> Object:
    task = {"name": "main", "replicas": order.pods, "template": _template(order)}
    return {"plugins": {"svc": [], "ssh": []}, "tasks": [task]} | TTL


def _batch(order: Order) -> Object:
    counts = {"parallelism": order.pods, "completions": order.pods, "backoffLimit": 0}
    return counts | TTL | {"template": _template(order)}


def _role(order: Order, replicas: int) -> Object:
    return {"replicas": replicas, "restartPolicy": "Never", "template": _template(order)}


def _template(order: Order) -> Object:
    container = {
        "name": order.kind,
        "image": "sandbox.local/busybox:1",
        "command": ["true"],
        "resources": {"limits": {GPU: 1}},
    }
    annotations = {RUN_SECONDS: str(order.seconds), EXIT_CODE: str(order.exit_code), SIGNS_OFF: "true"}
    return {
        "metadata": {"annotations": annotations},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }
