"""Sweeps in a fault run: the users who send them, and what must be true of their trials."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sandbox.chaos.users import Api
from sandbox.chaos.witnesses import Sightings
from sandbox.chaos.workload import KINDS, Order, manifest_of
from sandbox.kube import Object

JOBS_PER_SWEEP, TRIALS, MAX_PARALLEL = 50, 8, 2
MOST_SWEEPS = 8


@dataclass
class SweepReceipt:
    """`order` is the job of each trial."""

    order: Order
    # From each acknowledgement of the submission, and the sweep as it was last seen.
    ids: list[str] = field(default_factory=list)
    last_seen: Object = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.order.prefix.removesuffix("-")


def draw_sweeps(rng: random.Random, jobs: int, tenants: list[str], seconds: float) -> list[SweepReceipt]:
    """They begin in the first half of the run, so that their trials are made while faults strike."""
    orders = (
        Order(
            prefix=f"sweep{number}-",
            tenant=rng.choice(tenants),
            kind=KINDS[number % len(KINDS)],
            pods=2,
            exit_code=int(number % 3 == 2),
            submit_at=rng.uniform(0, seconds / 2),
        )
        for number in range(min(1 + jobs // JOBS_PER_SWEEP, MOST_SWEEPS))
    )
    return list(map(SweepReceipt, orders))


def run_sweep(api: Api, receipt: SweepReceipt) -> None:
    order = receipt.order
    body = {"job": manifest_of(order), "indexes": f"1-{TRIALS}", "max_parallel": MAX_PARALLEL}
    for _ in range(2):
        sent = api.call(
            "POST", f"{order.tenant}/sweeps", json=body, headers={"Idempotency-Key": receipt.name}
        )
        receipt.ids.append(sent["id"])
    receipt.last_seen = api.poll(
        f"{order.tenant}/sweeps/{receipt.ids[0]}", lambda sweep: sweep["finished_at"]
    )


def faults_of(receipt: SweepReceipt, jobs: dict[str, Object], seen: Sightings) -> Iterator[str]:
    name, end = receipt.name, receipt.order.own_end
    if len(set(receipt.ids)) != 1:
        yield f"{name} was acknowledged under {len(set(receipt.ids))} ids"
    if (account := (receipt.last_seen.get("state"), receipt.last_seen.get("counts"))) != (end, {end: TRIALS}):
        yield f"{name} came to {account}, not to {TRIALS} {end}"
    trials = [job for job in jobs.values() if job["name"].startswith(receipt.order.prefix)]
    made = Counter(job["name"] for job in trials)
    for trial in (f"{name}-{number}" for number in range(1, TRIALS + 1)):
        if made[trial] != 1:
            yield f"{trial} exists {made[trial]} times"
    for job in trials:
        if (attempts := {attempt for attempt, _, _ in seen.objects[job["id"]]}) != {1}:
            yield f"{job['name']} ran in {len(attempts)} attempts"
    if (most := seen.trials_at_once.get(name, 0)) > MAX_PARALLEL:
        yield f"{name} had live pods of {most} trials at once, with a cap of {MAX_PARALLEL}"
