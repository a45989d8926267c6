"""What users bring fits, and what lies beyond a limit is refused without using up memory or time."""

import json
import resource
import subprocess
import sys

import pytest

from jobsvc.jobs import review
from jobsvc.jobs.submitting import MAX_BULK_JOBS
from jobsvc.specs.reading import MAX_BODY_BYTES, MAX_BYTES
from jobsvc.specs.trees import json_size
from jobsvc.specs.yaml_text import MAX_VALUES, dump_yaml
from tests.manifests import batch_job, pytorch_job
from tests.specs.builders import MAIN, MASTER, WORKER, config_map, edited
from tests.specs.mpi.builders import mpi_job
from tests.specs.test_reading import BOMB
from tests.specs.volcano.jobs import task, volcano_job

MEMORY_CAP, CPU_SECONDS_CAP = 600 * 1024 * 1024, 60


def ordinary_job():
    """Four pods, and over 3 KB however it is written."""
    variables = [{"name": f"SETTING_{index}", "value": f"value-{index}"} for index in range(30)]
    on_both = {f"{main}.env": variables for main in (MAIN, MAIN.replace(WORKER, MASTER))}
    return edited({f"{WORKER}.replicas": 3} | on_both)


@pytest.mark.parametrize("written", ["yaml", "indented json"])
def test_only_their_number_limits_a_bulk_of_ordinary_jobs(owner, written):
    """Jobs are counted once the whole file has been read, so this needs none of them checked and stored."""
    job, count = ordinary_job(), MAX_BULK_JOBS + 1
    assert json_size(job) > 3000
    if written == "yaml":
        text = "---\n".join([dump_yaml([job])] * count)
    else:
        text = f"[{','.join([json.dumps(job, indent=4)] * count)}]"
    (error,) = owner.post("jobs/bulk", text).json()["errors"]
    assert error["message"] == f"Send at most {MAX_BULK_JOBS} jobs, not {count}."


@pytest.mark.parametrize(
    "job",
    [
        pytorch_job(workers=999),
        mpi_job({"spec.mpiReplicaSpecs.Worker.replicas": 999}),
        volcano_job("pretrain-encoder", task("worker", 1000), plugins={"svc": []}),
    ],
    ids=["pytorch", "mpi", "volcano"],
)
def test_a_job_of_a_thousand_pods_fits_even_in_a_dry_run(owner, job):
    objects = owner.post("jobs?dry_run=true", job).json()["objects"]
    assert sum(obj["kind"] == "Pod" for obj in objects) == 1000


@pytest.mark.parametrize(
    ("route", "limit"), [("jobs", MAX_BODY_BYTES), ("jobs/bulk", MAX_BYTES), ("tokens", MAX_BODY_BYTES)]
)
def test_a_body_over_the_limit(platform_admin, tenant, route, limit):
    reply = platform_admin.post(route, "#" * (limit + 1))
    assert (reply.status_code, f"{limit >> 20} MiB" in reply.json()["detail"]) == (413, True)


def test_checking_stops_at_more_errors_than_anyone_would_read(owner, monkeypatch):
    monkeypatch.setattr(review, "MAX_ERRORS", 3)
    errors = owner.post("jobs/bulk", [{}] * MAX_BULK_JOBS).json()["errors"]
    assert [error["code"] for error in errors] == ["required"] * 3 + ["too_many_errors"]


def test_a_dry_run_does_not_write_out_gigabytes(owner):
    reply = owner.post("jobs?dry_run=true", pytorch_job(script="x" * 100_000, workers=4999))
    assert [error["code"] for error in reply.json()["errors"]] == ["too_large"]


def excessive_files():
    room = MAX_BYTES - 100
    user = {"form": "pytorch", "name": "a", "image": "a:1", "command": "a", "config_maps": {"code": "/code"}}
    return {
        "bytes": ("#" * (MAX_BYTES + 1), "too_large"),
        "aliases": (BOMB, "too_large"),
        "deep-yaml": ("a: " + "[" * 1_000_000, "too_deep"),
        "deep-json": ("[" * 1_000_000, "too_deep"),
        "small-json-values": ("[" + "[]," * (room // 3) + "[]]", "too_large"),
        "small-yaml-values": ("a: [" + "[]," * (room // 3) + "]", "too_large"),
        "open-strings": ('["' + '\\",' * (MAX_VALUES + 1), "syntax"),
        "short-lines": ("a: b: c\n" + "#c\n" * (room // 3), "syntax"),
        "one-job": (json.dumps(pytorch_job(script="x" * 2**20)), "too_large"),
        "copies": (dump_yaml([*[user] * 100, config_map(data={"a": "x" * 1_000_000})]), "too_large"),
        "replicas": (json.dumps(pytorch_job(workers=2**31 - 1)), "too_large"),
        "parallelism": (json.dumps(batch_job(parallelism=2**31 - 1)), "too_large"),
        "tasks": (json.dumps(volcano_job("a", *(task(f"t{n}", 1) for n in range(3000)))), "too_large"),
    }


def test_excess_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))

    files = excessive_files()
    for name, (text, _) in files.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-c", "from jobsvc.client.cli import main; main()", "validate", "-o", "json"]

    result = subprocess.run([*command, *files], cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True)

    lines = map(json.loads, result.stdout.splitlines())
    codes = {line["source"]: [error["code"] for error in line["errors"]] for line in lines}
    assert (codes, result.stderr) == ({name: [code] for name, (_, code) in files.items()}, "")
