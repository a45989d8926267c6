"""One fault run: users and faults side by side, then the recovery, then the evidence."""

import random
import secrets
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field, replace

from jobsvc.specs.identity import FINALIZER
from sandbox.chaos.checks import Evidence, violations
from sandbox.chaos.faults import CREATE_FAULTS, UNSEEN_END, Faults
from sandbox.chaos.report import Result
from sandbox.chaos.rig import Rig, sql
from sandbox.chaos.schedules import draw_schedules, keep_schedule
from sandbox.chaos.sharing import Sharers, sharers
from sandbox.chaos.sweeps import draw_sweeps, run_sweep
from sandbox.chaos.users import Api, User
from sandbox.chaos.witnesses import ClusterWitness
from sandbox.chaos.workload import QUOTA, Order, Story, draw_orders
from sandbox.waiting import wait_for

# Each timed fault strikes once in a round of about this length.
ROUND_SECONDS = 100
JOBS_PER_CREATE_FAULT = 200
# The recovery is given up when nothing has moved for this long, which is more than any of its back-offs.
STALL_SECONDS = 180
LONGEST_RECOVERY_SECONDS = 900
TICK_SECONDS = 0.5
# What the service still means to do, apart from the job that makes workers raise.
WORK_LEFT = """
    SELECT count(*) FILTER (WHERE finished_at IS NULL), count(due_at),
        (SELECT count(next_try_at) FROM jobs_delivery)
    FROM jobs_job WHERE tenant_id IN (SELECT id FROM tenants_tenant WHERE name = ANY(%s)) AND name NOT LIKE %s
"""


@dataclass(frozen=True)
class Options:
    seed: int
    jobs: int
    seconds: float
    tenants: int = 3
    # With any, the run lasts until a whole minute has come.
    schedules: int = 0
    # Of two more tenants, who borrow and have a second cluster.
    shared_jobs: int = 0
    quota: dict[str, int] = field(default_factory=QUOTA.copy)
    # By name; None is all of them.
    faults: Collection[str] | None = None


