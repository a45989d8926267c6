import random
from decimal import Decimal
from importlib import import_module
from unittest import mock

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from jobsvc.jobs.admission import admit
from jobsvc.jobs.admission.admit import admit_jobs, placements_with_changes
from jobsvc.jobs.admission.order import lacking, needs_of
from jobsvc.jobs.admission.position import queue_of
from jobsvc.jobs.admission.totals import quota_in_use
from jobsvc.jobs.models import AppliedQuota, Departure, Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import IllegalMoveError, change_state
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Placement
from jobsvc.tenants.provisioning import set_quota
from tests.jobs.queues import GPU, after, finish, resume
from tests.manifests import gpu_job, pytorch_job
from tests.queries import queries_of
from tests.whole_queue import admitted_by_reading_all
from workers import tasks


def rows_read(work):
    """Of the table of jobs, as PostgreSQL counts them within the test's transaction."""

    def so_far():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'jobs_job'"
            )
            return cursor.fetchone()[0]

    before = so_far()
    work()
    return so_far() - before


def test_jobs_wait_by_priority_and_then_age_and_say_their_position(owner, admitted):
    running = owner.submit(gpu_job("running", 3))
    admitted()
    old, young = owner.submit(gpu_job("old", 2)), owner.submit(gpu_job("young", 1))
    urgent = owner.submit(gpu_job("urgent", 2, annotations={"jobsvc/priority": "5"}))

    assert admitted() == {"running"}
    assert [owner.job(job)["queue_position"] for job in (urgent, old, young)] == [1, 2, 3]
    assert owner.job(old)["message"] == (
        f"Waiting for quota at position 2: it needs 2 {GPU}, and the tenant is using 3 {GPU} of 4 {GPU}."
    )
    assert owner.job(young)["message"].endswith("the jobs ahead of it go first.")
    assert owner.post("jobs?dry_run=true", gpu_job("trial", 1)).json()["reason"] == "quota"
    finish(running)
    assert admitted() == {"urgent", "old"}


def test_a_stopping_job_still_holds_its_quota(owner, admitted):
    first = owner.submit(gpu_job("first", 4))
    admitted()
    owner.submit(gpu_job("second", 4))

    owner.act(first, "cancel")

    assert admitted() == set()


def test_a_job_that_a_lowered_quota_cannot_hold_is_passed_over(owner, platform_admin, admitted):
    large = owner.submit(gpu_job("large", 4))
    owner.submit(gpu_job("small", 1))

    set_quota(platform_admin.access, {GPU: 2})

    assert admitted() == {"small"}
    assert owner.job(large)["reason"] == "exceeds_quota"


