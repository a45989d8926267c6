"""Silence, on a real API server, with the test standing in for the kubelet and the clock."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from jobsvc.cluster.errors import UnreachableError
from jobsvc.jobs.logs.lines import NANOSECONDS
from jobsvc.jobs.models import Attempt, Log
from jobsvc.tenants.models import Tenant
from tests.manifests import pytorch_job
from tests.queries import queries_of
from workers.logs.silence import wake_silent_jobs
from workers.reconcile.lease import due_jobs

STEPS = [f"step {number}\n" for number in range(8)]
TIMEOUT = {"jobsvc/stall-seconds": "60"}
MINUTE = 60


def pass_time(node, seconds):
    """And has the logs copied, the silent jobs found and those reconciled."""
    shift = timedelta(seconds=seconds)
    Log.objects.update(**{name: F(name) - shift for name in ("created_at", "copied_at", "heard_at")})
    Attempt.objects.update(created_at=F("created_at") - shift)
    node.clock += seconds * NANOSECONDS
    look(node)


def look(node):
    node.copy()
    wake_silent_jobs()
    node.bench.drive()


def reason_of(job):
    job.refresh_from_db()
    return job.reason


def test_a_job_that_used_to_write_is_flagged_once_keeps_running_and_recovers(node, owner):
    job = node.start()
    node.write(*STEPS)
    look(node)
    (pod,) = owner.get(f"jobs/{job.id}/pods").json()["results"]
    assert pod["wrote_at"] == f"{Log.objects.get().wrote_at:%Y-%m-%dT%H:%M:%SZ}"

    pass_time(node, 14 * MINUTE)
    assert reason_of(job) == "running"
    pass_time(node, 2 * MINUTE)
    assert (reason_of(job), job.state) == ("stalled", "running")
    node.copy()
    wake_silent_jobs()
    assert not due_jobs().exists()

    node.write("step 8\n")
    look(node)
    assert reason_of(job) == "running"
    assert job.events.filter(reason="stalled").count() == 1
    ((start, end),) = job.attempts.get().stalled_spans(timezone.now() + timedelta(days=1))
    assert 16 * MINUTE <= (end - start).total_seconds() < 20 * MINUTE

    pass_time(node, 40 * MINUTE)
    assert reason_of(job) == "running", "a pause like the last is no longer far from usual"


def test_a_job_that_is_quiet_from_its_start_or_writes_every_ten_minutes_is_left_alone(node):
    quiet, slow = node.start(name="quiet"), node.start(name="slow")
    node.write("starting\n", pod="quiet-master-0")
    for lines in (STEPS, *[["epoch\n"]] * 4):
        node.write(*lines, pod="slow-master-0")
        look(node)
        pass_time(node, 10 * MINUTE)

    assert not quiet.events.filter(reason="stalled")
    assert not slow.events.filter(reason="stalled")
    pass_time(node, 25 * MINUTE)
    assert (reason_of(quiet), reason_of(slow)) == ("running", "stalled")


@pytest.mark.parametrize("fault", [UnreachableError("down"), b"failed to try resolving symlinks"])
def test_an_outage_of_the_log_route_is_not_silence(node, fault):
    job = node.start(annotations=TIMEOUT)
    node.write(*STEPS)
    look(node)
    node.fault = fault
    node.write("written meanwhile\n")

    pass_time(node, 60 * MINUTE)
    assert reason_of(job) == "running"
    node.fault = None
    look(node)
    assert reason_of(job) == "running"

    pass_time(node, 61)
    assert (reason_of(job), job.outcome) == ("stalled", "failed")


def test_a_node_whose_clock_is_behind_is_not_silent(node):
    job = node.start(annotations=TIMEOUT)
    node.clock -= 3600 * NANOSECONDS
    for step in STEPS[:3]:
        node.write(step)
        look(node)
        pass_time(node, 50)

    assert reason_of(job) == "running"


def test_the_tenants_timeout_uses_the_retries_and_then_fails_naming_the_rank(node, bench):
    Tenant.objects.update(stall_timeout=60)
    retry = {"annotations": {"jobsvc/restart-all": "true"}, "run_policy": {"backoffLimit": 1}}
    job = bench.launch(pytorch_job(workers=1, **retry))
    pods = ["train-master-0", "train-worker-0"]
    for number in (1, 2):
        bench.until(job, attempt=number)
        bench.settle(lambda: len(bench.pods()) == 2, "the pods")
        for pod in pods:
            node.show(pod, run=f"run-{number}")
        bench.until(job, state="running")
        node.write(*STEPS, pod="train-worker-0")
        node.write(*STEPS, pod="train-master-0")
        look(node)
        pass_time(node, 61)
        assert reason_of(job) == "stalled"
        assert "Pod train-worker-0 went quiet first." in job.message
        for pod in pods:
            node.show(pod, exit_code=137, run=f"run-{number}")

    bench.until(job, state="failed", reason="stalled", retries_spent=1)
    assert (job.failure.pod, job.failure.last_lines[-1]) == ("train-worker-0", "step 7")
    for attempt in job.attempts.all():
        assert (attempt.outcome, attempt.reason) == ("failed", "stalled")
        assert attempt.stalled_spans(timezone.now())[0][1] == attempt.ended_at


def test_a_rank_is_named_among_those_that_share_a_log(node):
    job = node.start(annotations=TIMEOUT)
    node.write(*(f"[1,{rank}]<stdout>: step\n" for rank in (0, 1, 2, 0, 1, 2, 0, 2)))
    look(node)
    pass_time(node, 61)

    assert reason_of(job) == "stalled"
    assert "Rank 1, in the log of pod train-master-0, went quiet first." in job.message


def test_looking_for_silence_takes_the_same_queries_for_any_number_of_jobs(node):
    counts = []
    for names in (["a"], ["b", "c", "d"]):
        for name in names:
            node.start(name=name)
            node.write(*STEPS, pod=f"{name}-master-0")
        look(node)
        pass_time(node, 20 * MINUTE)
        Attempt.objects.update(stalls=[])
        counts.append(len(queries_of(wake_silent_jobs)))

    assert due_jobs().count() == 4
    assert counts[0] == counts[1]
