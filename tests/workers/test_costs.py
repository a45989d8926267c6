"""How many queries and messages the busiest paths take. `make bench` shows what they come to in time."""

import uuid
from unittest import mock

import pytest

from jobsvc.celery import app
from jobsvc.cluster.pace import Pace
from jobsvc.jobs import wake
from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.tenants.models import Cluster
from tests.manifests import pytorch_job
from tests.queries import queries_of
from workers import tasks
from workers.observe import poll
from workers.reconcile.lease import due_jobs


@pytest.mark.parametrize("count", [1, 20])
def test_submitting_admitting_and_reading_take_the_same_queries_for_any_number_of_jobs(tenant, owner, count):
    # A token's first use is recorded, and a tenant's first job and first admission set up their rows.
    owner.submit(pytorch_job("first"))
    admit_jobs(tenant.id)
    jobs = [pytorch_job(f"job-{number}") for number in range(count)]

    assert len(queries_of(lambda: owner.post("jobs/bulk", jobs))) <= 10
    assert len(queries_of(lambda: admit_jobs(tenant.id))) <= 10
    assert len(queries_of(lambda: owner.get("jobs"))) <= 4


@pytest.mark.parametrize("workers", [1, 12])
def test_a_launch_takes_one_lease_and_no_query_for_each_pod(bench, workers):
    bench.submit(pytorch_job(workers=workers))

    queries = queries_of(bench.drive)

    assert len(bench.pods()) == workers + 1
    assert not due_jobs().exists()
    assert len(queries) <= 24


def test_a_cluster_rests_for_longer_the_longer_its_poll_took(bench):
    def rest_after(seconds):
        with mock.patch.object(poll, "time", mock.Mock(monotonic=iter([0, seconds]).__next__)):
            poll.poll_cluster(bench.cluster_id)
        with mock.patch.object(tasks, "wake") as woken:
            tasks.wake_polls_and_queues()
        cluster = Cluster.objects.get()
        return round((cluster.next_poll_at - cluster.polled_at).total_seconds()), woken.called

    assert [rest_after(seconds) for seconds in (0, 2, 100)] == [(0, True), (18, False), (30, False)]


def test_a_message_stands_for_later_ones_only_until_it_is_taken(transactional_db, monkeypatch):
    monkeypatch.setattr(wake, "PENDING_MILLISECONDS", 60_000)
    with mock.patch.object(app, "send_task", wraps=app.send_task) as sent:
        for tenant in (-1, -1, -2):
            wake.wake("admit", tenant)
        wake.mark_taken("admit", [-1])
        wake.wake("admit", -1)

    assert [call.args[1] for call in sent.call_args_list] == [(-1,), (-2,), (-1,)]


@pytest.mark.parametrize("task", ["admit", "archive", "drive", "notify", "poll"])
def test_every_task_that_is_woken_takes_its_message(bench, monkeypatch, task):
    monkeypatch.setattr(wake, "PENDING_MILLISECONDS", 60_000)
    subject = {"admit": bench.tenant.id, "notify": str(uuid.uuid4())}.get(task, bench.cluster_id)
    wake.wake(task, subject)

    app.tasks[task](subject)

    with mock.patch.object(app, "send_task") as sent:
        wake.wake(task, subject)
    assert sent.call_count == 1
    wake.mark_taken(task, [subject])


def test_no_more_messages_are_sent_to_a_cluster_whose_workers_are_all_busy(bench, monkeypatch):
    monkeypatch.setattr(wake, "PENDING_MILLISECONDS", 60_000)
    bench.submit(pytorch_job("first"))

    def messages_for(name):
        with mock.patch.object(app, "send_task") as sent:
            bench.submit(pytorch_job(name))
        return [call.args[0] for call in sent.call_args_list].count("drive")

    bench.configure(concurrency=0)
    bench.drive()
    assert messages_for("while-busy") == 0

    bench.configure(concurrency=1)
    bench.drive()
    assert (len(bench.pods()), messages_for("afterwards")) == (2, 1)


def test_a_pace_lets_a_seconds_worth_through_and_spaces_the_rest():
    pace = Pace(4)

    assert [pace.delay(100) for _ in range(6)] == [0, 0, 0, 0, 0.25, 0.5]
    assert [pace.delay(200) for _ in range(5)] == [0, 0, 0, 0, 0.25]


def test_each_worker_keeps_to_its_share_of_the_clusters_requests(bench):
    bench.configure(requests_per_second=300, concurrency=3)
    with mock.patch.object(Pace, "wait", autospec=True) as wait:
        bench.launch(pytorch_job(workers=1))

    assert [call.args[0].per_second for call in wait.call_args_list] == [100] * 3
