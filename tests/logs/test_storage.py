"""The same life of a log in a folder and in S3."""

import os
import runpy
from unittest import mock

import boto3
import pytest
from django.core.files.storage import default_storage
from moto.server import ThreadedMotoServer

from jobsvc.jobs.logs.lines import Position
from jobsvc.jobs.logs.snapshot import read_stored
from jobsvc.jobs.logs.store import parts_of
from jobsvc.jobs.models import Job, Log
from tests.logs.node import served
from tests.settings import STAND_INS

CAP = 64 * 1024


@pytest.fixture
def s3_endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture(params=["folder", "s3"])
def storage(request, bench, settings, monkeypatch):
    settings.LOG_MAX_BYTES = CAP
    if request.param == "s3":
        endpoint = request.getfixturevalue("s3_endpoint")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "only-for-tests")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1").create_bucket(Bucket="logs")
        variables = {"JOBSVC_LOG_S3_BUCKET": "logs", "JOBSVC_LOG_S3_ENDPOINT": endpoint}
        with mock.patch.dict(os.environ, STAND_INS | variables):
            settings.STORAGES = runpy.run_path("jobsvc/settings.py")["STORAGES"]
        assert default_storage.bucket_name == "logs"


def test_a_log_is_compressed_capped_and_deleted_with_its_job(storage, bench, node, owner):
    job = node.start()
    for start in range(0, 3000, 1000):
        node.write(*(f"step {n}\n" for n in range(start, start + 1000)))
        node.copy()
    node.show(exit_code=0)
    bench.until(job, state="succeeded")

    lines = served(job).splitlines()
    (mark,) = [line for line in lines if line.startswith("[jobsvc]")]
    assert (lines[0], lines[-1]) == ("step 0", "step 2999")
    assert int(mark.split()[1]) + len(lines) - 1 == 3000
    assert served(job, tail=100).splitlines() == lines[-100:]
    files = [f"{job.id}/{name}" for name in default_storage.listdir(str(job.id))[1]]
    assert len(files) == len(Log.objects.get().parts)
    assert sum(map(default_storage.size, files)) < CAP / 3

    owner.request("DELETE", f"jobs/{job.id}")
    bench.settle(lambda: not Job.objects.exists(), "the job to go")
    assert default_storage.listdir("") == ([], [])


def test_a_reader_goes_on_when_the_archiver_replaces_its_file(storage, node):
    node.start()
    node.write("one\n")
    node.copy()
    stale = Log.objects.get()
    node.write("two\n")
    node.copy()

    assert [piece.text for batch in read_stored(stale, Position()) for piece in batch] == [b"one\n", b"two\n"]


@pytest.mark.parametrize("storage", ["s3"], indirect=True)
def test_the_archivers_threads_share_one_s3_client(storage, node):
    node.start()
    with mock.patch("boto3.Session", wraps=boto3.Session) as sessions:
        for line in ("one\n", "two\n", "three\n"):
            node.write(line)
            node.copy()

    assert parts_of(Log.objects.get())[-1].lines == 3
    assert sessions.call_count == 1


@pytest.mark.parametrize("storage", ["s3"], indirect=True)
def test_another_s3_server_is_sent_no_checksums(storage, node):
    sent = []
    events = default_storage.bucket.meta.client.meta.events
    events.register("before-send.s3", lambda request, **_: sent.append(request))
    node.start()
    for line in ("one\n", "two\n"):
        node.write(line)
        node.copy()

    assert {"PUT", "GET"} <= {request.method for request in sent}
    assert not [name for request in sent for name in request.headers if "checksum" in name.lower()]
