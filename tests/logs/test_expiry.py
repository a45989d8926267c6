from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from jobsvc.jobs.models import Job
from tests.logs.node import served
from workers import retention


def finished(node, name, days_ago):
    job, pod = node.start(name=name), f"{name}-master-0"
    node.write("done\n", pod=pod)
    node.show(pod, exit_code=0)
    node.bench.until(job, state="succeeded")
    Job.objects.filter(pk=job.pk).update(finished_at=timezone.now() - timedelta(days=days_ago))
    return job


def test_old_logs_expire_a_batch_at_a_time_and_their_jobs_stay(node, owner, settings, monkeypatch):
    oldest, old, recent = (finished(node, name, days) for name, days in (("a", 40), ("b", 31), ("c", 29)))
    retention.prune()
    assert served(oldest) == "done\n", "logs are kept unless a period is set"
    settings.KEEP_LOGS_DAYS = 30
    monkeypatch.setattr(retention, "LOG_BATCH", 1)

    def prune():
        retention.prune()
        return set(default_storage.listdir("")[0])

    with monkeypatch.context() as broken:
        broken.setattr(retention, "delete_job_logs", storage_is_down)
        with pytest.raises(OSError, match="down"):
            prune()
    assert [prune() for _ in range(3)] == [{str(old.id), str(recent.id)}, {str(recent.id)}, {str(recent.id)}]

    for query in ("", "?follow=true"):
        response = owner.get(f"jobs/{old.id}/logs{query}")
        assert (response.status_code, response.json()["code"]) == (410, "log_expired")
    (run,) = owner.get(f"jobs/{old.id}/logs/runs").json()["results"]
    assert (run["exit_code"], run["stored_bytes"], run["complete"]) == (0, 0, False)
    assert (owner.job({"id": old.id})["state"], served(recent)) == ("succeeded", "done\n")


def storage_is_down(job_id):
    raise OSError("the storage is down")
