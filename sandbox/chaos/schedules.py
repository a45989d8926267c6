"""Schedules in a fault run: the users who keep them, and what must be true of their runs."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sandbox.chaos.users import RETRY_SECONDS, Api
from sandbox.chaos.witnesses import Sightings
from sandbox.chaos.workload import KINDS, Order, manifest_of
from sandbox.kube import Object

MINUTE = timedelta(minutes=1)


@dataclass
class ScheduleReceipt:
    """`order` is the job of each run. The schedule is due every minute."""

    order: Order
    # From each acknowledgement of the schedule.
    ids: list[str] = field(default_factory=list)
    # By the user's own clock: when it had been acknowledged, and when they began to pause it.
    kept_from: datetime | None = None
    kept_until: datetime | None = None
    # Its history, oldest first.
    runs: list[Object] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.order.prefix.removesuffix("-")


def draw_schedules(count: int, tenants: list[str]) -> list[ScheduleReceipt]:
    return [
        ScheduleReceipt(Order(f"cron{n}-", tenants[n % len(tenants)], KINDS[n % len(KINDS)], pods=2))
        for n in range(count)
    ]


def keep_schedule(api: Api, receipt: ScheduleReceipt, calm: threading.Event) -> None:
    """Has it run once by hand, and keeps it for as long as faults come, and for one due time at least."""
    order = receipt.order
    body = {"name": receipt.name, "cron": "* * * * *", "job": manifest_of(order)}
    receipt.ids += [api.call("POST", f"{order.tenant}/schedules", json=body)["id"] for _ in range(2)]
    receipt.kept_from = datetime.now(UTC)
    path = f"{order.tenant}/schedules/{receipt.ids[0]}"
    for _ in range(2):
        api.call("POST", f"{path}/run", headers={"Idempotency-Key": receipt.name})
    calm.wait()
    receipt.kept_until = max(datetime.now(UTC), _whole(receipt.kept_from) + MINUTE)
    while datetime.fromisoformat(api.call("GET", path)["next_run_at"]) <= receipt.kept_until:
        api.pause(RETRY_SECONDS)
    api.call("POST", f"{path}/pause")
    receipt.runs = api.listed(f"{path}/runs")[::-1]


def _whole(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def faults_of_schedule(receipt: ScheduleReceipt, jobs: dict[str, Object], seen: Sightings) -> Iterator[str]:
    name = receipt.name
    if len(set(receipt.ids)) != 1 or not receipt.runs:
        yield f"{name} has {len(set(receipt.ids))} ids and {len(receipt.runs)} runs"
        return
    if (by_hand := sum(not run["due_at"] for run in receipt.runs)) != 1:
        yield f"{name} was told to run once, and ran {by_hand} times"
    yield from _faults_of_times(receipt)
    own = {job["id"] for job in jobs.values() if job["name"].startswith(receipt.order.prefix)}
    for run in receipt.runs:
        made = [job["id"] for job in run["jobs"] if job["id"] in own]
        own -= set(made)
        if len(made) != 1:
            yield f"Run {run['number']} of {name} has {len(made)} jobs: {run['message']}"
        elif jobs[made[0]]["state"] != "succeeded" or {key[0] for key in seen.objects[made[0]]} != {1}:
            yield f"{jobs[made[0]]['name']} did not succeed in one attempt"
    yield from (f"{jobs[job_id]['name']} belongs to no run" for job_id in own)


def _faults_of_times(receipt: ScheduleReceipt) -> Iterator[str]:
    """Each minute has its run, unless the next run says that it stands for it, as after an outage."""
    assert receipt.kept_from
    assert receipt.kept_until
    covered: list[datetime] = []
    for run in filter(lambda run: run["due_at"], receipt.runs):
        count = int(found[1]) if (found := re.search(r"for (\d+) due times", run["message"])) else 1
        covered += [datetime.fromisoformat(run["due_at"]) - MINUTE * back for back in range(count)]
    minute = _whole(receipt.kept_from)
    while (minute := minute + MINUTE) <= max([receipt.kept_until, *covered]):
        if covered.count(minute) != 1:
            yield f"{receipt.name} has {covered.count(minute)} runs for {minute:%H:%M}"
