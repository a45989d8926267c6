import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
import yaml
from django.db import connection

from jobsvc.code.pruning import snapshot_unused
from jobsvc.jobs.models import Job
from jobsvc.schedules import firing
from jobsvc.schedules.models import Run, Schedule
from jobsvc.tenants.tokens import create_service_token
from tests.flows.helpers import CRON_JOB, end, errors_of, latest, step
from tests.manifests import pytorch_job
from tests.portal.visitor import Visitor, text_of
from tests.queries import queries_of

START = datetime(2040, 1, 1, 12, 0, 30, tzinfo=UTC)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The schedules' own. Calling it moves it on by minutes, and does what a worker would."""
    now = mock.Mock(return_value=START)
    monkeypatch.setattr(firing, "timezone", mock.Mock(now=now))

    def advance(minutes=1, *, fire=True):
        now.return_value += timedelta(minutes=minutes)
        for schedule in firing.due_schedules() if fire else ():
            firing.fire(schedule.id)

    return advance


def create(person, **fields):
    response = person.post("schedules", {"name": "nightly", "cron": "* * * * *", "job": step("x")} | fields)
    assert response.status_code == 201, response.content
    return f"schedules/{response.json()['id']}"


def history(person, path):
    runs = person.get(f"{path}/runs").json()["results"]
    return [(run["outcome"], *(job["name"] for job in run["jobs"])) for run in runs[::-1]]


def test_each_due_time_submits_the_job_in_its_owners_name(owner, clock):
    path = create(owner, cron="0 14 * * *", time_zone="Europe/Berlin", job=pytorch_job())
    assert owner.get(path).json()["next_run_at"] == "2040-01-01T13:00:00Z"

    for minutes in (59, 1, 1, 24 * 60):
        clock(minutes)

    assert history(owner, path) == [("submitted", "nightly-1"), ("submitted", "nightly-2")]
    assert (latest("nightly-2").owner, latest("nightly-2").kind) == ("owner", "PyTorchJob")
    assert owner.get(path).json()["next_run_at"] == "2040-01-03T13:00:00Z"


@pytest.mark.django_db(transaction=True)
def test_workers_that_are_told_at_once_make_one_run(owner, clock):
    create(owner)
    schedule_id, together = Schedule.objects.get().id, threading.Barrier(4)

    def work(_):
        together.wait()
        try:
            firing.fire(schedule_id)
        finally:
            connection.close()

    for _ in range(3):
        clock(fire=False)
        with ThreadPoolExecutor(4) as workers:
            list(workers.map(work, range(4)))

    assert sorted(Job.objects.values_list("name", flat=True)) == ["nightly-1", "nightly-2", "nightly-3"]


def test_a_worker_that_dies_before_it_commits_leaves_the_run_to_the_next(owner, clock):
    path = create(owner)
    with mock.patch.object(Run, "save", side_effect=SystemExit), pytest.raises(SystemExit):
        clock()
    assert not Job.objects.exists()

    clock(0)

    assert history(owner, path) == [("submitted", "nightly-1")]


def test_after_an_outage_one_run_catches_up_unless_it_is_too_late(owner, clock):
    patient = create(owner, cron="@hourly")
    strict = create(owner, name="strict", cron="@hourly", starting_deadline_seconds=600)

    clock(5 * 60 + 20)
    clock(0)

    assert (history(owner, patient), history(owner, strict)) == ([("submitted", "nightly-1")], [("missed",)])
    last_run = owner.get(patient).json()["last_run"]
    assert (last_run["due_at"], "5 due times" in last_run["message"]) == ("2040-01-01T17:00:00Z", True)


@pytest.mark.parametrize(
    ("policy", "second", "state"),
    [
        ("allow", ("submitted", "nightly-2"), "queued"),
        ("Forbid", ("skipped",), "queued"),
        ("replace", ("submitted", "nightly-2"), "cancelled"),
    ],
)
def test_the_concurrency_policy_decides_while_an_earlier_run_is_unfinished(
    owner, clock, policy, second, state
):
    path = create(owner, concurrency_policy=policy)
    clock()
    clock()
    assert (history(owner, path)[1], latest("nightly-1").state) == (second, state)

    owner.act(vars(latest("nightly-1")), "cancel")
    clock()
    assert history(owner, path)[2] == ("submitted", "nightly-3")


