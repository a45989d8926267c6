from datetime import timedelta

import pytest
from django.db.models import Sum
from django.utils import timezone

from jobsvc.jobs.models import Job, Usage
from jobsvc.jobs.usage.metering import meter_active_jobs
from tests.manifests import gpu_job


def gpu_hours():
    return Usage.objects.aggregate(hours=Sum("gpu_hours"))["hours"]


def test_a_running_job_is_counted_once_settled_at_its_end_and_kept_when_deleted(bench, owner):
    job, start = bench.launch(gpu_job("train", 4)), timezone.now() - timedelta(hours=25)

    def after(hours):
        return (start + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")

    bench.set_pod("train-master-0", "Running", {"running": {"startedAt": after(0)}})
    bench.until(job, state="running")
    for _ in range(2):
        meter_active_jobs()
        assert 100 <= gpu_hours() < 101

    ended = {"exitCode": 0, "startedAt": after(0), "finishedAt": after(24)}
    bench.set_pod("train-master-0", "Succeeded", {"terminated": ended, "running": None})
    bench.until(job, state="succeeded")
    owner.request("DELETE", f"jobs/{job.id}")
    bench.settle(lambda: not Job.objects.exists(), "the job to go")
    meter_active_jobs()

    assert gpu_hours() == pytest.approx(96)
