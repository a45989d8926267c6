"""One fault run: users and faults side by side, then the recovery, then the evidence."""

import random
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import psycopg

from jobsvc.specs.identity import FINALIZER
from sandbox import SandboxError
from sandbox.chaos.checks import FINAL, Evidence, violations
from sandbox.chaos.faults import CREATE_FAULTS, UNSEEN_END, Faults
from sandbox.chaos.logs import read_logs
from sandbox.chaos.report import Result
from sandbox.chaos.rig import Rig
from sandbox.chaos.schedules import draw_schedules, keep_schedule
from sandbox.chaos.script import STALL_SECONDS, Cue, Progress, Script
from sandbox.chaos.sharing import Sharers, sharers
from sandbox.chaos.sweeps import draw_sweeps, run_sweep
from sandbox.chaos.users import Api, User
from sandbox.chaos.witnesses import ClusterWitness
from sandbox.chaos.workload import QUOTA, Order, Story, draw_orders
from sandbox.waiting import wait_for

# Each fault strikes once in a round, which has about this many of the script's seconds.
ROUND_SECONDS = 100
# The script's clock stands still while this many more jobs are unfinished than the quotas let run. So faults
# meet the last jobs as they do the first, however slow the machine is, and few users wait at a time.
MOST_WAITING_JOBS = 60
MOST_THREADS = 2000
LONGEST_RECOVERY_SECONDS = 900
TICK_SECONDS = 0.5
# What the service still means to do, apart from the job that makes workers raise.
WORK_LEFT = """
    SELECT count(*) FILTER (WHERE finished_at IS NULL), count(due_at),
        (SELECT count(next_try_at) FROM jobs_delivery)
    FROM jobs_job WHERE tenant_id IN (SELECT id FROM tenants_tenant WHERE name = ANY(%s)) AND name NOT LIKE %s
"""
EVENTS = "SELECT job_id::text, state, reason FROM jobs_event ORDER BY id"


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
    # Of the first partition of each link.
    partition_seconds: float = 3
    # By name; None is all of them.
    faults: Collection[str] | None = None

    @property
    def rounds(self) -> int:
        return max(round(self.seconds / ROUND_SECONDS), 1)


