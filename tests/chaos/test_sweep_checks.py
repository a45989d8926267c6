"""The check of sweeps, on made-up evidence."""

import pytest

from sandbox.chaos.sweeps import MAX_PARALLEL, TRIALS, SweepReceipt, faults_of
from sandbox.chaos.witnesses import Sightings
from sandbox.chaos.workload import Order

CASES = {
    "nothing wrong": (lambda receipt, jobs, seen: None, None),
    "a lost trial": (lambda receipt, jobs, seen: jobs.pop("3"), "lr-3 exists 0 times"),
    "a doubled trial": (lambda receipt, jobs, seen: jobs.update(again=jobs["3"]), "lr-3 exists 2 times"),
    "a trial that never ran": (lambda receipt, jobs, seen: seen.objects.pop("3"), "lr-3 ran in 0 attempts"),
    "a doubled sweep": (lambda receipt, jobs, seen: receipt.ids.append("b"), "under 2 ids"),
    "no end": (lambda receipt, jobs, seen: receipt.last_seen.update(state="running"), "came to ('running'"),
    "too many at once": (lambda receipt, jobs, seen: seen.trials_at_once.update(lr=3), "3 trials at once"),
}


@pytest.mark.parametrize(("spoil", "words"), CASES.values(), ids=CASES)
def test_each_flaw_is_found(spoil, words):
    ended = {"state": "succeeded", "counts": {"succeeded": TRIALS}}
    receipt, seen = SweepReceipt(Order("lr-", "team"), ["a", "a"], ended), Sightings()
    jobs = {str(number): {"id": str(number), "name": f"lr-{number}"} for number in range(1, TRIALS + 1)}
    for job in jobs.values():
        seen.objects[job["id"]][1, "Pod", job["name"]].add("uid")
    seen.trials_at_once["lr"] = MAX_PARALLEL
    spoil(receipt, jobs, seen)

    assert [words in fault for fault in faults_of(receipt, jobs, seen)] == [True] * bool(words)
