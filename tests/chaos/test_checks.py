"""The checks' own edges, which no broken guard in the short run reaches."""

from dataclasses import replace

import pytest

from sandbox.chaos.checks import Evidence, violations
from sandbox.chaos.logs import WARNING, LogCopy, written_by
from sandbox.chaos.users import Receipt
from sandbox.chaos.witnesses import PodRun, Sightings
from sandbox.chaos.workload import Order
from sandbox.nodes.simulated_pods import LOG

HISTORY = ("queued", "starting", "running", "stopping", "succeeded")
POD = PodRun("uid", "job0-x-master-0", "a", attempt=1)


def clean_evidence():
    seen = Sightings()
    seen.objects["a"][1, "Pod", "job0-x-master-0"].add("uid")
    return Evidence(
        quota={"jobs": 1},
        receipts=[Receipt(Order("job0-", "team"), ["a"])],
        server_errors=[],
        seen=seen,
        leftovers=[],
        held=[],
        webhooks={"a": {"delivery": "succeeded"}},
        jobs={"a": {"id": "a", "name": "job0-x", "state": "succeeded", "message": "", "attempt": 1}},
        events={"a": [{"state": state} for state in HISTORY]},
        in_use={"team": {"jobs": 0}},
        logs=[LogCopy(POD, written_by(POD))],
    )


def with_log(text, **changes):
    return lambda run: run.logs.append(LogCopy(replace(POD, **changes), text))


CASES = {
    "nothing wrong": (lambda run: None, None),
    "a lost job": (lambda run: run.jobs.clear(), "jobs_exist_once"),
    "a cancel that was ignored": (lambda run: run.receipts[0].done.add("cancel"), "final_states_are_right"),
    "a suspend that was ignored": (lambda run: run.receipts[0].done.add("suspend"), "final_states_are_right"),
    "a success with nothing run": (lambda run: run.seen.objects.clear(), "final_states_are_right"),
    "a needless attempt": (lambda run: run.jobs["a"].update(attempt=2), "no_attempt_ran_twice"),
    "attempts side by side": (lambda run: run.seen.overlaps.add("a"), "no_attempt_ran_twice"),
    "no log at all": (lambda run: run.logs.clear(), "logs_are_whole"),
    "a log without its end": (with_log(LOG + WARNING), "logs_are_whole"),
    "a log of another pod": (with_log(written_by(POD), uid="other"), "logs_are_whole"),
    "a deleted pod's log that says it is cut": (with_log(LOG + WARNING, deleted_while_running=True), None),
    "a deleted pod's log that is silently cut": (with_log(LOG, deleted_while_running=True), "logs_are_whole"),
    "a pod still held": (lambda run: run.held.append("job0-x-master-0"), "no_finalizer_is_left"),
    "quota still held": (lambda run: run.in_use["team"].update(cpu="1"), "quota_is_back_to_zero"),
    "a state with no event": (lambda run: run.events["a"].pop(), "histories_are_legal"),
    "a second end announced": (lambda run: run.webhooks["a"].update(other="failed"), "webhooks_arrived"),
    "a 500": (lambda run: run.server_errors.append("POST jobs answered 500"), "outages_were_503"),
}


@pytest.mark.parametrize(("spoil", "check"), CASES.values(), ids=CASES)
def test_each_flaw_fails_its_own_check_and_no_other(spoil, check):
    evidence = clean_evidence()
    spoil(evidence)

    assert [name for name, found in violations(evidence).items() if found] == ([check] if check else [])
