"""Metrics as the archiver reads them, and a sweep that waits for them."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job, JobSpec, Log
from jobsvc.metrics.points import MAX_POINTS
from jobsvc.sweeps.trials import advance_sweep, sweeps_with_work
from tests.logs.node import POD
from tests.manifests import pytorch_job
from workers.observe.poll import poll_cluster

NAMED = {"jobsvc/metrics": "loss,acc"}


def series(owner, job, name="loss"):
    (found,) = [
        each for each in owner.get(f"jobs/{job.id}/metrics").json()["results"] if each["name"] == name
    ]
    return found


def values(owner, job):
    return [point["value"] for point in series(owner, job)["points"]]


def test_values_are_read_once_through_rounds_and_a_restart_and_only_from_the_lead(bench, node, owner):
    job = bench.launch(pytorch_job(annotations=NAMED, restart="OnFailure", workers=1))
    for pod in (POD, "train-worker-0"):
        node.show(pod)
    bench.until(job, state="running")
    node.write("loss=99\n", pod="train-worker-0")
    node.write("step=1 loss=3\n", "step=2 loss=2\rstep=3 loss=nan\n", "step=4 loss=0.1")
    node.copy()
    assert values(owner, job) == [3, 2, "NaN", 0.1]

    at, text = node.files[POD, False].pop()
    node.files[POD, False].append((at, text + "25 acc=0.5\n"))
    node.copy()
    node.copy()
    assert values(owner, job) == [3, 2, "NaN", 0.125]

    node.write("step=5 loss=0.1\n")
    node.restart(exit_code=1)
    node.write('{"step": 6, "loss": Infinity}\n')
    bench.settle(lambda: node.copy() or series(owner, job)["count"] == 6, "both runs' last values")

    assert values(owner, job) == [3, 2, "NaN", 0.125, 0.1, "Infinity"]
    assert [point["step"] for point in series(owner, job)["points"]] == [1, 2, 3, 4, 5, 6]
    assert owner.job({"id": job.id})["metrics"] == {"loss": "Infinity", "acc": 0.5}


def test_a_long_series_is_bounded_and_keeps_what_the_logs_cap_drops(bench, node, owner, settings):
    settings.LOG_MAX_BYTES = 64 * 1024
    job = node.start(annotations=NAMED)
    node.write(*(f"loss={number}\n" for number in range(1, 10_001)), "loss=7 " + "x" * 70_000 + "\n")

    node.copy()

    found = series(owner, job)
    assert (found["count"], found["last"]) == (10_000, 10_000)
    assert MAX_POINTS / 2 <= len(found["points"]) <= MAX_POINTS
    assert all(point["number"] == point["value"] for point in found["points"])
    assert any(4900 < point["value"] < 5100 for point in found["points"])


def test_the_log_of_a_job_whose_plan_is_unreadable_is_still_copied(bench, node):
    job = node.start(annotations=NAMED)
    JobSpec.objects.filter(job=job).update(manifest={})
    node.write("loss=1\n")

    node.copy()

    assert Log.objects.get().parts


def test_a_sweep_is_not_over_until_a_job_that_ended_without_its_log_has_it(bench, node, owner):
    body = {"job": pytorch_job(), "indexes": "0", "metric": {"name": "loss", "goal": "minimize"}}
    sweep_id, pod = owner.post("sweeps", body).json()["id"], "train-0-master-0"
    advance_sweep(sweep_id)
    admit_jobs(bench.tenant.id)
    bench.drive()
    job = Job.objects.get()
    node.show(pod)
    bench.until(job, state="running")
    node.write("loss=0.1\n", pod=pod)
    node.copy()
    node.write("loss=0.7", pod=pod)

    node.show(pod, exit_code=0)
    poll_cluster(bench.cluster_id)
    bench.drive()
    shift = timedelta(seconds=61)
    Log.objects.update(wanted_at=F("wanted_at") - shift, wait_until=F("wait_until") - shift)
    Job.objects.update(due_at=timezone.now() - shift)
    bench.drive()
    advance_sweep(sweep_id)

    sweep = owner.get(f"sweeps/{sweep_id}").json()
    assert Job.objects.get().state == "succeeded"
    assert (sweep["state"], sweep["counts"], sweep["best"]) == ("running", {"stopping": 1}, None)
    assert not sweeps_with_work()

    node.copy()
    assert sweeps_with_work()
    advance_sweep(sweep_id)
    sweep = owner.get(f"sweeps/{sweep_id}").json()
    assert (sweep["state"], sweep["counts"], sweep["best"]["value"]) == ("succeeded", {"succeeded": 1}, 0.7)
