from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone

from jobsvc.jobs.models import IdempotencyKey, Job
from tests.manifests import pytorch_job
from workers import retention
from workers.reconcile.loop import reconcile_cluster

LONG_AGO = timezone.now() - timedelta(days=40)


def finished(owner, name, at):
    job = owner.submit(pytorch_job(name))
    owner.act(job, "cancel")
    Job.objects.filter(pk=job["id"]).update(finished_at=at)
    return job


def names_after_pruning(cluster):
    retention.prune()
    reconcile_cluster(cluster.id)
    return set(Job.objects.values_list("name", flat=True))


def test_jobs_are_kept_unless_a_period_is_set(owner, cluster):
    finished(owner, "old", LONG_AGO)

    assert names_after_pruning(cluster) == {"old"}


def test_old_jobs_go_unless_another_waits_for_them(owner, cluster, settings):
    settings.KEEP_JOBS_DAYS = 30
    finished(owner, "old", LONG_AGO)
    finished(owner, "recent", timezone.now())
    awaited = finished(owner, "awaited", LONG_AGO)
    owner.submit(pytorch_job("next", annotations={"jobsvc/depends-on": awaited["id"]}))

    assert names_after_pruning(cluster) == {"recent", "awaited", "next"}


def test_jobs_go_a_batch_at_a_time(tenant, owner, cluster, settings, monkeypatch):
    settings.KEEP_JOBS_DAYS = 30
    monkeypatch.setattr(retention, "BATCH", 2)
    for name in "abc":
        finished(owner, name, LONG_AGO)
    Job.objects.update(placement=tenant.placement)  # As if they had run, so that they go through the workers.

    retention.prune()

    assert [len(names_after_pruning(cluster)) for _ in range(2)] == [1, 0]


def test_old_idempotency_keys_go(owner):
    for key in ("old", "new"):
        owner.post("jobs", pytorch_job(key), **{"Idempotency-Key": key})
    IdempotencyKey.objects.filter(key="old").update(created_at=LONG_AGO)

    retention.prune()

    assert IdempotencyKey.objects.get().key == "new"


def test_only_expired_logins_go(db):
    for key, expiry in {"expired": LONG_AGO, "current": timezone.now() + timedelta(hours=1)}.items():
        Session.objects.create(session_key=key, expire_date=expiry)

    retention.prune()

    assert list(Session.objects.values_list("session_key", flat=True)) == ["current"]