def test_each_run_meets_todays_policy_and_a_refusal_shows_and_replaces_nothing(owner, platform_admin, clock):
    path = create(owner, concurrency_policy="replace", job=step("x", gpus=4))
    clock()
    platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": {"nvidia.com/gpu": 1}})

    clock()

    schedule = owner.get(path).json()
    assert (schedule["state"], schedule["last_run"]["outcome"]) == ("active", "refused")
    assert "whole quota is 1" in schedule["message"]
    assert "whole quota is 1" in text_of(Visitor(owner).get(path))
    assert latest("nightly-1").state == "queued"
    platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": {}})
    owner.access.tenant.approval_rules.create(name="all")
    clock()
    assert (latest("nightly-3").state, owner.get(path).json()["message"]) == ("awaiting_approval", "")


def test_a_paused_schedule_runs_only_when_told_and_makes_up_for_nothing(owner, member, clock):
    path, admin = create(owner), member("admin")
    assert owner.post(f"{path}/pause").json()["next_run_at"] is None
    clock(10)
    for _ in range(2):
        assert admin.post(f"{path}/run", **{"Idempotency-Key": "k"}).json()["actor"] == "admin"
    owner.post(f"{path}/resume")
    clock(0)
    assert (history(owner, path), latest("nightly-1").owner) == ([("submitted", "nightly-1")], "owner")

    clock()
    assert len(history(owner, path)) == 2


@pytest.mark.parametrize("loss", ["removed", "demoted", "switched off"])
def test_a_schedule_stops_when_its_owner_loses_access(owner, member, clock, loss):
    path, admin = create(owner), member("admin")
    if loss == "removed":
        admin.request("DELETE", "members/owner")
        assert admin.get(path).json()["state"] == "stopped"
    elif loss == "demoted":
        admin.request("PUT", "members/owner", {"role": "viewer"})
    else:
        type(owner.user).objects.filter(pk=owner.user.pk).update(is_active=False)

    clock()

    assert (admin.get(path).json()["state"], Job.objects.count()) == ("stopped", 0)
    assert {admin.post(f"{path}/{action}").json()["code"] for action in ("resume", "run")} == {
        "owner_lacks_access"
    }


def test_a_tokens_schedule_stops_with_it_and_its_successor_can_resume_it(member, clock):
    admin = member("admin")
    token, secret = create_service_token(admin.access, "ci", "submitter")
    path = create(admin.with_token(secret))
    admin.request("DELETE", f"tokens/{token.id}")
    clock()
    assert admin.get(path).json()["state"] == "stopped"

    admin.with_token(create_service_token(admin.access, "ci", "submitter")[1]).post(f"{path}/resume")
    clock()

    assert latest("nightly-1").owner == "token:ci"


def test_each_run_of_a_pipeline_waits_for_its_own_steps(owner, clock):
    create(owner, job=[step("prepare"), step("train", "prepare")])
    clock()
    clock()

    end("nightly-2-prepare")

    assert [latest(f"nightly-{n}-train").state for n in (1, 2)] == ["queued", "starting"]


def test_a_cron_job_is_taken_as_it_is_written(owner, clock):
    schedule = owner.post("schedules", CRON_JOB).json()
    expected = {"name": "report", "time_zone": "America/New_York", "concurrency_policy": "forbid"}
    assert expected.items() <= schedule.items()
    assert schedule["next_run_at"] == "2040-01-02T07:30:00Z"

    clock(19 * 60 + 30)

    job = latest("report-1")
    assert (job.kind, job.labels, len(job.spec.config_maps)) == ("Job", {"team": "data", "app": "report"}, 1)
    assert errors_of(owner.post("jobs", CRON_JOB)) == [("kind", "is_schedule")]
    suspended = CRON_JOB.replace("name: report", "name: other").replace("suspend: false", "suspend: true")
    assert owner.post("schedules", suspended).json()["state"] == "paused"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"cron": "every night"}, "cron"),
        ({"cron": None}, "cron"),
        ({"time_zone": "Mars/Olympus"}, "time_zone"),
        ({"timezone": "UTC"}, "timezone"),
        ({"name": "Nightly"}, "name"),
        ({"name": "n" * 53}, "name"),
        ({"name": "1st"}, "name"),
        ({"concurrency_policy": "queue"}, "concurrency_policy"),
        ({"job": 3}, "job"),
        ({"job": []}, "job"),
        ({"job": step("x", workers="many")}, "job.workers"),
        ({"job": [step("a", "b"), step("b", "a")]}, "job[0].depends_on"),
        ({"job": [step("a"), step("a")]}, "job"),
        (CRON_JOB.replace("30 2 * * *", "30 25 * * *"), "spec.schedule"),
        (CRON_JOB.replace("Forbid", "Never"), "spec.concurrencyPolicy"),
        (CRON_JOB.replace("OnFailure", "Always"), "spec.jobTemplate.spec.template.spec.restartPolicy"),
    ],
)
def test_a_fault_is_named_where_it_was_written(owner, body, field):
    body = body if isinstance(body, str) else {"name": "nightly", "cron": "@daily", "job": step("x")} | body

    assert [at for at, _ in errors_of(owner.post("schedules", body))] == [field]
    assert not Schedule.objects.exists()


