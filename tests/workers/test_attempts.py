"""An attempt's phases, and the JSON that is stored with it."""

import pytest
from django.db.models import F, Func, JSONField, Value

from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import Attempt, AttemptPhase, ClusterObject, Job, JobSpec
from tests.manifests import batch_job, pytorch_job
from workers.reconcile import attempt as phases
from workers.reconcile.lease import Lease


class Crash(BaseException):
    """Like SIGKILL, nothing catches it."""


def test_an_attempt_goes_through_its_phases_in_order(bench):
    job = bench.launch(pytorch_job(workers=1))
    bench.run_pod("train-worker-0")
    seen = [job.attempts.get().phase]

    bench.end_pod("train-master-0")
    bench.until(job, state="stopping")
    seen.append(job.attempts.get().phase)
    bench.end_pod("train-worker-0")
    bench.until(job, state="succeeded")
    seen.append(job.attempts.get().phase)
    bench.let_time_pass(job, 7200)
    bench.settle(lambda: job.attempts.get().phase != seen[-1], "the leftovers to go")

    assert [*seen, job.attempts.get().phase] == ["launched", "stopping", "stopped", "removed"]


def test_a_worker_with_an_old_view_cannot_take_an_attempt_back(bench):
    job = bench.launch(pytorch_job())
    cancel_job(bench.owner.access, job.id)
    lease = Lease.claim(bench.tenant.placement)
    (stale,) = lease.attempts
    job.attempts.update(phase=AttemptPhase.REMOVED)

    phases.end_attempt(lease, stale)

    assert job.attempts.get().phase == "removed"


def test_a_crash_while_an_attempt_is_removed_loses_neither_its_usage_nor_its_last_events(bench, monkeypatch):
    job = bench.launch(batch_job())
    cancel_job(bench.owner.access, job.id)
    metered = []

    def dying(ids):
        raise Crash

    monkeypatch.setattr(phases, "meter", dying)
    with pytest.raises(Crash):
        bench.until(job, state="cancelled")
    assert job.attempts.get().phase == "stopping"

    monkeypatch.setattr(phases, "meter", metered.extend)
    bench.let_time_pass(job, 120)
    bench.drive()

    attempt = job.attempts.get()
    assert (attempt.phase, attempt.events_due, metered) == ("removed", True, [attempt.id])


def test_json_with_fields_of_a_later_version_is_read(bench):
    job = bench.launch(pytorch_job())
    Attempt.objects.update(gang_hold={"scheduler": "Kueue", "queued": True})

    def add_field(rows, *names):
        later = Value({"added_later": 1}, JSONField())
        merged = {"arg_joiner": " || ", "function": "", "output_field": JSONField()}
        rows.update(**{name: Func(F(name), later, **merged) for name in names})

    add_field(JobSpec.objects, "target")
    add_field(Attempt.objects, "target", "resource", "gang_hold")
    add_field(ClusterObject.objects, "state")
    Job.objects.update(due_at=job.created_at)
    bench.drive()

    job.refresh_from_db()
    assert job.errors_in_a_row == 0
    assert bench.owner.get(f"jobs/{job.id}/pods").json()["results"][0]["name"] == "train-master-0"
    bench.end_pod("train-master-0")
    bench.until(job, state="succeeded")
