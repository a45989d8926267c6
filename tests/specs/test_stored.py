"""JSON that another version stored."""

import json
from dataclasses import replace

import pytest

from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict


def test_a_pod_is_read_without_the_fields_that_this_version_does_not_know():
    container = Container("main", run=Run("b"), previous_run=Run("a", exit_code=3))
    pod = Pod("a-0", "uid", "worker", gates=("gate",), containers=(container, Container("idle")))
    stored = json.loads(json.dumps(pod.as_json()))
    main = stored["containers"][0]
    for part in (stored, main, main["run"], main["previous_run"]):
        part["added_later"] = 1

    assert Pod.from_json(stored) == pod


@pytest.mark.parametrize(("reason", "code"), [(Reason.POD_FAILED, "pod_failed"), (None, "")])
def test_a_verdicts_stored_form(reason, code):
    verdict = Verdict(Phase.FAILED, reason, "It failed.")
    stored = {"phase": "failed", "reason": code, "message": "It failed."}

    assert replace(verdict, pod_uid="uid").as_json() == stored
    assert Verdict.from_json(stored).reason is reason
    assert Verdict.from_json(stored | {"added_later": 1}) == verdict


def test_a_reason_that_this_version_does_not_know_is_read_as_none():
    stored = {"phase": "failed", "reason": "added_later", "message": "It failed."}

    assert Verdict.from_json(stored) == Verdict(Phase.FAILED, None, "It failed.")
