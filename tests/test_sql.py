"""The prepared statements reach into Django, so they are held to what the plain ORM does."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection, transaction
from django.forms import model_to_dict

from jobsvc.jobs.models import Attempt, Event, Job
from jobsvc.sql import NOW, Prepared, PreparedUpdate, insert_all, run
from jobsvc.tenants.models import Cluster
from tests.manifests import pytorch_job
from tests.queries import queries_of

AWKWARD = 'it\'s 100% \\ "%s" 名前\n'


@Prepared
def clusters_in(domain, context):
    return Cluster.objects.filter(context=context, is_default=False, domain=domain)


def test_each_call_runs_with_its_own_arguments_as_text(db):
    Cluster.objects.bulk_create(
        Cluster(name=name, domain=domain, context="c") for name, domain in (("a", AWKWARD), ("b", "plain"))
    )

    assert [each.name for each in clusters_in("plain", "c")] == ["b"]
    assert [(each.name, each.served) for each in clusters_in(AWKWARD, "c")] == [("a", ["batch/v1/jobs"])]
    assert clusters_in("c", "plain") == clusters_in("' OR ''='", "c") == []


def test_each_thread_reads_on_its_own_connection(transactional_db):
    def read_elsewhere():
        try:
            return clusters_in("plain", "")
        finally:
            connection.close()

    with transaction.atomic(), ThreadPoolExecutor(1) as other:
        uncommitted = Cluster.objects.create(name="a", domain="plain")
        assert clusters_in("plain", "") == [uncommitted]
        assert other.submit(read_elsewhere).result() == []


def test_an_inserted_row_reads_back_whole(owner):
    first = owner.submit(pytorch_job())["id"]
    job = Job.objects.get(pk=first)
    job.id, job.name, job.message, job.depends_on = Job().id, "copy", AWKWARD, [job.id]
    job.labels = {AWKWARD: AWKWARD}

    insert_all([job])

    assert model_to_dict(Job.objects.get(pk=job.id)) == model_to_dict(job)


@PreparedUpdate
def update_clusters(names):
    return Cluster.objects.filter(names.has("name"))


def test_an_update_sets_values_and_expressions_in_the_chosen_rows_only(db):
    a, b = Cluster.objects.bulk_create(Cluster(name=name) for name in "ab")

    assert update_clusters(["a", "absent"], last_error=AWKWARD, served=[AWKWARD], polled_at=NOW) == [a.pk]
    assert update_clusters(["b"], last_error="other", served=[], polled_at=None) == [b.pk]
    assert update_clusters([], last_error="none") == []

    found = Cluster.objects.filter(is_default=False).order_by("name")
    assert [(each.last_error, each.served, bool(each.polled_at)) for each in found] == [
        (AWKWARD, [AWKWARD], True),
        ("other", [], False),
    ]


def test_groups_go_in_as_one_statement_and_the_first_learns_its_ids(owner):
    job = Job.objects.get(pk=owner.submit(pytorch_job())["id"])
    attempts = [Attempt(job=job, number=number, owner={}) for number in (2, 1)]
    event = Event(job=job, attempt=1, state="queued", reason="test", message=AWKWARD)

    assert len(queries_of(insert_all, attempts, [], [event])) == 1

    assert [Attempt.objects.get(pk=each.pk).number for each in attempts] == [2, 1]
    assert job.events.get(reason="test").message == AWKWARD
    with pytest.raises(IntegrityError):
        insert_all([Attempt(job=job, number=1, owner={})])


def test_a_statement_is_prepared_again_after_a_rollback_and_on_a_new_connection(transactional_db):
    def kept():
        with connection.cursor() as cursor:
            cursor.execute("SELECT statement FROM pg_prepared_statements")
            return [sql for (sql,) in cursor.fetchall()]

    connection.close()
    assert (run("SELECT $1::int + 1", 1), kept()) == ([(2,)], ["SELECT $1::int + 1"])
    with transaction.atomic():
        run("SELECT $1::int + 1", 2)
        transaction.set_rollback(True)
    assert run("SELECT $1::int + 1", 3) == [(4,)]
    connection.close()
    assert run("SELECT $1::int + 1", 4) == [(5,)]
