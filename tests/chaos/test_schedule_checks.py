"""The check of schedules, on made-up evidence."""

from datetime import UTC, datetime

import pytest

from sandbox.chaos.schedules import ScheduleReceipt, faults_of_schedule
from sandbox.chaos.witnesses import Sightings
from sandbox.chaos.workload import Order


def at(minute, second=0):
    return datetime(2030, 1, 1, 12, minute, second, tzinfo=UTC)


def lose(runs, jobs, number):
    del runs[number], jobs[str(number)]


def catch_up(runs, jobs):
    lose(runs, jobs, 2)
    runs[2]["message"] = "It stands for 2 due times."


CASES = {
    "nothing wrong": (lambda runs, jobs: None, []),
    "one run for two times": (catch_up, []),
    "a lost run": (lambda runs, jobs: lose(runs, jobs, 2), ["0 runs for 12:02"]),
    "a lost last run": (lambda runs, jobs: lose(runs, jobs, 3), ["0 runs for 12:03"]),
    "a doubled run": (
        lambda runs, jobs: runs[2].update(due_at=runs[1]["due_at"]),
        ["2 runs for", "0 runs for"],
    ),
    "a lost job": (lambda runs, jobs: jobs.pop("1"), ["has 0 jobs"]),
    "a doubled job": (lambda runs, jobs: jobs.update(x={"id": "x", "name": "cron-9"}), ["belongs to no run"]),
    "a failed job": (lambda runs, jobs: jobs["1"].update(state="failed"), ["did not succeed"]),
    "a lost run by hand": (lambda runs, jobs: lose(runs, jobs, 0), ["ran 0 times"]),
}


@pytest.mark.parametrize(("spoil", "expected"), CASES.values(), ids=CASES)
def test_each_flaw_is_found(spoil, expected):
    jobs = {str(n): {"id": str(n), "name": f"cron-{n}", "state": "succeeded"} for n in range(4)}
    runs = [
        {"number": n, "due_at": n and at(n).isoformat(), "message": "", "jobs": [jobs[str(n)]]}
        for n in range(4)
    ]
    seen = Sightings()
    for job in jobs.values():
        seen.objects[job["id"]][1, "Pod", job["name"]].add("uid")
    spoil(runs, jobs)

    faults = faults_of_schedule(
        ScheduleReceipt(Order("cron-", "team"), ["a"], at(0, 30), at(3, 10), runs), jobs, seen
    )

    assert all(words in fault for words, fault in zip(expected, faults, strict=True))
