"""Refusals by the API server, and the events that report them."""

import pytest

from jobsvc.specs.status.notices import read_notice, without_repeats
from jobsvc.specs.status.refusals import lacks_room, refusal
from tests.manifests import batch_job, pytorch_job
from tests.specs.attempts import at, notice, obstacle, plan_of, pod, stamp
from tests.specs.builders import MAIN

GPU = "requests.nvidia.com/gpu"


def exceeded(name, requested, used, limit):
    amounts = f"requested: {name}={requested}, used: {name}={used}, limited: {name}={limit}"
    return f'pods "x" is forbidden: exceeded quota: team, {amounts}'


@pytest.mark.parametrize(
    ("plan", "text", "hopeless", "expected"),
    [
        pytest.param(plan_of(), exceeded(GPU, 2, 6, 6), False, "needs 6 nvidia.com/gpu, and", id="full"),
        pytest.param(
            plan_of(), exceeded(GPU, 2, 4, 5), True, "allows 5 nvidia.com/gpu", id="each fits, not all"
        ),
        pytest.param(plan_of(), exceeded("pods", 1, 2, 2), True, "needs 3 pods", id="pod count"),
        pytest.param(
            plan_of(), exceeded("memory", "8Gi", "16Gi", "20Gi") + "]", True, "24Gi memory", id="in a list"
        ),
        pytest.param(plan_of(), exceeded("services", 1, 5, 5), False, "needs 1 services", id="not a pod"),
        pytest.param(
            plan_of({f"{MAIN}.resources.requests": {"cpu": 1}}),
            exceeded("limits.cpu", 4, 8, 10),
            True,
            "needs 12 limits.cpu",
            id="limits, not requests",
        ),
        pytest.param(
            plan_of(job=pytorch_job(workers=2)),
            exceeded("cpu", "500m", 1, 1),
            True,
            "1500m cpu",
            id="LimitRange",
        ),
        pytest.param(
            plan_of(job=batch_job(parallelism=9)),
            exceeded("pods", 1, 2, 2),
            False,
            "too full",
            id="independent pods",
        ),
        pytest.param(
            plan_of(),
            "failed quota: team: must specify limits.cpu for: a",
            True,
            "state limits.cpu",
            id="unstated",
        ),
    ],
)
def test_a_resource_quota(plan, text, hopeless, expected):
    found = refusal(plan, text)

    assert (found.reason, found.hopeless) == ("resource_quota", hopeless)
    assert expected in found.message


@pytest.mark.parametrize(
    ("text", "hopeless"),
    [
        ('admission webhook "policy" denied the request: no latest tags', True),
        ('pods "x" is forbidden: violates PodSecurity "baseline:latest": privileged', True),
        ('Internal error occurred: failed calling webhook "policy": connection refused', False),
    ],
)
def test_admission_reads_the_same_from_the_server_and_from_a_controllers_event(text, hopeless):
    plan = plan_of(job=batch_job())

    found = obstacle(plan=plan, notices=[notice("FailedCreate", text, kind="Job", uid="job")])

    assert found == refusal(plan, text)
    assert (found.reason, found.hopeless, text in found.message) == ("refused", hopeless, True)


@pytest.mark.parametrize(
    ("created", "stands"),
    [([4], True), ([5], True), ([6], False), ([5, 5], False)],
    ids=["pod before", "same second", "pod after", "same second, all there"],
)
def test_a_controllers_refusal_stands_until_it_gets_a_pod_through(created, stands):
    pods = [pod(f"p-{index}", created_at=stamp(seconds)) for index, seconds in enumerate(created)]
    refused = notice("FailedCreate", exceeded("pods", 1, 2, 2), 5, kind="Job", uid="job")

    assert bool(obstacle(*pods, plan=plan_of(job=batch_job(parallelism=2)), notices=[refused])) == stands


@pytest.mark.parametrize(
    ("hard", "used", "spec", "lacking"),
    [("8", "3", {}, True), ("8", "2", {}, False), ("5", "3", {}, False), ("8", "3", {"scopes": []}, False)],
    ids=["too full", "just fits", "can never fit", "scoped"],
)
def test_room_for_the_whole_job(hard, used, spec, lacking):
    quota = {
        "spec": spec,
        "status": {"hard": {GPU: hard, "secrets": "1"}, "used": {GPU: used, "secrets": "1"}},
    }

    assert lacks_room(plan_of(), [quota]) == lacking


def event(message, kind="Warning", **times):
    about = {"uid": "u", "kind": "Job", "name": "train"}
    base = {"metadata": {"creationTimestamp": stamp(1)}, "involvedObject": about, "reason": "FailedCreate"}
    return read_notice(base | {"type": kind, "message": message} | times)


def test_repeats_are_merged_whichever_way_they_were_written():
    events = [
        event(
            'pods "train-x7k" is forbidden: used 3', firstTimestamp=stamp(2), lastTimestamp=stamp(4), count=2
        ),
        event('pods "train-qzw" is forbidden: used 4', firstTimestamp=None, lastTimestamp=None),
        event(
            '(combined from similar events): pods "train-b2b" is forbidden: used 12',
            eventTime="2026-01-01T00:00:05.000000Z",
            series={"count": 7, "lastObservedTime": "2026-01-01T00:00:09.000000Z"},
        ),
    ]

    (merged,) = without_repeats(events).values()

    assert (merged.count, merged.first_at, merged.last_at) == (10, at(1), at(9))
    assert merged.message == 'pods "train-b2b" is forbidden: used 12'


def test_like_events_about_different_pods_are_not_repeats():
    assert len(without_repeats([event(f"Created pod: train-{n}", "Normal") for n in range(2)])) == 2
