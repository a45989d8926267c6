"""Borrowing, giving way, backfill, estimates and changes of priority, through the API and the database."""

from datetime import datetime, timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from jobsvc.jobs.models import Borrowing, Job
from tests.jobs.sharing_fixtures import GPU, finish, halves, passes, settle, submit  # noqa: F401
from tests.manifests import gpu_job

pytestmark = pytest.mark.usefixtures("halves")


def run(person, name, gpus, **options):
    job = submit(person, name, gpus, **options)
    passes()
    settle()
    return job


def test_only_a_preemptible_job_borrows(owner):
    run(owner, "own", 4)
    submit(owner, "plain", 2)
    cheap = submit(owner, "cheap", 2, preemptible=True)

    assert passes() == {"running": {"own"}, "starting": {"cheap"}, "queued": {"plain"}}
    assert [owner.job(cheap)[key] for key in ("preemptible", "borrowed", "cluster")] == [
        True,
        True,
        "default",
    ]


def test_a_job_larger_than_the_quota_is_taken_only_if_it_may_borrow_that_much(owner):
    def refusal(gpus, preemptible):
        answer = owner.post("jobs", gpu_job("large", gpus, annotations={"jobsvc/preemptible": preemptible}))
        return [error["code"] for error in answer.json().get("errors", [])]

    assert [refusal(8, "false"), refusal(9, "true"), refusal(8, "yes")] == [
        ["exceeds_quota"],
        ["exceeds_quota"],
        ["invalid_value"],
    ]
    assert refusal(8, "true") == []
    assert passes() == {"starting": {"large"}}


def test_the_fewest_and_youngest_borrowers_give_way_and_keep_their_place(owner, outsider):
    run(owner, "own", 4)
    jobs = {name: run(owner, name, gpus, preemptible=True) for name, gpus in (("old", 2), ("a", 1), ("b", 1))}
    submit(owner, "later", 2, preemptible=True)
    submit(outsider, "theirs", 2)

    assert passes()["stopping"] == {"old"}
    settle()
    submit(outsider, "more", 1)
    assert passes()["stopping"] == {"b"}

    shown = owner.job(jobs["old"])
    assert (shown["state"], shown["reason"], shown["queue_position"]) == ("queued", "reclaimed", 1)
    assert "theirs" not in str(owner.get(f"jobs/{shown['id']}/events").json())
    assert Job.objects.values_list("retries_spent", "disruptions", "restarts").distinct().get() == (0, 0, 0)
    settle()
    finish("theirs")
    assert passes()["starting"] == {"old"}


def test_nothing_is_stopped_if_that_would_not_let_the_other_job_start(owner, outsider, platform_admin):
    run(owner, "own", 4)
    run(owner, "cheap", 1, preemptible=True)
    platform_admin.request("PATCH", "/api/v1/clusters/default", {"capacity": {GPU: 7}})
    submit(outsider, "theirs", 4)

    assert passes() == {"running": {"own", "cheap"}, "starting": {"theirs"}}


def test_a_borrower_moves_into_quota_that_has_become_free_and_is_then_safe(owner, outsider):
    run(owner, "own", 4)
    cheap = run(owner, "cheap", 4, preemptible=True)
    finish("own")
    passes()
    run(outsider, "theirs", 4)
    submit(outsider, "greedy", 4, preemptible=True)

    assert passes() == {"running": {"cheap", "theirs"}, "queued": {"greedy"}}
    assert not owner.job(cheap)["borrowed"]


def test_a_tenants_own_job_takes_back_what_would_pass_its_borrowing_limit(owner, platform_admin):
    platform_admin.request("PATCH", "/api/v1/tenants/vision", {"borrow_up_to": {GPU: 6}})
    run(owner, "cheap", 5, preemptible=True)
    submit(owner, "own", 2)

    assert passes() == {"stopping": {"cheap"}, "starting": {"own"}}


@pytest.mark.parametrize(("had_more", "gets_it"), [("vision", "theirs"), ("speech", "ours")])
def test_free_capacity_goes_to_the_tenant_that_has_borrowed_least(
    owner, outsider, platform_admin, had_more, gets_it
):
    platform_admin.request("PATCH", "/api/v1/clusters/default", {"capacity": {GPU: 10}})
    run(owner, "own", 4)
    full = run(outsider, "full", 4)
    placement = Job.objects.get(pk=full["id"]).placement.cluster.placements.get(tenant__name=had_more)
    Borrowing.objects.create(placement=placement, lately=600, part=0, noted_at=timezone.now())
    submit(owner, "ours", 2, preemptible=True)
    submit(outsider, "theirs", 2, preemptible=True)

    assert passes()["starting"] == {gets_it}


