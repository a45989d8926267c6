import csv
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from jobsvc.code.pruning import snapshot_unused
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.sweeps import trials
from jobsvc.sweeps.models import Sweep
from jobsvc.sweeps.signals import sweep_changed
from tests.manifests import BUSYBOX, gpu_job, pytorch_job
from tests.queries import queries_of
from tests.sweeps.playing import Playing, print_losses, work
from workers.retention import prune


def test_trials_are_made_as_room_opens_and_the_best_ended_well_on_a_finite_value(owner):
    sweep = Playing(owner, parameters={"LR": [1, 0.1, 0.01], "OPT": ["sgd", "adam"]}, max_parallel=2)
    assert (sweep.live(), sweep["counts"], sweep["best"]) == ([0, 1], {"pending": 4, "queued": 2}, None)

    sweep.end(0, 0.001, math.nan)
    sweep.end(1, 0.002, state=State.FAILED)
    sweep.end(2, -math.inf)
    assert (sweep.live(), sweep["best"]) == ([3, 4], None)
    best = sweep.job(3)
    sweep.end(3, 0.9, 0.3)
    sweep.end(4, 0.1, 0.4)
    assert sweep["state"] == "running"
    sweep.end(5)

    assert (sweep["state"], sweep["counts"]) == ("failed", {"succeeded": 5, "failed": 1})
    point = {"LR": 0.1, "OPT": "adam"}
    assert sweep["best"] == {
        "job": str(best.id),
        "name": "lr-3",
        "number": 3,
        "parameters": point,
        "value": 0.3,
    }
    assert sweep["message"] == "5 succeeded, 1 failed. The best is lr-3, with loss=0.3 at LR=0.1, OPT=adam."


def test_the_table_sorts_pages_and_outlives_its_jobs(owner):
    points = "LR,NOTE\n1e-3,=1+1\n-0.5,b\n10,c\n9,d\n"
    sweep = Playing(owner, points=points, metric={"name": "loss", "goal": "maximize"}, max_parallel=2)
    first = sweep.job(0)
    sweep.end(0, 2.0)
    sweep.end(1, math.nan)
    print_losses(sweep.job(3), [5.0])
    assert owner.request("DELETE", f"jobs/{first.id}").status_code == 204

    def order(query):
        return [trial["number"] for trial in sweep.trials(query)]

    assert (order(""), order("sort=LR"), order("sort=-NOTE")) == ([0, 1, 2, 3], [1, 0, 3, 2], [3, 2, 1, 0])
    assert (order("sort=loss"), order("sort=-loss")) == ([0, 3, 1, 2], [3, 0, 1, 2])
    assert (order("state=queued"), order("sort=state")) == ([2, 3], [2, 3, 0, 1])
    following = owner.get(f"{sweep.path}/trials?sort=LR&limit=3").json()["next"]
    assert [each["number"] for each in owner.get(following[following.index("/api") :]).json()["results"]] == [
        2
    ]
    assert "number, state, LR, NOTE, loss" in owner.get(f"{sweep.path}/trials?sort=lr").json()["detail"]
    assert (sweep["best"]["value"], sweep["best"]["job"]) == (2, None)
    rows = list(csv.reader(owner.get(f"{sweep.path}/trials?format=csv").text.splitlines()))
    assert [row[:-1] for row in rows[:3]] == [
        ["number", "name", "state", "LR", "NOTE", "loss"],
        ["0", "lr-0", "succeeded", "1e-3", "'=1+1", "2.0"],
        ["1", "lr-1", "succeeded", "-0.5", "b", "NaN"],
    ]


def test_jobs_are_listed_by_a_metric(owner):
    sweep = Playing(owner, indexes="0-3")
    for number, loss in enumerate([0.5, math.nan, 0.1]):
        sweep.end(number, loss)

    def listed(sort):
        return [job["metrics"]["loss"] for job in owner.get(f"jobs?sort={sort}").json()["results"]]

    assert (listed("loss"), listed("-loss"), listed("acc")) == ([0.1, 0.5, "NaN"], [0.5, 0.1, "NaN"], [])


def test_ten_thousand_trials_cost_the_statements_of_ten_and_do_not_flood_the_queue(owner):
    def cost(name, last):
        body = {"name": name, "job": pytorch_job(), "indexes": f"0-{last}", "max_parallel": 3}
        return len(queries_of(owner.post, "sweeps", body))

    cost("warm", 0)
    assert cost("large", 9999) == cost("small", 9)
    work()
    counts = [each["counts"] for each in owner.get("sweeps").json()["results"]]
    assert counts == [{"pending": 7, "queued": 3}, {"pending": 9997, "queued": 3}, {"queued": 1}]


SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": {"KEY": "k"}}
WITH_SECRET = {"volumes": [{"name": "key", "secret": {"secretName": "key"}}]}
BAD = {
    "a bad manifest": (
        {"job": pytorch_job(restart="Maybe")},
        "job.spec.pytorchReplicaSpecs.Master.restartPolicy",
    ),
    "a bad form": ({"job": {"form": "pytorch", "image": BUSYBOX, "memory": "lots"}}, "job.memory"),
    "bad metadata": ({"job": pytorch_job() | {"metadata": 5}}, "job.metadata"),
    "no job": ({"job": 5}, "job"),
    "two jobs": ({"job": [pytorch_job("a"), pytorch_job("b")]}, "job"),
    "a name with no room for the number": ({"name": "x" * 52}, "name"),
    "a name in capitals": ({"name": "LR"}, "name"),
    "a Secret, which would be stored": ({"job": [pytorch_job(**WITH_SECRET), SECRET]}, "job.objects[0].kind"),
    "no cap": ({"max_parallel": 0}, "max_parallel"),
    "no goal": ({"metric": {"name": "loss"}}, "metric.goal"),
    "a misspelt field": ({"max_paralel": 2}, "max_paralel"),
}


@pytest.mark.parametrize(("change", "field"), BAD.values(), ids=BAD)
def test_a_refusal_names_the_field_and_stores_nothing(owner, change, field):
    response = owner.post("sweeps", {"name": "lr", "job": pytorch_job(), "indexes": "0-10"} | change)

    assert (response.status_code, response.json()["errors"][0]["field"]) == (400, field)
    assert not Sweep.objects.exists()


def test_a_dry_run_a_repeated_request_and_a_name_in_use_make_no_second_sweep(owner):
    body, key = {"job": pytorch_job(), "indexes": "0-1"}, {"Idempotency-Key": "once"}

    assert owner.post("sweeps?dry_run=true", body).json()["counts"] == {"pending": 2}
    assert owner.post("sweeps", body, **key).json()["id"] == owner.post("sweeps", body, **key).json()["id"]
    assert owner.post("sweeps", body | {"indexes": "1"}, **key).status_code == 422
    assert owner.post("sweeps", body).json()["code"] == "name_in_use"
    assert Sweep.objects.count() == 1


def test_cancelling_one_changing_the_cap_rerunning_and_cancelling_all(owner):
    told = []

    def tell(sweep, **signal):
        told.append(sweep.state)

    sweep_changed.connect(tell)
    sweep = Playing(owner, indexes="0-7", max_parallel=2)

    sweep.act("cancel", {"trials": [0, 2]})
    assert sweep.live() == [1, 3]
    assert sweep.act("cancel", {"trials": [1, 99]}).status_code == 400
    sweep.set_cap(3)
    assert sweep.live() == [1, 3, 4]
    sweep.set_cap(1)
    sweep.end(1, state=State.FAILED)
    sweep.end(3, 0.5)
    assert sweep.live() == [4]
    sweep.act("cancel")
    assert (sweep["state"], sweep["counts"]) == ("cancelled", {"succeeded": 1, "failed": 1, "cancelled": 6})

    sweep.act("rerun")
    assert sweep.live() == [1]
    sweep.end(1, 0.2)
    assert (sweep["best"]["name"], sweep.act("rerun").status_code) == ("lr-1", 409)
    assert told == ["running", "stopping", "cancelled", "running", "succeeded"]


def test_approval_is_asked_once_for_what_runs_at_a_time_and_again_for_more(owner, member, tenant):
    approver = member("approver")
    tenant.approval_rules.create(name="large", gpus_above=4)
    sweep = Playing(owner, job=gpu_job("train", 2), indexes="0-9", max_parallel=2)
    assert sweep.live() == [0, 1]

    assert sweep.set_cap(3).json()["state"] == "awaiting_approval"
    assert sweep.set_cap(9).status_code == 409
    sweep.end(0)
    assert sweep.live() == [1]
    sweep.act("approve", by=approver)
    sweep.end(1)
    assert (sweep["counts"]["queued"], sweep.set_cap(4).json()["state"]) == (3, "awaiting_approval")
    assert sweep.set_cap(3).json()["state"] == "running"

    tenant.approval_rules.create(name="all")
    sweep.end(2)
    assert (sweep["state"], sweep.live()) == ("awaiting_approval", [3, 4])
    sweep.act("approve", by=approver)
    trial = {"id": sweep.job(5).id}
    owner.act(trial, "suspend")
    assert owner.act(trial, "resume").json()["state"] == "queued"


def test_nobody_approves_their_own_sweep_and_a_rejected_one_makes_no_job(member, tenant):
    tenant.approval_rules.create(name="all")
    sweep = Playing(member("approver"), indexes="0-9")

    assert sweep.act("approve").status_code == 403
    sweep.act("reject", {"reason": "Too many."}, by=member("admin"))

    assert (sweep["state"], sweep["message"]) == ("rejected", "Rejected by admin: Too many. 10 rejected.")
    assert not Job.objects.exists()


