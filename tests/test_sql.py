"""`Prepared` and `insert_all` reach into Django, so they are held to what the plain ORM does."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection, transaction
from django.forms import model_to_dict

from jobsvc.jobs.models import Job
from jobsvc.sql import Prepared, insert_all
from jobsvc.tenants.models import Cluster
from tests.manifests import pytorch_job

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