def test_a_change_of_quota_reaches_jobs_deep_in_the_queue(owner, platform_admin, admitted):
    owner.submit(gpu_job("running", 4))
    owner.submit(gpu_job("small", 1))
    large = owner.submit(gpu_job("large", 4))
    admitted()

    for gpus in (3, 2):
        set_quota(platform_admin.access, {GPU: gpus})
        admitted()
        assert f"whole quota is {gpus} {GPU}" in owner.job(large)["message"]
    set_quota(platform_admin.access, {GPU: 4})
    admitted()
    assert owner.job(large)["queue_position"] == 2
    set_quota(platform_admin.access, {})
    assert admitted() == {"running", "small", "large"}


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [(State.SUCCEEDED, ("starting", "admitted")), (State.FAILED, ("failed", "dependency_failed"))],
)
def test_a_dependent_job_waits_without_blocking_others(owner, admitted, outcome, expected):
    first = owner.submit(gpu_job("first", 1))
    second = owner.submit(gpu_job("second", 3, annotations={"jobsvc/depends-on": first["id"]}))
    owner.submit(gpu_job("other", 1))
    assert admitted() == {"first", "other"}
    assert owner.job(second)["reason"] == "dependency"

    finish(first, outcome)
    admitted()

    assert (owner.job(second)["state"], owner.job(second)["reason"]) == expected


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_it_admits_what_reading_the_whole_queue_would(tenant, owner, enqueue, seed):
    draw = random.Random(seed)

    def add():
        size = {
            name: draw.randint(1, 6) for name in draw.choice([["cpu"], ["cpu", GPU], ["cpu", GPU], [GPU]])
        }
        earlier = list(Job.objects.order_by("created_at").values_list("id", flat=True))
        depends_on = draw.sample(earlier, min(len(earlier), draw.choice([0, 0, 0, 0, 1, 2])))
        enqueue(size, priority=draw.choice([0, 0, 0, 1]), depends_on=depends_on)

    def one(state):
        jobs = Job.objects.filter(state=state).order_by("created_at").values("id")
        return draw.sample(list(jobs), min(len(jobs), 1))

    def change_quota():
        Placement.objects.update(quota={GPU: draw.randint(4, 8), "cpu": draw.randint(8, 20), "jobs": 6})

    changes = [
        *[add] * 6,
        *[lambda: [finish(job) for job in one("starting")]] * 2,
        lambda: [finish(job, State.FAILED) for job in one("starting")],
        lambda: [owner.act(job, draw.choice(["cancel", "suspend"])) for job in one("queued")],
        lambda: [resume(owner, job) for job in one("suspended")],
        change_quota,
    ]
    change_quota()
    for _ in range(30):
        for change in draw.choices(changes, k=5):
            change()
        quota, states = Placement.objects.get().quota, dict(Job.objects.values_list("id", "state"))
        line = [
            job
            for job in queue_of(tenant)
            if all(states[each] == "succeeded" for each in job.depends_on)
            and not lacking(needs_of(job.resources), quota)
        ]
        places = admitted_by_reading_all(
            quota, quota_in_use(tenant), [needs_of(job.resources) for job in line]
        )

        admit_jobs(tenant.id)

        now = Job.objects.in_bulk()
        assert {pk for pk, job in now.items() if job.state == "starting" != states[pk]} == {
            line[place].id for place in places
        }
        assert {pk for pk, job in now.items() if job.reason == "quota"} == {
            job.id for place, job in enumerate(line) if place not in places
        }
        for job in queue_of(tenant):
            assert not {now[each].state for each in job.depends_on} & {"failed", "cancelled"}


def test_more_jobs_than_a_batch_keep_their_order(tenant, platform_admin, enqueue, monkeypatch):
    monkeypatch.setattr(admit, "BATCH", 3)
    set_quota(platform_admin.access, {"jobs": 8})
    jobs = enqueue(*[{"cpu": 1}, {GPU: 1}] * 10)

    def reasons():
        admit_jobs(tenant.id)
        return [Job.objects.get(pk=job.pk).reason for job in jobs]

    assert reasons() == ["admitted"] * 8 + ["quota"] * 12
    set_quota(platform_admin.access, {"jobs": 19})
    assert reasons() == ["admitted"] * 19 + ["quota"]


@pytest.mark.parametrize("statistics", ["old", "fresh"])
def test_a_deep_queue_is_not_read(tenant, owner, admitted, enqueue, statistics):
    def analyse():
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE jobs_job")

    enqueue(*[{GPU: 1}] * 300, state=State.SUCCEEDED, reason=Reason.COMPLETED, finished_at=timezone.now())
    analyse()
    running = owner.submit(gpu_job("running", 4))
    admitted()
    first, *_, last = enqueue(*({GPU: 4, "cpu": size} for size in range(1, 1501)), reason=Reason.QUOTA)
    enqueue(*[{GPU: 1}] * 300, reason=Reason.DEPENDENCY, chained_to=last.id)
    if statistics == "fresh":
        analyse()

    def reads_few(work):
        assert rows_read(work) < 100

    def admit():
        admit_jobs(tenant.id)

    reads_few(admit)
    reads_few(tasks.wake_polls_and_queues)
    reads_few(lambda: list(placements_with_changes()))
    reads_few(lambda: owner.post("jobs/bulk?dry_run=true", [gpu_job(name, 1) for name in "abc"]))
    waiter, _ = owner.submit(gpu_job("waiter", 1)), owner.submit(pytorch_job("passer"))
    reads_few(admit)
    finish(running)
    reads_few(admit)
    assert admitted() == {"passer", first.name}
    assert owner.job(waiter)["queue_position"] == 1500


