"""Real JAX, XGBoost, PyTorch and Open MPI across two pods, with no operator. The jobs run side by side."""

from pathlib import Path

import pytest

from sandbox import images
from tests.specs.kinds.builders import train_job

JAX = """\
import os, jax
from jax.experimental.multihost_utils import process_allgather
size, rank = (int(os.environ[name]) for name in ("JAX_NUM_PROCESSES", "JAX_PROCESS_ID"))
jax.distributed.initialize(num_processes=size, process_id=rank)
total = process_allgather((jax.numpy.arange(50) + 50 * jax.process_index()).sum()).sum()
print(f"process {jax.process_index()} of {jax.process_count()}: total {total}")
"""
MPI = """\
from mpi4py import MPI
hosts = MPI.COMM_WORLD.gather(MPI.Get_processor_name().partition(".")[0])
hosts and print(sorted(hosts))
"""
RESOURCES = {"requests": {"cpu": "50m", "memory": "256Mi"}}
TOTALS = {
    word: [f"{word} {rank} of 2: total {sum(range(100))}" for rank in (0, 1)] for word in ("rank", "process")
}
# A line that each pod prints, the lead first.
EXPECTED = {
    "jax": ("JAXJob", TOTALS["process"]),
    "jax-trainjob": ("TrainJob", TOTALS["process"]),
    # Each pod has seen only one of the two labels.
    "xgboost": ("XGBoostJob", [f"rank {rank} of 2 predicts [10, 30]" for rank in (0, 1)]),
    "trainjob": ("TrainJob", TOTALS["rank"]),
    "jobset": ("JobSet", [*TOTALS["rank"], "the data is ready"]),
    "mpi-trainjob": ("TrainJob", ["['mpi-launcher-0-0', 'mpi-node-0-0']", ""]),
}


@pytest.fixture(scope="module")
def started(module_team, session_stack, ml_image):
    session_stack.node.add_image(images.jax_xgboost())
    files = {
        name: Path(f"examples/{name}.yaml").read_text() for name in ("jax", "xgboost", "trainjob", "jobset")
    }
    files["jax-trainjob"] = train_job(
        "jax-distributed",
        "jax",
        image=images.JAX_XGBOOST,
        command=["python3", "-c", JAX],
        resourcesPerNode=RESOURCES,
    )
    command = ["mpirun", "--bind-to", "none", "python3", "-c", MPI]
    files["mpi-trainjob"] = train_job(
        "deepspeed-distributed", "mpi", image=ml_image, command=command, resourcesPerNode=RESOURCES
    )
    return {name: module_team.submit(file) for name, file in files.items()}


@pytest.mark.parametrize("name", EXPECTED)
def test_two_pods_compute_one_result(module_team, started, stack, name):
    kind, lines = EXPECTED[name]

    job = module_team.until(started[name], timeout=400, state="succeeded")

    assert (job["kind"], job["backend"], job["attempt"]) == (kind, "pods", 1)
    assert lines[0] in module_team.log(job)
    logs = [module_team.log(job, pod=pod["name"]) for pod in module_team.get(job, "pods").json()["results"]]
    assert len(logs) == len(lines)
    assert all(sum(line in log for log in logs) == 1 for line in lines if line), logs
