"""Real distributed training, submitted with curl."""

import json
import re
import subprocess
from pathlib import Path

import yaml

EXAMPLE = Path("examples/pytorch-ddp.yaml")


def curl(team, file):
    command = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", "--data-binary", f"@{file}"]
    command += ["-H", f"Authorization: Bearer {team.token}", f"{team.stack.url}{team.path}/jobs"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def assert_trained_together(team, job, ranks):
    team.until(job, timeout=400, state="succeeded")
    logs = [team.log(job, pod=pod["name"]) for pod in team.get(job, "pods").json()["results"]]

    assert team.log(job) == logs[0]
    assert sorted(re.search(rf"rank (\d) of {ranks}", log)[1] for log in logs) == [
        str(n) for n in range(ranks)
    ]
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", logs[0])]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] / 100
    assert len({re.search(r"weights .*", log)[0] for log in logs}) == 1, "gradients were not shared"


def test_ddp_on_a_master_and_two_workers(team, ml_image):
    assert_trained_together(team, curl(team, EXAMPLE), ranks=3)


def test_elastic_training(team, ml_image, tmp_path):
    job, code = yaml.safe_load_all(EXAMPLE.read_text())
    del job["spec"]["pytorchReplicaSpecs"]["Master"]
    job["spec"]["elasticPolicy"] = {"minReplicas": 2, "maxReplicas": 2, "rdzvBackend": "c10d"}
    file = tmp_path / "elastic.yaml"
    file.write_text(yaml.safe_dump_all([job, code]))

    assert_trained_together(team, curl(team, file), ranks=2)