class Run:
    def __init__(self, rig: Rig, options: Options, tell: Callable[[str], None] = lambda _: None) -> None:
        self.rig, self.options, self.tell = rig, options, tell
        self.rng = random.Random(options.seed)
        self.over = threading.Event()
        self.api = Api(rig.stack.client(), self.over)
        self.faults = Faults(rig.stack, rig.proxy, rig.twins)
        names = [*self.faults.timed, *CREATE_FAULTS]
        self.chosen = [name for name in names if options.faults is None or name in options.faults]
        self.tenants = [f"team{number}-{secrets.token_hex(2)}" for number in range(options.tenants)]
        self.witness = ClusterWitness(rig.stack.kube, list(map(self._create_tenant, self.tenants)))
        self.users = [User(self.api, self.witness, order) for order in self._orders()]
        self.sweeps = draw_sweeps(self._own_rng(), options.jobs, self.tenants, options.seconds)
        self.schedules = draw_schedules(options.schedules, self.tenants)
        order = Order("poisoned-", self.tenants[0], seconds=float("inf"), story=Story.POISONED)
        self.sharers: Sharers | None = None
        self.poisoned = User(self.api, self.witness, order)

    def execute(self) -> Result:
        schedule, shared_jobs = self._schedule(), self.options.shared_jobs
        with (
            closing(self.api.http),
            sharers(self.rig, self.api) if shared_jobs else nullcontext() as self.sharers,
            ThreadPoolExecutor(
                len(self.users) + len(self.sweeps) + len(self.schedules) + len(schedule) + 2 * shared_jobs
            ) as threads,
        ):
            try:
                self._poison_a_job()
                began = time.monotonic()
                acting = [threads.submit(user.follow_order) for user in self.users]
                acting += [threads.submit(run_sweep, self.api, receipt) for receipt in self.sweeps]
                seconds = self.options.seconds
                acting += [threads.submit(keep_schedule, self.api, each, seconds) for each in self.schedules]
                if self.sharers:
                    orders = self.sharers.orders(self._own_rng(), shared_jobs, seconds)
                    acting += [threads.submit(self.sharers.submit, order) for order in orders]
                striking = [threads.submit(self._strike, *entry) for entry in schedule]
                while _unfinished(striking):
                    self._tick()
                self.api.pause(began + self.options.seconds - time.monotonic())
                calm = time.monotonic()
                unfinished, *_ = self._work_left(self.poisoned.order.prefix)
                self._recover(acting, self.poisoned.order.prefix)
                recovered = time.monotonic()
                self.poisoned.act("cancel")
                self._recover([])
                evidence = self._evidence()
            finally:
                self.over.set()
                self.witness.close()
        struck = {name: self.faults.struck[name] for name in self.chosen}
        return Result(
            evidence,
            violations(evidence),
            struck,
            self.faults.revived,
            self.api.retries,
            unfinished,
            calm - began,
            recovered - calm,
        )

    def _create_tenant(self, name: str) -> str:
        namespace = self.api.call("POST", "", json={"name": name, "quota": self.options.quota})["namespace"]
        self.api.call("POST", f"{name}/webhooks", json={"url": self.rig.webhooks.url})
        return str(namespace)

    def _orders(self) -> list[Order]:
        """Jobs that are left alone carry the faults that wait for a create, so none waits in vain."""
        options = self.options
        orders = draw_orders(self.rng, options.jobs, self.tenants, options.seconds)
        waiting = [name for name in self.chosen if name in CREATE_FAULTS]
        waiting *= 1 + options.jobs // JOBS_PER_CREATE_FAULT
        plain = [index for index, order in enumerate(orders) if order.story is Story.LEFT_ALONE]
        for name, index in zip(waiting, plain, strict=False):
            order = orders[index]
            if CREATE_FAULTS[name][0] == "jobs":
                order = replace(order, kind="batch")
            elif order.kind == "batch" or name == UNSEEN_END:
                order = replace(order, kind="pytorch")
            orders[index] = order
            self.faults.lie_in_wait(name, order)
        return orders

    def _schedule(self) -> list[tuple[float, str, random.Random]]:
        timed = [name for name in self.chosen if name in self.faults.timed]
        rounds = max(round(self.options.seconds / ROUND_SECONDS), 1)
        names = [name for _ in range(rounds) for name in self.rng.sample(timed, len(timed))]
        return [
            (self.options.seconds * (slot + self.rng.random()) / len(names), name, self._own_rng())
            for slot, name in enumerate(names)
        ]

    def _own_rng(self) -> random.Random:
        """For one thread, whose draws then do not depend on the others'."""
        return random.Random(self.rng.random())

    def _strike(self, at: float, name: str, rng: random.Random) -> None:
        self.api.pause(at)
        self.tell(f"{at:5.0f} s  {name}")
        self.faults.strike(name, rng)

    def _poison_a_job(self) -> None:
        """A running job whose stored manifest no longer makes sense, as after a bad upgrade."""
        user, stack = self.poisoned, self.rig.stack

        def has(reason: str) -> bool:
            return bool(
                sql(stack, "SELECT 1 FROM jobs_job WHERE id = %s AND reason = %s", user.job_id, reason)
            )

        user.submit()
        wait_for(lambda: has("running"), LONGEST_RECOVERY_SECONDS, "the first job to run")
        sql(stack, "UPDATE jobs_jobspec SET manifest = '{}' WHERE job_id = %s", user.job_id)
        sql(stack, "UPDATE jobs_job SET due_at = now() WHERE id = %s", user.job_id)

    def _recover(self, acting: list[Future[None]], except_prefix: str = "-") -> None:
        """Waits until the service believes that it has done everything, or has stopped making progress."""
        began = moved = time.monotonic()
        seen = set()
        while (now := time.monotonic()) < min(moved + STALL_SECONDS, began + LONGEST_RECOVERY_SECONDS):
            left = (
                _unfinished(acting),
                *self._work_left(except_prefix),
            )
            if not any(left):
                return
            if left not in seen:
                seen.add(left)
                moved = now
            self._tick()
        self.tell("The service did not finish its work in time")

    def _work_left(self, except_prefix: str) -> tuple[int, ...]:
        tenants = self.tenants + (self.sharers.tenants if self.sharers else [])
        return sql(self.rig.stack, WORK_LEFT, tenants, f"{except_prefix}%")[0]

    def _tick(self) -> None:
        self.api.pause(TICK_SECONDS)
        self.faults.supervise()

    def _evidence(self) -> Evidence:
        jobs = {job["id"]: job for tenant in self.tenants for job in self.api.listed(f"{tenant}/jobs")}
        events = {
            job_id: [
                event
                for event in self.api.call("GET", f"{job['tenant']}/jobs/{job_id}/events")["results"]
                if event["source"] == "service"
            ]
            for job_id, job in jobs.items()
        }
        return Evidence(
            quota=self.options.quota,
            receipts=[user.receipt for user in (*self.users, self.poisoned)],
            server_errors=list(self.api.server_errors),
            seen=self.witness.seen,
            held=[
                obj["metadata"]["name"]
                for obj in self.witness.leftovers()
                if FINALIZER in obj["metadata"].get("finalizers", ())
            ],
            leftovers=self._leftovers(),
            webhooks=dict(self.rig.webhooks.told),
            jobs=jobs,
            events=events,
            sweeps=self.sweeps,
            schedules=self.schedules,
            sharing_faults=list(self.sharers.faults()) if self.sharers else [],
            in_use={tenant: self.api.call("GET", tenant)["in_use"] for tenant in self.tenants},
        )

    def _leftovers(self) -> list[str]:
        def is_settled() -> bool:
            """Kubernetes itself still removes what has lost its owner, but never an owner."""
            left = self.witness.leftovers()
            return not left or any("ownerReferences" not in obj["metadata"] for obj in left)

        with suppress(TimeoutError):
            wait_for(is_settled, STALL_SECONDS)
        return [f"{obj['kind']} {obj['metadata']['name']}" for obj in self.witness.leftovers()]


def _unfinished(threads: list[Future[None]]) -> int:
    done, busy = wait(threads, 0)
    for thread in done:
        thread.result()  # Raises what it met.
    return len(busy)
