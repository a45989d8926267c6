"""What must be true after a run. Each check yields its violations, and reads nothing but the evidence."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from sandbox.chaos.logs import LogCopy, faults_of_log
from sandbox.chaos.schedules import ScheduleReceipt, faults_of_schedule
from sandbox.chaos.sweeps import SweepReceipt, faults_of
from sandbox.chaos.users import Receipt
from sandbox.chaos.witnesses import Sightings
from sandbox.kube import Object

FINAL = ("succeeded", "failed", "cancelled")
# Not taken from the service, so that a wrong move added there is caught here.
NEXT = {
    "submitted": {"queued"},
    "queued": {"queued", "starting", "suspended", "cancelled"},
    "starting": {"starting", "running", "stopping"},
    "running": {"running", "starting", "stopping"},
    "suspended": {"queued", "cancelled"},
    "stopping": {"stopping", "suspended", *FINAL},
}


@dataclass
class Evidence:
    quota: dict[str, int]
    # From the users, the API server and the webhook receiver.
    receipts: list[Receipt]
    server_errors: list[str]
    seen: Sightings
    leftovers: list[str]
    # The pods that still have the service's finalizer.
    held: list[str]
    webhooks: dict[str, dict[str, str]]
    # The service's own account: jobs and their events by id, and quota by tenant.
    jobs: dict[str, Object]
    events: dict[str, list[Object]]
    in_use: dict[str, Object]
    sweeps: list[SweepReceipt] = field(default_factory=list)
    schedules: list[ScheduleReceipt] = field(default_factory=list)
    logs: list[LogCopy] = field(default_factory=list)
    sharing_faults: list[str] = field(default_factory=list)

    def acknowledged(self) -> Iterator[tuple[Receipt, Object]]:
        for receipt in self.receipts:
            if receipt.job_ids and (job := self.jobs.get(receipt.job_ids[0])):
                yield receipt, job

    def states(self, job: Object) -> list[str]:
        return [event["state"] for event in self.events[job["id"]]]


def jobs_exist_once(evidence: Evidence) -> Iterator[str]:
    made = Counter(job["name"].partition("-")[0] + "-" for job in evidence.jobs.values())
    for receipt in evidence.receipts:
        prefix, ids = receipt.order.prefix, set(receipt.job_ids)
        if not ids:
            yield f"{prefix} was never acknowledged"
        elif not ids <= evidence.jobs.keys():
            yield f"{prefix} was acknowledged and is lost"
        elif made[prefix] > 1:
            yield f"{prefix} exists {made[prefix]} times"


def final_states_are_right(evidence: Evidence) -> Iterator[str]:
    for receipt, job in evidence.acknowledged():
        states = evidence.states(job)
        allowed = {"cancelled"} if "cancel" in receipt.done else {receipt.order.own_end}
        if "cancel" in receipt.maybe_done:
            allowed.add("cancelled")
        if job["state"] not in allowed:
            yield f"{job['name']} is {job['state']}, not {' or '.join(sorted(allowed))}: {job['message']}"
        elif job["state"] != "cancelled" and not evidence.seen.objects[job["id"]]:
            yield f"{job['name']} {job['state']} without having run"
        elif job["state"] != "cancelled" and "suspend" in receipt.done and "suspended" not in states:
            yield f"{job['name']} was never suspended"


def no_attempt_ran_twice(evidence: Evidence) -> Iterator[str]:
    for objects in evidence.seen.objects.values():
        for (attempt, kind, name), uids in objects.items():
            if len(uids) > 1:
                yield f"{kind} {name} was created {len(uids)} times in attempt {attempt}"
    for receipt, job in evidence.acknowledged():
        objects = evidence.seen.objects[job["id"]]
        # No fault of the service or of the control plane is a reason to start again.
        causes = (receipt.done | receipt.maybe_done) & {"resume", "evict"}
        if (attempts := max([job["attempt"], *(attempt for attempt, _, _ in objects)])) > 1 + len(causes):
            yield f"{job['name']} had {attempts} attempts, with cause for {1 + len(causes)}"
        if job["id"] in evidence.seen.overlaps:
            yield f"{job['name']} had live pods of two attempts at once"


def trials_ran_once(evidence: Evidence) -> Iterator[str]:
    for receipt in evidence.sweeps:
        yield from faults_of(receipt, evidence.jobs, evidence.seen)


def schedules_fired_once(evidence: Evidence) -> Iterator[str]:
    for receipt in evidence.schedules:
        yield from faults_of_schedule(receipt, evidence.jobs, evidence.seen)


def sharing_lost_nothing(evidence: Evidence) -> Iterator[str]:
    return iter(evidence.sharing_faults)


def logs_are_whole(evidence: Evidence) -> Iterator[str]:
    for copy in evidence.logs:
        if job := evidence.jobs.get(copy.pod.job_id):
            yield from faults_of_log(copy, job, evidence.seen)
    with_logs = {copy.pod.job_id for copy in evidence.logs}
    for job in evidence.jobs.values():
        if job["state"] == "succeeded" and job["id"] not in with_logs and evidence.seen.objects[job["id"]]:
            yield f"{job['name']} succeeded, and none of its logs could be checked"


def nothing_is_orphaned(evidence: Evidence) -> Iterator[str]:
    return (f"{name} is still in the cluster" for name in evidence.leftovers)


def no_finalizer_is_left(evidence: Evidence) -> Iterator[str]:
    return (f"Pod {name} still has the service's finalizer" for name in evidence.held)


def quota_was_kept(evidence: Evidence) -> Iterator[str]:
    for (namespace, name), peak in evidence.seen.peaks.items():
        if peak > evidence.quota.get(name, peak):
            yield f"The pods of {namespace} held {peak} {name}, with a quota of {evidence.quota[name]}"


def quota_is_back_to_zero(evidence: Evidence) -> Iterator[str]:
    for tenant, in_use in evidence.in_use.items():
        if any(amount not in (0, "0") for amount in in_use.values()):
            yield f"{tenant} still holds {in_use}"


def histories_are_legal(evidence: Evidence) -> Iterator[str]:
    for job in evidence.jobs.values():
        states = ["submitted", *evidence.states(job)]
        for before, after in pairwise(states):
            if after not in NEXT.get(before, ()):
                yield f"{job['name']} went from {before} to {after}"
        if states[-1] != job["state"]:
            yield f"{job['name']} is {job['state']}, but its history ends with {states[-1]}"


def webhooks_arrived(evidence: Evidence) -> Iterator[str]:
    for job in evidence.jobs.values():
        told = [state for state in evidence.webhooks.get(job["id"], {}).values() if state in FINAL]
        if told != [job["state"]] * (job["state"] in FINAL):
            yield f"{job['name']} is {job['state']}, and its webhooks told of {told or 'no end'}"


def outages_were_503(evidence: Evidence) -> Iterator[str]:
    return iter(evidence.server_errors)


CHECKS: tuple[Callable[[Evidence], Iterator[str]], ...] = (
    jobs_exist_once,
    final_states_are_right,
    no_attempt_ran_twice,
    trials_ran_once,
    schedules_fired_once,
    sharing_lost_nothing,
    logs_are_whole,
    nothing_is_orphaned,
    no_finalizer_is_left,
    quota_was_kept,
    quota_is_back_to_zero,
    histories_are_legal,
    webhooks_arrived,
    outages_were_503,
)


def violations(evidence: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(evidence)) for check in CHECKS}
