"""Each kind of job on the portal's pages."""

from pathlib import Path

import pytest

from jobsvc.jobs.submitting import submit_job
from tests.portal.visitor import text_of

ROLES = {
    "tensorflow": ("TFJob", ["Worker", "PS"]),
    "jax": ("JAXJob", ["Worker"]),
    "xgboost": ("XGBoostJob", ["Master", "Worker"]),
    "paddle": ("PaddleJob", ["Worker"]),
    "jobset": ("JobSet", ["Workers", "Prepare"]),
    "trainjob": ("TrainJob", ["Node"]),
}


@pytest.mark.parametrize("example", ROLES)
def test_a_launched_job_shows_its_kind_and_its_pods(bench, visit, example):
    kind, roles = ROLES[example]
    job, portal = (
        submit_job(bench.owner.access, Path(f"examples/{example}.yaml").read_text()),
        visit(bench.owner),
    )
    bench.settle(bench.pods, "the pods")

    page = text_of(portal.get(f"jobs/{job.id}"))

    headings = [f"{role} \N{MULTIPLICATION SIGN}" for role in roles]
    assert [text for text in (kind, *headings, *bench.pods()) if text not in page] == []
    assert job.name in text_of(portal.get(f"jobs?kind={kind}"))
    assert job.name not in text_of(portal.get("jobs?kind=PyTorchJob"))
