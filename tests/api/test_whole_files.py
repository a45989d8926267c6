"""What the service stores of a file that has more than jobs, and what it never does."""

import json
from base64 import b64decode, b64encode

import pytest
from django.db import connection
from django.urls import reverse

from jobsvc.jobs.models import IdempotencyKey, Job
from jobsvc.secrets.managing import set_secret
from jobsvc.secrets.models import Secret
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.models import Placement
from jobsvc.volumes.models import Volume
from tests.specs.test_whole_files import VALUE, claim, job, obj, secret, service

ENCODED = b64encode(VALUE.encode()).decode()


def send(person, *documents, path="jobs", **headers):
    return person.post(path, dump_yaml(documents), content_type="application/yaml", **headers)


def codes(findings):
    return [(each["field"], each["code"]) for each in findings]


def value_of(person):
    return b64decode(json.loads(Secret.objects.get(user=person.user).values)["TOKEN"]).decode()


def whole_database():
    with connection.cursor() as cursor:
        rows = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT row::text FROM "{table}" row')
            rows += cursor.fetchall()
    return str(rows)


@pytest.mark.parametrize("sent", [secret(), secret(data={"TOKEN": ENCODED})], ids=["text", "base64"])
def test_a_secret_becomes_the_senders_own_and_no_text_keeps_its_value(owner, sent):
    response = send(owner, sent, service(), job(subdomain="net"))

    assert response.status_code == 201
    assert value_of(owner) == VALUE
    stored = Job.objects.get().spec
    assert stored.supplies == {
        "secrets": ["key"],
        "services": [{"name": "net", "selector": {"job-name": "j"}}],
    }
    assert "missing_secret" not in str(stored.warnings)
    everything = whole_database() + response.content.decode()
    assert "kind: Service" in everything
    assert VALUE not in everything
    assert ENCODED not in everything


def test_a_resubmitted_job_gets_its_secret_and_its_service_again(owner):
    first = send(owner, secret(), service(), job(subdomain="net")).json()
    Job.objects.update(state="succeeded", finished_at=Job.objects.get().created_at)

    second = owner.post(f"jobs/{first['id']}/resubmit").json()

    assert Job.objects.get(pk=second["id"]).spec.supplies == Job.objects.get(pk=first["id"]).spec.supplies


def test_a_dry_run_shows_the_service_and_stores_nothing(owner):
    response = send(owner, secret(), claim(), service(), job(subdomain="net"), path="jobs?dry_run=true")

    assert [each["kind"] for each in response.json()["objects"]] == ["Job", "Service"]
    assert VALUE not in response.content.decode()
    assert not Secret.objects.exists()
    assert not Volume.objects.exists()


def test_a_refused_request_leaves_the_secret_as_it_was(owner):
    send(owner, secret(stringData={"TOKEN": "first"}), job())

    taken = send(owner, secret(), claim(), job())
    invalid = send(owner, secret(), job("k"), obj("Deployment", api_version="apps/v1"))

    assert (taken.status_code, codes(invalid.json()["errors"])) == (
        409,
        [("objects[1].kind", "unsupported_workload")],
    )
    assert value_of(owner) == "first"
    assert not Volume.objects.exists()
    assert VALUE not in whole_database()


def test_a_file_does_not_overwrite_another_members_secret(owner, teammate):
    set_secret(teammate.access, "key", {"TOKEN": "theirs"}, shared=True)

    assert send(owner, secret(), job()).status_code == 201

    assert (value_of(teammate), value_of(owner)) == ("theirs", VALUE)


def test_replacing_ones_own_shared_secret_is_pointed_out(owner):
    set_secret(owner.access, "key", {"TOKEN": "first"}, shared=True)

    assert ("objects[0].metadata.name", "secret_replaced") in codes(
        send(owner, secret(), job()).json()["warnings"]
    )


def test_a_secret_meets_the_rules_of_stored_ones(owner):
    response = send(owner, secret(stringData={"NVIDIA_VISIBLE_DEVICES": "all"}), job())

    assert codes(response.json()["errors"]) == [("objects[0].data.NVIDIA_VISIBLE_DEVICES", "reserved")]


def test_the_idempotency_digest_knows_the_objects_but_no_secrets_values(owner):
    key = {"Idempotency-Key": "once"}
    first = send(owner, secret(), job(), **key)

    again = send(owner, secret(stringData={"TOKEN": "other"}), job(), **key)
    changed = send(owner, secret(), service(), job(), **key)

    assert again.json()["id"] == first.json()["id"]
    assert changed.json()["code"] == "idempotency_key_reused"
    assert IdempotencyKey.objects.count() == 1


def test_a_claim_becomes_one_volume_for_all_the_jobs_that_mount_it(owner):
    response = send(owner, secret(), claim(), job("a"), job("b"), path="jobs/bulk")

    assert [each["warnings"] for each in response.json()["results"]] == [[], []]
    assert list(Volume.objects.values_list("name", "size", "made_by")) == [("data", 2**30, "owner")]


def test_a_volume_that_exists_stays_as_it_is(owner, teammate):
    send(teammate, claim(), job("a"))

    warnings = send(owner, secret(), claim(size="2Gi"), job("b")).json()["warnings"]

    assert codes(warnings) == [("objects[1].spec.resources.requests.storage", "volume_exists")]
    assert list(Volume.objects.values_list("size", "made_by")) == [(2**30, "teammate")]


@pytest.mark.parametrize("path", ["jobs", "jobs?dry_run=true"])
def test_a_files_claims_must_fit_the_quota_together(owner, path):
    Placement.objects.update(quota={"storage": "3Gi"})
    both = job()
    both["spec"]["template"]["spec"]["volumes"].append(
        {"name": "b", "persistentVolumeClaim": {"claimName": "b"}}
    )

    response = send(owner, secret(), claim(size="2Gi"), claim("b", "2Gi"), both, path=path)

    assert codes(response.json()["errors"]) == [
        ("objects[2].spec.resources.requests.storage", "exceeds_quota")
    ]
    assert not Volume.objects.exists()
    assert not Secret.objects.exists()


def test_the_portal_keeps_no_value_of_a_pasted_secret(owner, client):
    client.force_login(owner.user)

    page = client.post(
        reverse("portal:submit", args=[owner.tenant]), {"text": dump_yaml([secret(), job()])}, follow=True
    )

    assert value_of(owner) == VALUE
    assert page.status_code == 200
    assert VALUE not in page.content.decode() + whole_database()