def test_each_trial_meets_the_policy_of_its_day_and_with_its_own_values(owner, platform_admin):
    sweep = Playing(owner, parameters={"NVIDIA_VISIBLE_DEVICES": ["all", "void"]}, max_parallel=1)
    (container,) = sweep.job(0).spec.plan().roles[0].template["spec"]["containers"]
    assert [each["value"] for each in container["env"] if each["name"].startswith("NVIDIA")] == ["void"]
    platform_admin.request("PATCH", "policy", {"allowed_registries": ["example.com"]})
    sweep.end(0)

    _, last = sweep.trials()
    assert (last["state"], "example.com" in last["message"], sweep["state"]) == ("failed", True, "failed")


def test_a_sweep_stops_when_its_owner_loses_access(owner, member):
    admin, sweep = member("admin"), Playing(owner, indexes="0-4", max_parallel=1)

    admin.request("DELETE", "members/owner")
    work()

    sweep.person = admin
    assert sweep["counts"] == {"failed": 4, "cancelled": 1}
    assert "can no longer submit" in sweep.trials()[-1]["message"]


def test_a_trial_waits_for_its_name_and_for_room_in_the_queue(owner, settings):
    other = owner.submit(pytorch_job("lr-0"))
    sweep = Playing(owner, indexes="0-1")
    assert (sweep.live(), "another job named lr-0" in sweep["message"]) == ([1], True)

    owner.act(other, "cancel")
    settings.MAX_WAITING_JOBS = 1
    trials.advance_sweep(sweep.id)
    assert (sweep.live(), "fewer waiting jobs" in sweep["message"]) == ([1], True)

    sweep.end(1)
    trials.advance_sweep(sweep.id)
    assert (sweep.live(), sweep["message"]) == ([0], "Its trials are made as room opens.")


def test_a_trial_that_is_resubmitted_keeps_its_parameters_and_leaves_the_sweep(owner):
    sweep = Playing(
        owner, job={"form": "pytorch", "image": BUSYBOX, "command": "true"}, parameters={"LR": [0.1]}
    )
    job = sweep.job(0)
    sweep.end(0)

    again = owner.act({"id": job.id}, "resubmit").json()

    assert (again["manifest"], again["labels"], sweep.live()) == (job.spec.manifest, {}, [])


def test_every_trial_waits_for_the_job_that_had_the_name_when_the_sweep_came(owner):
    first = owner.submit(pytorch_job("data"))
    job = {"form": "pytorch", "image": BUSYBOX, "command": "true", "depends_on": ["data:ended"]}
    sweep = Playing(owner, job=job, indexes="0-1", max_parallel=1)
    owner.act(first, "cancel")
    owner.submit(pytorch_job("data"))

    sweep.end(0)

    assert sweep.job(1).conditions == {first["id"]: "ended"}


def test_code_is_kept_for_trials_that_are_yet_to_be_made(owner, tenant):
    tenant.approval_rules.create(name="all")
    snapshot = tenant.snapshots.create(digest="c" * 64, file="code/any.tar.gz", size=1, files=1)
    sweep = Playing(owner, job=pytorch_job(annotations={"jobsvc/code": snapshot.digest}), indexes="0")

    def is_wanted():
        return any(answer for _, answer in snapshot_unused.send(None, snapshot=snapshot))

    assert is_wanted()
    sweep.act("cancel")
    assert not is_wanted()


def test_an_old_sweep_is_pruned_and_a_deleted_one_leaves_its_jobs(owner, settings):
    settings.KEEP_JOBS_DAYS = 30
    sweeps = {name: Playing(owner, name=name, indexes="0") for name in ("old", "new", "deleted", "running")}
    for name in ("old", "new", "deleted"):
        sweeps[name].end(0)
    Sweep.objects.filter(name="old").update(finished_at=timezone.now() - timedelta(days=31))

    prune()
    statuses = [owner.request("DELETE", sweeps[name].path).status_code for name in ("deleted", "running")]

    assert (statuses, Job.objects.count()) == ([204, 409], 4)
    assert {sweep.name for sweep in Sweep.objects.all()} == {"new", "running"}


def test_workers_that_race_make_each_trial_once_and_keep_to_the_cap(transactional_db, owner, monkeypatch):
    body = {"job": pytorch_job(), "indexes": "0-9", "max_parallel": 3}
    sweep_id, together, review = (
        owner.post("sweeps", body).json()["id"],
        threading.Barrier(4),
        trials.review_trials,
    )

    def review_at_once(*arguments):
        together.wait(60)
        return review(*arguments)

    def worker(_):
        try:
            trials.advance_sweep(sweep_id)
        finally:
            connection.close()

    monkeypatch.setattr(trials, "review_trials", review_at_once)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(worker, range(4)))

    assert sorted(Job.objects.values_list("name", flat=True)) == ["train-0", "train-1", "train-2"]
