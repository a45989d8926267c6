"""Where the hours went, and what they cost."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from jobsvc.jobs.models import Attempt, Job
from jobsvc.jobs.usage.metering import meter
from jobsvc.jobs.usage.outcomes import ALWAYS, divide_time
from jobsvc.tenants.models import Cluster
from tests.admin.pages import Admin
from tests.manifests import gpu_job
from tests.portal.visitor import Visitor, text_of
from tests.utilisation.running import GIB, run, running_pod

START = datetime(2026, 1, 31, 20, tzinfo=UTC)
EVER = "since=2026-01-01&until=2100-01-01"


def hour(number, start=START):
    return start + timedelta(hours=number)


def spans(*pairs, start=START):
    return [[hour(number, start).isoformat() for number in pair] for pair in pairs]


def ran(owner, name, outcome, *, labels=None, accelerator="nvidia.com/gpu", start=START, **fields):
    """Two GPUs, four cores and 8 GiB for ten hours."""
    requests = {"gpus": 2, "accelerator": accelerator, "cpus": 4, "memory_bytes": 8 * GIB}
    pod = running_pod(since=start, until=hour(10, start), **requests)
    ended_at = hour(10, start) if outcome else None
    attempt = run(owner, gpu_job(name, 2, labels=labels), pod, outcome=outcome, ended_at=ended_at, **fields)
    meter([attempt.id])
    return attempt


def by(person, group, amount="gpu_hours"):
    rows = person.get(f"usage?{EVER}&group_by={group}").json()["results"]
    return {row[group.partition(":")[0]]: row[amount] for row in rows}


@pytest.fixture
def history(owner):
    # The stall and the idle spell share an hour, and the stall crosses midnight.
    ran(owner, "a", "succeeded", labels={"project": "x"}, stalls=spans((3, 5)), idle_spans=spans((1, 4)))
    ran(owner, "b", "failed", labels={"project": "x"}, stalls=[[hour(9).isoformat(), None]])
    ran(owner, "c", "disrupted", labels={"project": "y"}, accelerator="amd.com/gpu")
    ran(owner, "d", "stopped")
    ran(owner, "e", "")


def test_every_grouping_adds_up_to_the_same_hours(history, owner):
    Job.objects.filter(name="a").delete()
    outcomes = {"completed": 12, "idle": 4, "stalled": 6, "failed": 18}

    assert by(owner, "outcome") == outcomes | {"disrupted": 20, "stopped": 20, "running": 20}
    assert by(owner, "job") == dict.fromkeys("abcde", 20)
    assert by(owner, "label:project") == {"x": 40, "y": 20, None: 40}
    assert by(owner, "label:0'") == {None: 100}
    assert by(owner, "month") == {"2026-01": 40, "2026-02": 60}
    assert by(owner, "accelerator") == {"amd.com/gpu": 20, "nvidia.com/gpu": 80}
    assert by(owner, "cluster", "cpu_hours") == {"default": 200}


def test_prices_add_a_cost(history, owner):
    Cluster.objects.update(prices={"nvidia.com/gpu": 2.5, "cpu": 0.1, "memory": 0.01})

    assert by(owner, "accelerator", "cost") == {"amd.com/gpu": 4.8, "nvidia.com/gpu": 219.2}
    assert owner.get(f"usage?{EVER}&group_by=outcome,job&format=csv").text.startswith(
        "job,job_id,outcome,gpu_hours,cpu_hours,memory_gib_hours,cost"
    )


def test_a_failure_that_turns_out_to_be_the_hardwares_is_moved_and_not_added(owner):
    attempt = ran(owner, "late", "failed", idle_spans=spans((0, 1)))
    Attempt.objects.update(phase="stopped", outcome="disrupted")

    meter([attempt.id])

    assert by(owner, "outcome") == {"disrupted": 18, "idle": 2}


@pytest.mark.parametrize("group_by", ["label:", "label", "label:a,label:b"])
def test_a_bad_label_grouping_says_what_is_allowed(owner, group_by):
    (error,) = owner.get(f"usage?group_by={group_by}").json()["errors"]

    assert error["field"] == "group_by"
    assert "one label:KEY" in error["message"]


def test_the_portal_and_the_dashboard_chart_the_outcomes(owner, platform_admin):
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)
    ran(owner, "a", "failed", labels={"project": "atlas"}, start=start, idle_spans=spans((0, 4), start=start))
    Cluster.objects.update(prices={"nvidia.com/gpu": 3})
    portal = Visitor(owner)

    for page in (portal.get("usage"), Admin(platform_admin.user).get("")):
        assert "Failed 12.0 (60%) Idle 8.0 (40%)" in text_of(page)
    assert "Cost by label:project atlas60.0" in text_of(portal.get("usage?amount=cost&label=project"))
    assert "idle,atlas,8.000000" in portal.get("usage.csv?label=project&split=on").text


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("prices", '{"nvidia.com/gpu": "2"}'),
        ("prices", '{"gpu": 2}'),
        ("prices", '{"cpu": -1}'),
        ("prices", "[1]"),
        ("prometheus_url", "prometheus:9090"),
        ("prometheus_url", "http://user:password@prometheus"),
        ("prometheus_labels", 'a="b"} or {c="d"'),
    ],
)
def test_a_bad_setting_of_a_cluster_is_refused_at_its_field(cluster, platform_admin, field, value):
    admin, path = Admin(platform_admin.user), f"tenants/cluster/{cluster.pk}/change/"

    page = admin.send(path, admin.form(path), **{field: value})

    assert list(page.context["adminform"].form.errors) == [field]


@pytest.mark.parametrize("seed", range(30))
def test_each_moment_has_one_outcome_and_a_stall_comes_first(seed):
    chance = random.Random(seed)
    stalled, idle = (
        [(hour(first), hour(first + chance.randrange(6))) for first in chance.sample(range(40), 4)]
        for _ in "ab"
    )

    periods = list(divide_time(stalled, idle, "failed"))

    assert (periods[0][0][0], periods[-1][0][1]) == ALWAYS
    assert all(before[1] == after[0] for (before, _), (after, _) in pairwise(periods))
    for moment in (hour(number + 0.5) for number in range(50)):
        is_stalled, is_idle = (any(start < moment < end for start, end in each) for each in (stalled, idle))
        expected = "stalled" if is_stalled else "idle" if is_idle else "failed"
        assert [outcome for (start, end), outcome in periods if start < moment < end] == [expected]
