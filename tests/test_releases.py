"""What each release stored is restored, migrated and read through today's API. `make snapshot` adds one."""

import gzip
import json
import shutil

import pytest

from sandbox import programs
from sandbox.snapshot import KEY, RELEASES, TOKEN, answer_of
from sandbox.stack import Stack

OPEN_EVERY_SECRET_AND_JOB = """
from jobsvc.encryption import encrypted_fields
from jobsvc.jobs.review import preview
opened = [row for model, field in encrypted_fields() for row in model.objects.values_list(field)]
assert opened and (None,) not in opened
print(sum(map(bool, preview(Job.objects.all()))))
"""


def as_far_as(recorded, today):
    """Today's answer without the fields that have been added since."""
    if isinstance(recorded, dict) and isinstance(today, dict):
        return {key: as_far_as(recorded[key], today[key]) for key in recorded if key in today}
    if isinstance(recorded, list) and isinstance(today, list) and len(recorded) == len(today):
        return list(map(as_far_as, recorded, today))
    return today


def test_there_is_a_release_to_be_held_to():
    assert any(RELEASES.glob("*/database.dump"))


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(release, postgres, control_plane, tmp_path, request):
    database = postgres.create_database(f"release {release.name}".replace(" ", "_"))
    programs.run(
        programs.server("pg_restore"), "--no-owner", f"--dbname={database}", release / "database.dump"
    )
    stack = Stack(tmp_path, kubeconfig=control_plane.service_kubeconfig, env=KEY | {"DATABASE_URL": database})
    shutil.copytree(release / "job-logs", stack.env["JOBSVC_LOG_DIR"])
    answers = json.loads(gzip.decompress((release / "answers.json.gz").read_bytes()))

    stack.manage("migrate")
    request.addfinalizer(stack.services["web"].stop)
    stack.restart("web")

    with stack.client(TOKEN) as api:
        for path, recorded in answers.items():
            assert as_far_as(recorded, answer_of(api, path)) == recorded, path
        hours = api.get("/api/v1/usage?since=2000-01-01&until=2100-01-01&group_by=job,cluster,outcome").json()
    assert ("default", "completed") in {
        (row["cluster"], row["outcome"]) for row in hours["results"] if row["job"]
    }
    assert any("größe 名前" in answer for answer in answers.values() if isinstance(answer, str))
    jobs = answers["/api/v1/tenants/vision/jobs"]["results"]
    assert stack.manage("shell", "-v", "0", "-c", OPEN_EVERY_SECRET_AND_JOB).split()[-1] == str(len(jobs))