def test_a_name_is_one_schedule_which_only_its_owner_changes(owner, member, clock):
    path, changed = create(owner), {"name": "nightly", "cron": "@hourly", "job": step("x", command="date")}
    clock()
    assert create(owner) == path
    assert owner.post("schedules", changed).json()["code"] == "name_in_use"
    assert member("admin").request("PUT", path, changed).status_code == 403

    assert owner.request("PUT", path, changed).json()["next_run_at"] == "2040-01-01T13:00:00Z"
    clock(60)

    assert yaml.safe_load(latest("nightly-2").spec.source)["command"] == "date"


def test_a_run_passes_over_a_name_that_is_in_use_and_old_runs_go_once_they_have_ended(
    owner, clock, monkeypatch
):
    monkeypatch.setattr(firing, "RUNS_KEPT", 2)
    owner.submit(step("nightly-1"))
    path = create(owner, concurrency_policy="forbid")
    for _ in range(5):
        clock()

    assert history(owner, path) == [("submitted", "nightly-2"), ("skipped",), ("skipped",)]


def test_a_schedule_keeps_its_code(owner):
    snapshot = owner.access.tenant.snapshots.create(digest="c" * 64, file="code/a.tar.gz", size=1, files=1)

    def is_kept():
        return any(answer for _, answer in snapshot_unused.send(None, snapshot=snapshot))

    path = create(owner, job=step("x", code=snapshot.digest))
    assert is_kept()
    owner.request("DELETE", path)
    assert not is_kept()


def test_the_list_takes_the_same_queries_for_any_number_of_schedules(owner, clock):
    counts = []
    for names in ("a", "bcd"):
        for name in names:
            create(owner, name=name)
        clock()
        counts.append(len(queries_of(lambda: owner.get("schedules"))))

    assert counts[0] == counts[1]


def test_the_portal_makes_runs_and_changes_a_schedule_and_keeps_what_was_typed(owner):
    visitor, typed = Visitor(owner), {"name": "nightly", "cron": "soon", "job": yaml.safe_dump(step("x"))}
    refused = text_of(visitor.post("schedules/new", typed))
    assert "it needs five fields" in refused
    assert "form: pytorch" in refused

    assert "At 02:30" in text_of(visitor.post("schedules/new", typed | {"cron": "30 2 * * *"}))
    path = f"schedules/{Schedule.objects.get().id}"
    assert "Submitted nightly-1." in text_of(visitor.post(f"{path}/run"))
    assert "Schedulenightly" in text_of(visitor.get(f"jobs/{latest('nightly-1').id}"))
    assert "form: pytorch" in text_of(visitor.get(f"{path}/edit"))
    assert "At 03:00" in text_of(visitor.post(f"{path}/edit", typed | {"cron": "0 3 * * *"}))
    assert "Saved report." in text_of(visitor.post("schedules/new", {"job": CRON_JOB}))


def test_a_secret_beside_a_cron_job_is_stored_as_a_secret_and_not_with_the_schedule(owner):
    secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {KEY: hush}}\n"
    text = CRON_JOB.replace("envFrom: [", "envFrom: [secretRef: {name: keys}, ") + secret

    response = owner.post("schedules", text)

    assert (response.status_code, "hush" in response.text) == (201, False), response.text
    assert [each["name"] for each in owner.get("secrets").json()["results"]] == ["keys"]
    assert owner.post(f"schedules/{response.json()['id']}/run").status_code == 201
