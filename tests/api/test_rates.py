"""The limits on requests and on waiting jobs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from jobsvc.broker import redis_at
from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.status.reasons import Reason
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


@pytest.mark.parametrize(
    ("cap", "sizes"), [(3, [1] * 8), (40, [1, 12, 1, 5, 25, 1, 3, 9] * 2 + [1] * 8)], ids=["singles", "mixed"]
)
def test_the_cap_is_exact_for_submissions_at_the_same_moment(transactional_db, owner, settings, cap, sizes):
    settings.MAX_WAITING_JOBS = cap

    def submit(index):
        jobs = [pytorch_job(f"job-{index}-{number}") for number in range(sizes[index])]
        try:
            return owner.post("jobs/bulk", jobs).status_code, len(jobs)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(submit, range(len(sizes))))

    assert {status for status, _ in answers} == {201, 429}
    stored = Job.objects.count()
    assert sum(size for status, size in answers if status == 201) == stored <= cap
    assert stored + min(size for status, size in answers if status == 429) > cap


def test_a_job_that_was_launched_counts_again_once_it_is_suspended(tenant, owner, settings):
    settings.MAX_WAITING_JOBS = 2
    first = owner.submit(pytorch_job("first"))
    owner.submit(pytorch_job("second"))
    admit_jobs(tenant.id)
    owner.submit(pytorch_job("third"))

    owner.act(first, "suspend")
    change_state([Job.objects.get(pk=first["id"])], State.SUSPENDED, Reason.SUSPENDED, "Stopped.")

    assert owner.post("jobs", pytorch_job("fourth")).status_code == 429


def test_jobs_that_came_while_there_was_no_cap_count(owner, settings):
    settings.MAX_WAITING_JOBS = 0
    for name in "abc":
        owner.submit(pytorch_job(name))
    settings.MAX_WAITING_JOBS = 3

    assert owner.post("jobs", pytorch_job("d")).status_code == 429


def test_zero_is_no_limit(owner, settings):
    settings.MAX_WAITING_JOBS = settings.REQUESTS_PER_MINUTE = 0

    assert owner.post("jobs", pytorch_job()).status_code == 201


def test_the_waiting_jobs_are_not_counted_while_there_must_be_room(owner, settings):
    settings.MAX_WAITING_JOBS = 4
    owner.submit(pytorch_job("first"))

    queries = queries_of(lambda: [owner.submit(pytorch_job(name)) for name in "abc"])

    assert not [sql for sql in queries if "COUNT(" in sql]
