"""Snapshots through the API and the portal, and their copies on a real API server."""

import hashlib
import os
from base64 import b64decode
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from jobsvc.code import pruning
from jobsvc.code.models import Copy, Snapshot
from jobsvc.jobs.actions import cancel_job
from jobsvc.specs.archives import MIB
from jobsvc.specs.code import part_name
from tests.archives import archive
from tests.manifests import BUSYBOX, pytorch_job
from tests.portal.visitor import Html, Visitor, text_of
from workers.retention import prune

CODE = archive({"train.py": b"print(1)"})
FORM = {"form": "pytorch", "name": "train", "image": BUSYBOX, "command": "true"}


@pytest.fixture(autouse=True)
def store(settings, tmp_path):
    folder = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "job-logs"}}
    settings.STORAGES = settings.STORAGES | {"default": folder}
    return tmp_path / "job-logs"


def upload(person, data=CODE):
    response = person.post("code", data, content_type="application/gzip")
    assert response.status_code == 201, response.content
    return response.json()["id"]


def errors_of(response):
    return [(error["field"], error["code"]) for error in response.json()["errors"]]


def age(days):
    then = timezone.now() - timedelta(days=days)
    Snapshot.objects.update(used_at=then)
    Copy.objects.update(wanted_at=then)


def test_an_archive_is_stored_once_and_comes_back_as_it_was(owner, teammate, store):
    id = upload(owner)

    assert id == upload(teammate) == hashlib.sha256(CODE).hexdigest()
    assert len(list(store.rglob("*.tar.gz"))) == 1
    assert teammate.get(f"code/{id}/archive").getvalue() == CODE


def test_a_lost_file_is_told_of_and_mended_by_sending_it_again(owner):
    id = upload(owner)
    default_storage.delete(Snapshot.objects.get().file)
    assert (owner.get(f"code/{id}").json()["stored"], owner.get(f"code/{id}/archive").status_code) == (
        False,
        410,
    )

    upload(owner)

    assert owner.get(f"code/{id}/archive").getvalue() == CODE


def test_a_refused_archive_leaves_nothing_behind(owner, settings, store):
    settings.CODE_MAX_BYTES = MIB
    large = owner.post("code", archive({"small.py": b"", "weights.bin": os.urandom(2 * MIB)}))

    assert large.status_code == 413
    assert "largest files are weights.bin (2 MiB)" in large.json()["detail"]
    assert errors_of(owner.post("code", archive({"../x": b""}))) == [("", "unsafe_path")]
    assert not Snapshot.objects.exists()
    assert not store.exists()


def test_a_job_can_name_only_its_own_tenants_code(owner, outsider):
    id = upload(outsider)

    assert errors_of(owner.post("jobs", FORM | {"code": id})) == [("code", "unknown_code")]
    assert errors_of(owner.post("jobs", FORM | {"code": "."})) == [("code", "invalid_value")]
    manifest = pytorch_job(annotations={"jobsvc/code": id})
    assert errors_of(owner.post("jobs", manifest)) == [("metadata.annotations.jobsvc/code", "unknown_code")]
    assert outsider.post("jobs", manifest).status_code == 201


def test_only_snapshots_that_nothing_wants_are_pruned(owner, store):
    used, unused, awaited = (upload(owner, archive({name: b""})) for name in "abc")
    job = owner.submit(FORM | {"code": used})
    owner.act(job, "cancel")
    age(days=8)
    fresh = upload(owner)

    def is_awaited(snapshot, **signal):
        return snapshot.digest == awaited

    pruning.snapshot_unused.connect(is_awaited)
    prune()
    pruning.snapshot_unused.disconnect(is_awaited)

    assert {file.name[:64] for file in store.rglob("*.tar.gz")} == {used, awaited, fresh}
    assert owner.get(f"code/{unused}").status_code == 404
    assert owner.act(job, "resubmit").json()["manifest"]["metadata"]["annotations"]["jobsvc/code"] == used


def test_the_portal_takes_an_archive_and_offers_to_run_it(owner):
    visitor, id = Visitor(owner), hashlib.sha256(CODE).hexdigest()

    assert "not a whole .tar.gz" in text_of(
        visitor.post("code", {"archive": SimpleUploadedFile("a.gz", b"x")})
    )
    page = visitor.post("code", {"archive": SimpleUploadedFile("code.tar.gz", CODE)})

    assert f"/t/vision/submit?code={id}" in Html(page).values("href")
    assert id in Html(visitor.get(f"submit?code={id}")).values("value")
    job = owner.submit(FORM | {"code": id})
    assert f"/t/vision/code/{id}/archive" in Html(visitor.get(f"jobs/{job['id']}")).values("href")
    assert visitor.get(f"code/{id}/archive").getvalue() == CODE


def parts_in(bench):
    found = bench.kube.items(bench.path("configmaps"))
    return [each for each in found if each["metadata"]["name"].startswith("jobsvc.code.")]


def stop(bench, job):
    cancel_job(bench.owner.access, job.id)
    bench.until(job, state="cancelled")


def test_one_copy_serves_a_namespace_and_goes_after_its_last_job(bench):
    data = archive({"blob": os.urandom(2 * MIB)})
    id = upload(bench.owner, data)
    first, second = (bench.launch(FORM | {"name": name, "code": id, "workers": 2}) for name in "ab")

    parts = parts_in(bench)
    assert b"".join(b64decode(text) for each in parts for text in each["binaryData"].values()) == data
    assert [each["immutable"] for each in parts] == [True] * 3
    assert len(bench.pods()) == 4
    for pod in bench.pods().values():
        (volume,) = (each["projected"] for each in pod["spec"]["volumes"] if each["name"] == "jobsvc-code")
        assert [each["configMap"]["name"] for each in volume["sources"]] == [
            part_name(id, n) for n in range(3)
        ]

    stop(bench, first)
    age(days=1)
    prune()
    assert parts_in(bench) == parts
    stop(bench, second)
    prune()
    assert (parts_in(bench), Copy.objects.count()) == ([], 0)


def test_a_job_that_starts_while_its_copy_is_pruned_keeps_it(bench, monkeypatch):
    id = upload(bench.owner)
    stop(bench, bench.launch(FORM | {"code": id}))
    age(days=1)
    delete_parts = pruning.delete_parts

    def launch_then_delete(copy):
        bench.launch(FORM | {"name": "late", "code": id})
        delete_parts(copy)

    monkeypatch.setattr(pruning, "delete_parts", launch_then_delete)
    prune()

    assert "late-master-0" in bench.pods()
    assert len(parts_in(bench)) == Copy.objects.count() == 1


def test_a_job_whose_code_is_lost_fails_and_says_so(bench):
    job = bench.submit(FORM | {"code": upload(bench.owner)})
    default_storage.delete(Snapshot.objects.get().file)

    bench.until(job, state="failed")

    assert "Resubmit it with --code" in job.message