class Run:
    def __init__(self, rig: Rig, options: Options, tell: Callable[[str], None] = lambda _: None) -> None:
        self.rig, self.options, self.tell = rig, options, tell
        self.rng = random.Random(options.seed)
        self.calm, self.over = threading.Event(), threading.Event()
        self.api = Api(rig.stack.client(), self.over)
        self.tenants = [f"team{number}-{secrets.token_hex(2)}" for number in range(options.tenants)]
        self.namespaces = {name: self._create_tenant(name) for name in self.tenants}
        self.witness = ClusterWitness(rig.stack.kube, list(self.namespaces.values()))
        self.faults = Faults(rig, self.witness, self._send_a_job, options.partition_seconds)
        names = [*self.faults.timed, *CREATE_FAULTS]
        self.chosen = [name for name in names if options.faults is None or name in options.faults]
        self.extra_numbers, self.began = count(), time.monotonic()
        self.orders = self._orders()
        # Those that have begun.
        self.users: list[User] = []
        self.sweeps = draw_sweeps(self._own_rng(), options.jobs, self.tenants, options.seconds)
        self.schedules = draw_schedules(options.schedules, self.tenants)
        order = Order("poisoned-", self.tenants[0], seconds=float("inf"), story=Story.POISONED)
        self.sharers: Sharers | None = None
        self.poisoned = User(self.api, self.witness, order)

    def execute(self) -> Result:
        with (
            closing(self.api.http),
            sharers(self.rig, self.api) if self.options.shared_jobs else nullcontext() as self.sharers,
            ThreadPoolExecutor(MOST_THREADS) as threads,
        ):
            try:
                mend = self._poison_a_job()
                self.began = began = time.monotonic()
                striking, acting = Script(self._strikes(), threads), Script(self._actions(), threads)
                self._play(striking, acting)
                self.calm.set()
                calm = time.monotonic()
                unfinished, *_ = self._work_left(self.poisoned.order.prefix)
                self._recover(acting, self.poisoned.order.prefix)
                recovered = time.monotonic()
                self.poisoned.act("cancel")
                self._recover(acting)
                mend()  # Its log cannot be served without its manifest.
                evidence = self._evidence()
            finally:
                self.over.set()
                self.calm.set()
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
        self.api.call("POST", f"{name}/webhooks", json={"url": self.rig.webhooks.url, "states": FINAL})
        return str(namespace)

    def _orders(self) -> list[Order]:
        """Jobs that are left alone carry the faults that wait for a create, so none waits in vain."""
        options = self.options
        orders = draw_orders(self.rng, options.jobs, self.tenants, options.seconds)
        waiting = [name for name in self.chosen if name in CREATE_FAULTS] * options.rounds
        plain = [index for index, order in enumerate(orders) if order.story is Story.LEFT_ALONE]
        for name, index in zip(waiting, plain, strict=False):
            order = orders[index]
            if CREATE_FAULTS[name][0] == "jobs":
                order = replace(order, kind="batch")
            elif order.kind == "batch" or name == UNSEEN_END:
                order = replace(order, kind="pytorch")
            orders[index] = order
            self.faults.lie_in_wait(name, order, self.namespaces[order.tenant])
        return orders

    def _actions(self) -> Iterator[Cue]:
        api, options = self.api, self.options
        yield from ((order.submit_at, partial(self._follow, order)) for order in self.orders)
        yield from ((each.order.submit_at, partial(run_sweep, api, each)) for each in self.sweeps)
        yield from ((0, partial(keep_schedule, api, each, self.calm)) for each in self.schedules)
        if self.sharers:
            for order in self.sharers.orders(self._own_rng(), options.shared_jobs, options.seconds):
                yield order.submit_at, partial(self.sharers.submit, order)

    def _follow(self, order: Order) -> None:
        user = User(self.api, self.witness, order)
        self.users.append(user)
        user.follow_order()

    def _strikes(self) -> Iterator[Cue]:
        timed = [name for name in self.chosen if name in self.faults.timed]
        names = [name for _ in range(self.options.rounds) for name in self.rng.sample(timed, len(timed))]
        for slot, name in enumerate(names):
            at = self.options.seconds * (slot + self.rng.random()) / len(names)
            yield at, partial(self._strike, name, self._own_rng())

    def _play(self, striking: Script, acting: Script) -> None:
        """Until the script's time is up and its last fault is over."""
        most_unfinished = self.options.quota["jobs"] * len(self.tenants) + MOST_WAITING_JOBS
        now, unfinished, progress = 0.0, 0, Progress()
        while striking.unfinished() or now < self.options.seconds:
            before = time.monotonic()
            self._tick()
            with suppress(psycopg.OperationalError):  # PostgreSQL is being restarted.
                unfinished, *_ = self._work_left(self.poisoned.order.prefix)
            if unfinished + len(self.api.waiting) < most_unfinished:
                now = min(now + min(time.monotonic() - before, 1), self.options.seconds)
            striking.advance(now)
            acting.advance(now)
            if progress.has_stalled((now, unfinished, acting.unfinished(), striking.unfinished())):
                raise SandboxError(
                    f"Nothing has moved for {STALL_SECONDS} s, with {unfinished} jobs unfinished"
                )

    def _own_rng(self) -> random.Random:
        """For one thread, whose draws then do not depend on the others'."""
        return random.Random(self.rng.random())

    def _strike(self, name: str, rng: random.Random) -> None:
        self.tell(f"{time.monotonic() - self.began:5.0f} s {len(self.users):6} jobs  {name}")
        self.faults.strike(name, rng)

    def _send_a_job(self) -> None:
        self._follow(Order(f"extra{next(self.extra_numbers)}-", self.tenants[0]))

    def _poison_a_job(self) -> Callable[[], object]:
        """Destroys the stored manifest of a running job, as a bad upgrade might. Returns the cure."""
        user, stack = self.poisoned, self.rig.stack

        def has(reason: str) -> bool:
            return bool(
                stack.sql("SELECT 1 FROM jobs_job WHERE id = %s AND reason = %s", user.job_id, reason)
            )

        user.submit()
        wait_for(lambda: has("running"), LONGEST_RECOVERY_SECONDS, "the first job to run")
        ((manifest,),) = stack.sql("SELECT manifest::text FROM jobs_jobspec WHERE job_id = %s", user.job_id)
        store = partial(stack.sql, "UPDATE jobs_jobspec SET manifest = %s WHERE job_id = %s")
        store("{}", user.job_id)
        stack.sql("UPDATE jobs_job SET due_at = now() WHERE id = %s", user.job_id)
        return partial(store, manifest, user.job_id)

    def _recover(self, acting: Script, except_prefix: str = "-") -> None:
        """Waits until the service believes that it has done everything, or has stopped making progress."""
        ends, progress = time.monotonic() + LONGEST_RECOVERY_SECONDS, Progress()
        while any(left := (acting.unfinished(), *self._work_left(except_prefix))):
            if progress.has_stalled(left) or time.monotonic() > ends:
                self.tell("The service did not finish its work in time")
                return
            self._tick()

    def _work_left(self, except_prefix: str) -> tuple[int, ...]:
        tenants = self.tenants + (self.sharers.tenants if self.sharers else [])
        return self.rig.stack.sql(WORK_LEFT, tenants, f"{except_prefix}%")[0]

    def _tick(self) -> None:
        self.api.pause(TICK_SECONDS)
        self.faults.supervise()

    def _evidence(self) -> Evidence:
        jobs = {job["id"]: job for tenant in self.tenants for job in self.api.listed(f"{tenant}/jobs")}
        events = defaultdict(list)
        for job_id, state, reason in self.rig.stack.sql(EVENTS):
            events[job_id].append({"state": state, "reason": reason})
        leftovers = self._leftovers()
        logs = read_logs(self.rig.stack, self.api, jobs, self.witness.seen)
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
            leftovers=leftovers,
            logs=logs,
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