@pytest.mark.parametrize(("priority", "stopping"), [(1, {"young"}), (0, None)])
def test_an_urgent_job_displaces_its_tenants_preemptible_ones(owner, outsider, priority, stopping):
    run(outsider, "theirs", 4)
    for name in ("old", "young"):
        run(owner, name, 2, preemptible=True)
    submit(owner, "urgent", 2, priority=priority)

    assert passes().get("stopping") == stopping
    settle()
    assert passes()["queued"] == (stopping or {"urgent"})


def test_a_job_on_its_way_back_to_the_queue_can_be_cancelled(owner, outsider):
    cheap = run(owner, "cheap", 8, preemptible=True)
    submit(outsider, "theirs", 1)
    assert passes()["stopping"] == {"cheap"}

    assert owner.act(cheap, "cancel").status_code == 200
    settle()

    assert owner.job(cheap)["state"] == "cancelled"


@pytest.mark.parametrize(
    ("running_for", "small_for", "passes_it"),
    [(3600, 600, True), (3600, 3600, False), (3600, None, False), (None, 600, False)],
)
def test_a_small_job_passes_a_large_one_only_if_deadlines_show_no_delay(
    owner, running_for, small_for, passes_it
):
    run(owner, "first", 3, deadline=running_for)
    submit(owner, "large", 4)
    submit(owner, "small", 1, deadline=small_for)

    assert passes().get("starting") == ({"small"} if passes_it else None)


def starts_in(person):
    rows = person.get("queue").json()["results"]
    assert [row["queue_position"] for row in rows] == list(range(1, len(rows) + 1))
    times = {row["name"]: row["estimated_start_at"] for row in rows}
    return {
        name: at and round((datetime.fromisoformat(at) - timezone.now()).total_seconds() / 60)
        for name, at in times.items()
    }


def test_starts_are_estimated_from_deadlines_and_like_jobs_and_otherwise_not_at_all(owner, outsider):
    run(owner, "train-1", 4)
    Job.objects.update(admitted_at=F("admitted_at") - timedelta(minutes=20))
    finish("train-1")
    run(owner, "bounded", 4, deadline=3600)
    jobs = [submit(owner, name, 4) for name in ("train-2", "unknown", "last")]
    passes()

    assert starts_in(owner) == {"train-2": 60, "unknown": 80, "last": None}
    assert owner.job(jobs[0])["estimated_start_at"]
    assert owner.job(jobs[2])["estimated_start_at"] is None
    assert starts_in(outsider) == {}
    first_page = owner.get("queue?limit=2").json()
    assert [
        row["name"] for row in owner.get(first_page["next"].partition("testserver")[2]).json()["results"]
    ] == ["last"]


def test_capacity_gives_sums_and_no_other_tenants_job(owner, outsider):
    run(owner, "secret-project", 6, preemptible=True)
    run(outsider, "theirs", 1)

    (shown,) = outsider.get("capacity").json()["results"]

    assert [shown[key].get(GPU) for key in ("capacity", "free", "lent", "in_use", "borrowed")] == [
        "8",
        "1",
        "6",
        "1",
        None,
    ]
    assert "secret-project" not in str(shown)


def test_a_waiting_jobs_priority_can_be_changed_within_policy(owner):
    running = run(owner, "own", 4)
    _, second = submit(owner, "first", 4), submit(owner, "second", 4)
    passes()

    def change(job, priority):
        return owner.request("PATCH", f"jobs/{job['id']}", {"priority": priority})

    assert [change(running, 1).status_code, change(second, 1001).json()["errors"][0]["field"]] == [
        409,
        "priority",
    ]
    assert change(second, 5).json()["manifest"]["metadata"]["annotations"]["jobsvc/priority"] == "5"
    passes()
    assert list(starts_in(owner)) == ["second", "first"]


def test_raising_a_priority_needs_approval_again(owner, member, tenant):
    tenant.approval_rules.create(name="urgent", priority_above=10)
    run(owner, "own", 4)
    job = submit(owner, "waiting", 4, priority=11)
    member("approver").act(job, "approve")

    states = [
        owner.request("PATCH", f"jobs/{job['id']}", {"priority": each}).json()["state"]
        for each in (5, 9, 500)
    ]

    assert states == ["queued", "queued", "awaiting_approval"]


@pytest.mark.parametrize(
    ("most", "code"), [({GPU: 3}, "below_quota"), ({"cpu": 8}, "not_in_quota"), ({GPU: "x"}, "invalid")]
)
def test_a_borrowing_limit_that_makes_no_sense_is_refused(platform_admin, most, code):
    (error,) = platform_admin.request("PUT", "clusters/default", {"borrow_up_to": most}).json()["errors"]

    assert (error["code"], error["field"].startswith("borrow_up_to")) == (code, True)
