"""Jobs stored each second with the workers paused, against the API server storing them under the CRD."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sandbox.bench import SkippedError
from sandbox.bench.figures import Figure
from sandbox.bench.load import Endpoint, encoded, in_parallel, seconds_for
from sandbox.bench.site import new_site
from sandbox.bench.workload import pytorch_jobs

JOBS, BULK_JOBS, BULK_SIZE = 1000, 2400, 100
CRD = "upstream/kubeflow/crds/pytorchjobs.kubeflow.org_v1.yaml.gz"


def submit(runs: int) -> Iterator[Figure]:
    if not os.environ.get("JOBSVC_SHARED"):
        raise SkippedError(f"JOBSVC_SHARED must name a folder that has {CRD}")
    baseline, single, bulk = [], [], []
    with new_site() as site:
        team = site.new_team()
        site.pause_workers()
        site.stack.kube.install_crd(Path(os.environ["JOBSVC_SHARED"], CRD))
        crd_path = f"/apis/kubeflow.org/v1/namespaces/{team.namespace}/pytorchjobs"
        for run in range(runs + 1):
            jobs = [encoded(job) for job in pytorch_jobs(f"single-{run}", JOBS)]
            bulks = [encoded(pytorch_jobs(f"bulk-{n}", BULK_SIZE)) for n in range(BULK_JOBS // BULK_SIZE)]
            baseline.append(JOBS / _seconds(site.cluster, crd_path, jobs))
            single.append(JOBS / _seconds(team.api, team.jobs, jobs))
            bulk.append(BULK_JOBS / _seconds(team.api, f"{team.jobs}/bulk", bulks))
            site.sql("TRUNCATE jobs_job CASCADE")
    # The first run warms up.
    yield Figure("Submit, one by one", "jobs/s", single[1:], baseline[1:], 0.7, higher_is_better=True)
    yield Figure("Submit, in bulks of 100", "jobs/s", bulk[1:], baseline[1:], 3, higher_is_better=True)


def _seconds(endpoint: Endpoint, path: str, bodies: list[bytes]) -> float:
    return seconds_for(in_parallel, partial(endpoint.send, "POST", path), bodies)
