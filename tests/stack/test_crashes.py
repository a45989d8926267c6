"""What comes of a rank's crash, with real torchrun and mpirun. The jobs run side by side."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.manifests import pytorch_job
from tests.portal.browsing import Browsing
from tests.stack.test_command import Shell

PATIENCE = 600
EXCEPTION = "ValueError: <b>bad</b> batch at step 5"
MODEL = """\
import torch

def build():
    return torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
"""
TRAIN = """\
import os, sys, torch, torch.distributed as dist
from lib.model import build

dist.init_process_group("gloo")
rank, model, file = dist.get_rank(), build(), sys.argv[1]
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
first = 0
if os.path.exists(file):
    first, weights = torch.load(file)
    model.load_state_dict(weights)
print(f"rank {rank} of {dist.get_world_size()} starts at step {first}")
for step in range(first, 10):
    dist.barrier()
    if (rank, step, first) == (2, 5, 0):
        print("\\r\\033[32m 10%|\\r 50%|\\033[0m", end="", file=sys.stderr)
        raise ValueError(f"<b>bad</b> batch at step {step}")
    optimizer.zero_grad()
    model(torch.ones(4)).square().sum().backward()
    optimizer.step()
    if rank == 0:
        print(f"did step {step}")
        torch.save((step + 1, model.state_dict()), file)
dist.barrier()
dist.destroy_process_group()
"""
# mpi4py's runner aborts the other ranks, which would otherwise wait for ever.
REDUCE = """\
from mpi4py import MPI

for step in range(10):
    if (MPI.COMM_WORLD.rank, step) == (2, 5):
        raise ValueError(f"<b>bad</b> batch at step {step}")
    MPI.COMM_WORLD.allreduce(step)
"""


def make_claim(team, name):
    """A folder of the node, which all the pods share."""
    storage = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    source = {"hostPath": {"path": f"/tmp/{team.namespace}", "type": "DirectoryOrCreate"}}
    volume = {
        "metadata": {"name": team.namespace},
        "spec": storage | source | {"capacity": {"storage": "1Gi"}},
    }
    wanted = {"volumeName": team.namespace, "resources": {"requests": {"storage": "1Gi"}}}
    team.stack.kube.create("/api/v1/persistentvolumes", volume)
    claims = f"/api/v1/namespaces/{team.namespace}/persistentvolumeclaims"
    team.stack.kube.create(claims, {"metadata": {"name": name}, "spec": storage | wanted})


def each_pod_crashes_once():
    script = "[ -e /kept/crashed ] && exec sleep 5; touch /kept/crashed; exit 1"
    job = pytorch_job(
        "eight", script, workers=7, restart="OnFailure", volumes=[{"name": "kept", "emptyDir": {}}]
    )
    for role in job["spec"]["pytorchReplicaSpecs"].values():
        role["template"]["spec"]["containers"][0]["volumeMounts"] = [{"name": "kept", "mountPath": "/kept"}]
    return job


@pytest.fixture(scope="module")
def jobsvc(module_team, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    return Shell(folder, url=module_team.stack.url, token=module_team.token, tenant=module_team.name)


@pytest.fixture(scope="module")
def jobs(module_team, jobsvc, ml_image):
    eight = module_team.submit(each_pod_crashes_once())
    module_team.until(eight, attempt=1)
    for name, text in {"train.py": TRAIN, "model.py": MODEL, "reduce.py": REDUCE}.items():
        (jobsvc.folder / name).write_text(text)
    shared = f"--image {ml_image} --workers 2 -e OMP_NUM_THREADS=1 -o yaml"
    ddp = (
        f"pytorch {shared} --nproc-per-node 2 --config-file train.py:/code/ --config-file model.py:/code/lib/"
    )
    mpi = f"mpi {shared} --slots 2 --config-file reduce.py:/code/"
    lines = {
        "raises": f"{ddp} -- torchrun /code/train.py /tmp/model.pt",
        "mpi": f"{mpi} -- mpirun --bind-to none python3 -m mpi4py /code/reduce.py",
        "resumes": f"{ddp} --retry 1 -d kept:/kept -- torchrun /code/train.py /kept/model.pt",
    }
    make_claim(module_team, "kept")
    named = {name: line.replace(" ", f" --name {name} ", 1) for name, line in lines.items()}
    return {"eight": eight} | {name: yaml.safe_load(jobsvc(f"submit {line}")) for name, line in named.items()}


def test_eight_pods_that_each_crash_once_succeed(module_team, jobs):
    job = module_team.until(jobs["eight"], timeout=PATIENCE, state="succeeded")

    pods = module_team.get(job, "pods").json()["results"]
    assert [pod["containers"][-1]["restarts"] for pod in pods] == [1] * 8
    assert job["attempt"] == 1


@pytest.mark.parametrize(("name", "pod"), [("raises", "raises-worker-0"), ("mpi", "mpi-launcher")])
def test_the_ranks_own_exception_leads(module_team, jobs, jobsvc, name, pod):
    job = module_team.until(jobs[name], timeout=PATIENCE, state="failed")

    failure, log = job["failure"], module_team.log(job, pod=job["failure"]["pod"])
    assert job["message"].startswith(EXCEPTION + " (rank 2)" * (name == "raises")), log
    assert (failure["pod"], failure["exception"]) == (pod, EXCEPTION), log
    assert failure["last_lines"][0].endswith("Traceback (most recent call last):"), log
    assert failure["last_lines"][-1] == EXCEPTION
    assert any('File "/code/' in line for line in failure["last_lines"])
    shown = jobsvc(f"get {name}")
    assert EXCEPTION in shown.splitlines()[0]
    assert f"| {EXCEPTION}" in shown


def test_the_portal_shows_the_exception_without_scrolling(browser, module_team, jobs):
    viewer = Browsing.new_member(browser, module_team, "viewer")
    viewer.log_in()
    for name in ("raises", "mpi"):
        viewer.open(f"jobs/{module_team.until(jobs[name], timeout=PATIENCE, state='failed')['id']}")

        expect(viewer.page.locator("#exception")).to_have_text(EXCEPTION)
        expect(viewer.page.locator("#exception")).to_be_in_viewport(ratio=1)
    viewer.page.context.close()


def test_a_retry_resumes_all_ranks_from_their_checkpoint(module_team, jobs):
    job = module_team.until(jobs["resumes"], timeout=PATIENCE, state="succeeded")

    def steps(attempt):
        return [int(step) for step in re.findall(r"did step (\d)", module_team.log(job, attempt=attempt))]

    assert (job["attempt"], steps(1), steps(2)) == (2, [0, 1, 2, 3, 4], [5, 6, 7, 8, 9])
    logs = module_team.log(job) + module_team.log(job, pod="resumes-worker-0")
    assert sorted(re.findall(r"rank (\d) of 4 starts at step 5", logs)) == ["0", "1", "2", "3"]
