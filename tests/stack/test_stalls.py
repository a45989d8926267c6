"""Hangs and faulty GPUs on the real node."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.manifests import batch_job, pytorch_job
from tests.stack.test_crashes import make_claim

# The second rank falls asleep before its sixth step, unless the run began from a checkpoint.
TRAIN = """
import os, time
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank, checkpoint = dist.get_rank(), "/ckpt/state.pt"
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
first = 0
if os.path.exists(checkpoint):
    first, weights = torch.load(checkpoint)
    model.load_state_dict(weights)
    print(f"resumed at step {first}", flush=True)
for step in range(first, 8):
    time.sleep(1)
    if rank == 1 and step == 6 and not first:
        time.sleep(3600)
    print(f"step {step}", flush=True)
    optimizer.zero_grad()
    model(torch.randn(8, 4)).square().mean().backward()
    optimizer.step()
    if rank == 0:
        torch.save((step + 1, model.state_dict()), checkpoint)
dist.destroy_process_group()
"""
ECC = "echo 'CUDA error: uncorrectable ECC error encountered'; exit 1"


@pytest.fixture
def claim(team):
    team.until(team.submit(batch_job("makes-the-namespace")), state="succeeded")
    make_claim(team, "ckpt")
    return "ckpt"


def reasons(team, job):
    return [reason for _, reason, _ in team.history(job)]


def test_a_sleeping_rank_is_flagged_and_its_timeout_restarts_the_job_from_its_checkpoint(
    team, stack, ml_image, claim
):
    stack.restart("worker", "archiver", env={"JOBSVC_STALL_SECONDS": "15", "JOBSVC_LOG_COPY_SECONDS": "2"})
    _, code = yaml.safe_load_all(Path("examples/pytorch-ddp.yaml").read_text())
    code["data"]["train.py"] = TRAIN
    form = {"form": "pytorch", "name": "sleeper", "image": ml_image, "workers": 2, "retry": 1}
    form |= {"command": "python /code/train.py", "config_maps": {"code": "/code"}, "data": {claim: "/ckpt"}}
    quiet = team.submit(pytorch_job("quiet", "echo starting; sleep 3600"))
    job = team.submit(yaml.safe_dump_all([form | {"stall_timeout": 60}, code]))

    flagged = team.until(job, timeout=400, state="running", reason="stalled")
    assert "Pod sleeper-worker-0 went quiet first." in flagged["message"]
    master, worker = (pod["wrote_at"] for pod in team.get(job, "pods").json()["results"])
    assert worker < master

    assert team.until(job, timeout=400, state="succeeded")["attempt"] == 2
    assert team.log(job).splitlines()[-3:] == ["resumed at step 6", "step 6", "step 7"]
    assert any("This is retry 1 of 1." in message for _, _, message in team.history(job))
    assert "stalled" not in reasons(team, quiet)


def test_batch_jobs_are_timed_out_and_healed_through_their_controller(team, claim):
    hangs = batch_job("hangs", "echo step; sleep 3600", backoffLimit=1)
    hangs["metadata"]["annotations"] = {"jobsvc/stall-seconds": "5"}
    heals = batch_job("heals", f"test -e /ckpt/ran && exit 0; touch /ckpt/ran; {ECC}", backoffLimit=0)
    pod = heals["spec"]["template"]["spec"]
    pod["volumes"] = [{"name": "ckpt", "persistentVolumeClaim": {"claimName": claim}}]
    pod["containers"][0]["volumeMounts"] = [{"name": "ckpt", "mountPath": "/ckpt"}]
    hangs, heals = team.submit(hangs), team.submit(heals)

    assert team.until(heals, state="succeeded")["attempt"] == 2, "the only node is used again"
    assert "gpu_fault" in reasons(team, heals)
    failed = team.until(hangs, state="failed", reason="stalled", attempt=2)
    assert failed["failure"]["last_lines"] == ["step"]

    def admin_node(*words):
        command = [Path(sys.executable).with_name("jobsvc"), "admin", "node", *words]
        env = {"JOBSVC_URL": team.stack.url, "JOBSVC_TOKEN": team.stack.admin_token}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    node = team.get(heals, "pods").json()["results"][0]["node"]
    assert "uncorrectable ECC error" in admin_node("get", "default", node)
    admin_node("set-aside", "default", node, "--note", "repair")
    listed = admin_node("list")
    admin_node("clear", "default", node)
    assert listed.splitlines()[1].split()[:4] == ["default", node, "set_aside", "1"]
    assert admin_node("list", "-o", "json").strip() == "[]"
