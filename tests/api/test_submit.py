import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from django.db import IntegrityError, connection, models

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job, JobSpec
from jobsvc.jobs.submitting import submit_job
from jobsvc.tenants.models import AuditEntry
from jobsvc.tenants.provisioning import set_quota
from tests.manifests import gpu_job, pytorch_job

EXAMPLE = Path("examples/pytorch.yaml").read_text()


def fields(response):
    return [error["field"] for error in response.json()["errors"]]


@pytest.mark.parametrize(
    "content_type",
    ["application/yaml", "application/x-www-form-urlencoded", "text/plain", "application/json"],
)
def test_a_manifest_is_stored_as_sent_and_as_defaulted(owner, content_type):
    response = owner.post("jobs", EXAMPLE, content_type=content_type)

    assert response.status_code == 201
    job = owner.get(response["Location"]).json()
    assert job == response.json()
    assert (job["state"], job["kind"], job["backend"], job["owner"]) == (
        "queued",
        "PyTorchJob",
        "pods",
        "owner",
    )
    assert job["submitted"] == EXAMPLE
    assert job["name"].startswith("hello-")
    assert job["manifest"]["metadata"]["namespace"] == "jobsvc-vision"
    assert job["manifest"]["spec"]["runPolicy"]["backoffLimit"] == 6
    assert "spec.runPolicy.backoffLimit" in [change["field"] for change in job["changes"]]
    assert job["resources"] == {"cpu": "300m", "memory": "384Mi", "nvidia.com/gpu": "3"}


def test_an_invalid_manifest_gets_all_its_errors_and_is_audited(owner):
    manifest = pytorch_job("Bad_Name", run_policy={"cleanPodPolicy": "Some"}, image="")

    response = owner.post("jobs", manifest)

    assert (response.status_code, response["Content-Type"]) == (400, "application/problem+json")
    assert set(fields(response)) == {
        "metadata.name",
        "spec.runPolicy.cleanPodPolicy",
        "spec.pytorchReplicaSpecs.Master.template.spec.containers[0].image",
    }
    assert not Job.objects.exists()
    assert AuditEntry.objects.get(action="job.refuse").actor == "owner"


@pytest.mark.parametrize(
    ("body", "status"),
    [("", 400), ("[1", 400), ("just words", 400), (b"\xff\xfe", 400), ('{"a": "\\u0000"}', 400)],
    ids=["empty", "broken", "not a mapping", "not UTF-8", "NUL"],
)
def test_an_unreadable_body_is_refused(owner, body, status):
    response = owner.post("jobs", body)

    assert response.status_code == status
    assert response.json()["errors"][0]["message"]


def test_a_dry_run_shows_the_objects_and_stores_nothing(owner):
    response = owner.post("jobs?dry_run=true", pytorch_job(workers=1))

    assert response.status_code == 200
    assert [(obj["kind"], obj["metadata"]["name"]) for obj in response.json()["objects"]] == [
        ("Service", "train"),
        ("Pod", "train-master-0"),
        ("Pod", "train-worker-0"),
    ]
    assert not Job.objects.exists()


def test_a_bulk_dry_run_counts_its_own_jobs_by_priority(owner, platform_admin):
    set_quota(platform_admin.access, {"jobs": 1})
    jobs = [pytorch_job(f"job-{n}", annotations={"jobsvc/priority": str(int(n == 70))}) for n in range(100)]

    shown = owner.post("jobs/bulk?dry_run=true", jobs).json()["results"]

    assert [job["reason"] for job in shown] == ["quota"] * 70 + ["admitted"] + ["quota"] * 29
    assert shown[0]["message"] == "Waiting for quota: the job needs 1 job slot."


@pytest.mark.parametrize("has_admitted", [False, True], ids=["workers behind", "workers up to date"])
def test_a_bulk_dry_run_says_what_submitting_would_do(tenant, owner, platform_admin, has_admitted):
    set_quota(platform_admin.access, {"nvidia.com/gpu": 4, "cpu": 4})
    first = owner.submit(gpu_job("first", 3))
    after_first = {"jobsvc/depends-on": first["id"]}
    owner.submit(pytorch_job("held", resources={"cpu": 1}, annotations=after_first))
    owner.submit(gpu_job("waiting", 2))
    if has_admitted:
        admit_jobs(tenant.id)
    jobs = [
        gpu_job("behind", 1),
        gpu_job("urgent", 1, annotations={"jobsvc/priority": "1"}),
        pytorch_job("dependent", annotations=after_first),
        pytorch_job("suspended", resources={"cpu": 3}, run_policy={"suspend": True}),
        *(pytorch_job(name, resources={"cpu": 3}) for name in ("passer", "no-room")),
    ]

    shown = owner.post("jobs/bulk?dry_run=true", jobs).json()["results"]
    stored = owner.post("jobs/bulk", jobs).json()["results"]
    admit_jobs(tenant.id)

    expected = ["quota", "admitted", "dependency", "suspended", "admitted", "quota"]
    assert [job["reason"] for job in shown] == [owner.job(job)["reason"] for job in stored] == expected


