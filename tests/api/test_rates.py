"""The limits on requests and on waiting jobs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from jobsvc.broker import redis_at
from jobsvc.jobs.admission import backlog
from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from tests.manifests import pytorch_job
from tests.queries import queries_of


def test_a_token_over_its_rate_waits_out_the_window_and_slows_no_other(owner, teammate, settings):
    settings.REQUESTS_PER_MINUTE = 2

    *passed, refused = (owner.get("jobs") for _ in range(3))

    assert [response.status_code for response in (*passed, refused)] == [200, 200, 429]
    assert refused.json()["code"] == "rate_limited"
    assert teammate.get("jobs").status_code == 200
    redis = redis_at(settings.CELERY_BROKER_URL)
    (key,) = redis.keys(f"*{owner.user.tokens.get().id}")
    assert 0 < redis.pttl(key) <= int(refused["Retry-After"]) * 1000 <= 60_000
    redis.expire(key, 0)
    assert owner.get("jobs").status_code == 200


def test_requests_pass_while_redis_is_down(owner, settings, tmp_path):
    settings.REQUESTS_PER_MINUTE = 1
    settings.CELERY_BROKER_URL = f"unix://{tmp_path}/no-redis"

    assert [owner.get("jobs").status_code for _ in range(3)] == [200] * 3


def test_waiting_jobs_of_every_sort_count_and_launched_ones_do_not(tenant, owner, outsider, settings):
    settings.MAX_WAITING_JOBS = 3
    owner.submit(pytorch_job("launched"))
    admit_jobs(tenant.id)
    tenant.approval_rules.create(name="urgent", priority_above=0)
    owner.submit(pytorch_job("held", annotations={"jobsvc/priority": "1"}))
    owner.submit(pytorch_job("suspended", run_policy={"suspend": True}))

    refused = owner.post("jobs/bulk", [pytorch_job("a"), pytorch_job("b")])

    assert (refused.status_code, refused.json()["code"]) == (429, "too_many_waiting_jobs")
    assert int(refused["Retry-After"]) > 0
    last = owner.post("jobs", pytorch_job("a"), **{"Idempotency-Key": "a"}).json()
    assert owner.post("jobs", pytorch_job("a"), **{"Idempotency-Key": "a"}).json()["id"] == last["id"]
    assert owner.post("jobs", pytorch_job("b")).status_code == 429
    assert outsider.post("jobs", pytorch_job("b")).status_code == 201
    owner.act(last, "cancel")
    assert owner.post("jobs", pytorch_job("b")).status_code == 201


def test_the_cap_holds_against_submissions_at_the_same_moment(transactional_db, owner, settings):
    settings.MAX_WAITING_JOBS = 3

    def submit(index):
        try:
            return owner.post("jobs", pytorch_job(f"job-{index}")).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(submit, range(8))) == [201] * 3 + [429] * 5
    assert Job.objects.count() == 3


def test_zero_is_no_limit(owner, settings):
    settings.MAX_WAITING_JOBS = settings.REQUESTS_PER_MINUTE = 0

    assert owner.post("jobs", pytorch_job()).status_code == 201


@pytest.mark.parametrize(("cap", "counts"), [(20_000, 1), (1000, 3)])
def test_single_jobs_share_a_count_of_the_waiting_only_while_there_is_ample_room(
    owner, settings, monkeypatch, cap, counts
):
    settings.MAX_WAITING_JOBS = cap
    monkeypatch.setattr(backlog, "AMPLE_SECONDS", 600)

    queries = queries_of(lambda: [owner.submit(pytorch_job(name)) for name in "abc"])

    assert len([sql for sql in queries if sql.lower().startswith("select count")]) == counts
