"""Our PyTorchJob against upstream's own verdicts and recorded runs."""

import json
import re

import pytest

from tests.shared_data import shared_files, shared_path
from tests.specs.builders import check, pods_of

REASONS = {
    "name": r"^metadata\.name ",
    "no-specs": r"^spec\.pytorchReplicaSpecs required",
    "replica-type": " unknown_role",
    "no-image": r"\.image required",
    "no-pytorch-container": r" missing_container|\]\.name ",
    "master-replicas": r"(?i)master\.replicas ",
    "nproc-conflict": r"(?i)\.nprocPerNode ",
    "no-containers": r"\.containers required",
    "null-replica-spec": r"\.containers required",
    "elastic-no-worker": r"(\.Worker|Specs) required| unknown_role",
}


def defaults_of(spec):
    elastic = spec.get("elasticPolicy")
    return {
        "cleanPodPolicy": spec["runPolicy"]["cleanPodPolicy"],
        "nprocPerNode": spec.get("nprocPerNode"),
        "elasticPolicy": elastic and {key: elastic[key] for key in ("minReplicas", "maxReplicas")},
        "replicaSpecs": {
            role: {
                "replicas": replica["replicas"],
                "restartPolicy": replica["restartPolicy"],
                "ports": {
                    each["name"]: each.get("ports", []) for each in replica["template"]["spec"]["containers"]
                },
            }
            for role, replica in spec["pytorchReplicaSpecs"].items()
        },
    }


def test_verdicts_and_defaults_agree_with_the_operator():
    lines = shared_path("upstream/kubeflow/pytorch-v1.7.0-vectors.jsonl").read_text().splitlines()
    assert len(lines) == 300
    for number, vector in enumerate(map(json.loads, lines), 1):
        checked = check(vector["input"])
        errors = [f"{error.path} {error.code}" for error in checked.errors]
        if vector["verdict"] == "valid":
            assert (errors, defaults_of(checked.manifest["spec"])) == ([], vector["defaulted"]), number
        else:
            assert any(re.search(REASONS[vector["reason"]], error) for error in errors), (number, errors)


def essentials(pod):
    labels = {key: value for key, value in pod["metadata"]["labels"].items() if not key.startswith("jobsvc/")}
    return labels, pod["spec"]["restartPolicy"], [container["env"] for container in pod["spec"]["containers"]]


@pytest.mark.parametrize("path", shared_files("upstream/kubeflow/recorded/pytorch-*.json"))
def test_our_pods_match_the_operators(path):
    recording = json.loads(path.read_text())
    theirs = {
        obj["metadata"]["name"]: essentials(obj) for obj in recording["objects"] if obj["kind"] == "Pod"
    }
    assert {name: essentials(pod) for name, pod in pods_of(recording["manifest"]).items()} == theirs