@pytest.mark.parametrize("constraint", ["CHECK (name <> 'train')", "UNIQUE (kind)"])
def test_no_other_refusal_by_the_database_is_taken_for_a_name_clash(owner, constraint):
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE jobs_job ADD CONSTRAINT unforeseen {constraint}")
    owner.submit(pytorch_job("other"))

    with pytest.raises(IntegrityError, match="unforeseen"):
        submit_job(owner.access, json.dumps(pytorch_job("train")))


def test_a_misspelt_dry_run_value_does_not_submit(owner):
    assert fields(owner.post("jobs?dry_run=ture", pytorch_job())) == ["dry_run"]
    assert not Job.objects.exists()


def test_a_name_is_taken_only_while_its_job_is_unfinished(owner, outsider):
    first = owner.submit(pytorch_job())

    clash = owner.post("jobs", pytorch_job())
    assert (clash.status_code, fields(clash)) == (409, ["metadata.name"])
    assert outsider.post("jobs", pytorch_job()).status_code == 201
    owner.act(first, "cancel")
    assert owner.submit(pytorch_job())["id"] != first["id"]


def test_a_key_makes_one_job_however_the_body_is_spelt(owner, teammate):
    key = {"Idempotency-Key": "k1"}

    first = owner.post("jobs", EXAMPLE, **key)
    again = owner.post("jobs", json.dumps(yaml.safe_load(EXAMPLE)), **key)

    assert (again.status_code, again.json()["id"]) == (201, first.json()["id"])
    assert owner.post("jobs", pytorch_job(), **key).status_code == 422
    assert teammate.post("jobs", EXAMPLE, **key).json()["id"] != first.json()["id"]
    assert Job.objects.count() == 2


@pytest.mark.parametrize("body", [EXAMPLE, pytorch_job()], ids=["generated name", "given name"])
def test_the_same_request_sent_many_times_at_once_makes_one_job(transactional_db, owner, body):
    def send(_):
        try:
            return owner.post("jobs", body, **{"Idempotency-Key": "k1"})
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        answers = {(response.status_code, response.json().get("id")) for response in pool.map(send, range(8))}

    assert answers == {(201, str(Job.objects.get().id))}


def test_bulk_takes_all_or_none(owner):
    good = [pytorch_job("b"), pytorch_job("a")]

    refused = owner.post("jobs/bulk", [*good, pytorch_job("C")])
    assert (refused.status_code, fields(refused)) == (400, ["[2].metadata.name"])
    twins = owner.post("jobs/bulk", [*good, pytorch_job("a")])
    assert (twins.status_code, fields(twins)) == (409, ["[2].metadata.name"])
    assert not Job.objects.exists()

    accepted = owner.post("jobs/bulk", yaml.safe_dump_all(good))
    assert accepted.status_code == 201
    assert [job["name"] for job in accepted.json()["results"]] == ["b", "a"]


def test_several_jobs_sent_to_the_single_route_are_pointed_to_bulk(owner):
    assert "jobs/bulk" in owner.post("jobs", [pytorch_job("a"), pytorch_job("b")]).json()["detail"]


def test_a_job_that_can_never_fit_is_refused_at_once(owner, platform_admin):
    platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": {"nvidia.com/gpu": 4}})

    (error,) = owner.post("jobs", gpu_job("big", 2, workers=2)).json()["errors"]

    assert error["code"] == "exceeds_quota"
    assert "needs 6 nvidia.com/gpu" in error["message"]


def test_a_dependency_must_be_a_job_of_the_tenant(owner, outsider):
    foreign = outsider.submit(pytorch_job())

    response = owner.post("jobs", pytorch_job(annotations={"jobsvc/depends-on": foreign["id"]}))

    assert [error["code"] for error in response.json()["errors"]] == ["unknown_dependency"]


def test_every_field_of_a_spec_is_stored_as_the_orm_would_store_it(owner):
    job = submit_job(owner.access, json.dumps(pytorch_job(script="echo 'größe' \\ \"%s\" $1")))
    fields = JobSpec._meta.concrete_fields

    assert JobSpec.objects.values().get() == {
        each.attname: getattr(job.spec, each.attname) for each in fields
    }
    # A field that converts its value, such as an encrypted one, must not go through the plain insert.
    assert {type(each) for each in fields} == {models.OneToOneField, models.TextField, models.JSONField}