def test_a_failure_spreads_down_a_chain_in_one_admission_and_few_queries(tenant, owner, admitted, enqueue):
    root = owner.submit(pytorch_job("root", run_policy={"suspend": True}))
    chain = enqueue(*[{"cpu": 1}] * 203, chained_to=root["id"])
    admitted()
    owner.act(vars(chain[200]), "suspend")
    owner.act(root, "cancel")

    assert len(queries_of(admit_jobs, tenant.id)) < 30

    now = Job.objects.in_bulk()
    assert [now[job.id].reason for job in chain] == ["dependency_failed"] * 200 + ["suspended"] + [
        "dependency"
    ] * 2
    assert now[chain[0].id].message.endswith("root to succeed, but it was cancelled.")
    assert now[chain[150].id].events.last().message == now[chain[150].id].message
    assert now[chain[150].id].message.startswith(f"This job needed {chain[149].name} ")
    resume(owner, vars(chain[200]))
    admitted()
    assert Job.objects.filter(reason="dependency_failed").count() == 203


def test_the_sweep_finds_what_a_lost_message_or_a_crashed_pass_left(tenant, owner, admitted):
    first = owner.submit(gpu_job("first", 1))
    owner.submit(gpu_job("second", 1, **after(first)))
    admitted()

    def wakes():
        with mock.patch.object(tasks, "wake") as woken:
            tasks.wake_due_work()
        return mock.call("admit", tenant.id) in woken.call_args_list

    assert not wakes()
    finish(first)
    with mock.patch.object(admit, "record", side_effect=SystemExit), pytest.raises(SystemExit):
        admitted()

    assert wakes()
    assert admitted() == {"second"}
    assert not wakes()


def test_the_survey_looks_at_a_line_in_which_nothing_seems_to_have_changed(tenant, owner, outsider, admitted):
    for name in ("running", "waiting"):
        owner.submit(gpu_job(name, 4))
    admitted()

    with mock.patch.object(tasks, "wake") as woken:
        tasks.wake_polls_and_queues()

    assert [call.args for call in woken.call_args_list if call.args[0] == "admit"] == [("admit", tenant.id)]


def test_a_queue_that_was_stored_before_the_line_had_groups_carries_on(owner, admitted):
    done, running = owner.submit(gpu_job("done", 1)), owner.submit(gpu_job("running", 3))
    owner.submit(gpu_job("large", 2))
    owner.submit(pytorch_job("dependent", **after(done)))
    admitted()
    finish(done)
    columns = Job.objects.filter(finished_at=None).order_by("name").values_list("amounts", "resource_set")
    as_submitted = [({name: Decimal(each) for name, each in row[0].items()}, row[1]) for row in columns.all()]
    Job.objects.update(amounts={}, resource_set="")
    Departure.objects.all().delete()
    AppliedQuota.objects.all().delete()

    import_module("jobsvc.jobs.migrations.0004_admission").fill_amounts(apps, None)

    assert [
        ({name: Decimal(each) for name, each in row[0].items()}, row[1]) for row in columns
    ] == as_submitted
    assert placements_with_changes().exists()
    assert admitted() == {"running", "dependent"}
    finish(running)
    assert admitted() == {"large", "dependent"}


def test_a_page_of_jobs_has_positions_among_all_that_wait(owner, admitted, enqueue):
    owner.submit(gpu_job("running", 4))
    admitted()
    enqueue(*[{GPU: 1}] * 5)
    for name, priority in {"urgent": "1", "plain": "0", "idle": "-1"}.items():
        owner.submit(gpu_job(name, 1, annotations={"jobsvc/priority": priority}))
    admitted()

    page = owner.get("jobs?limit=3").json()["results"]

    assert {job["name"]: job["queue_position"] for job in page} == {"urgent": 1, "plain": 7, "idle": 8}


def test_a_final_state_never_changes(owner):
    job = owner.submit(pytorch_job())
    owner.act(job, "cancel")

    with pytest.raises(IllegalMoveError):
        change_state([Job.objects.get()], State.QUEUED, Reason.RESUMED, "Back from the dead.")
