"""Our PyTorchJob against upstream's own verdicts, examples and recorded runs."""

import json
import re

import pytest

from jobsvc.specs.kinds import read_status
from tests.shared_data import shared_files, shared_path
from tests.specs.builders import OPERATOR, PODS, check, pods_of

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


@pytest.mark.parametrize(
    "path",
    shared_files("upstream/kubeflow/examples/pytorchjob-v1/*")
    + shared_files("upstream/*/examples/kueue/*pytorch*"),
)
def test_upstreams_examples_are_accepted(path):
    assert [check(path.read_text(), target).errors for target in (OPERATOR, PODS)] == [[], []]


@pytest.mark.parametrize("path", shared_files("cases/pytorch-*.yaml"))
def test_cases_get_their_verdict_and_field(path):
    header = dict(re.findall(r"^# (expect|field): (.*)", path.read_text(), re.MULTILINE))
    checked = check(path.read_text())
    assert ("reject" if checked.errors else "warn" if checked.warnings else "accept") == header["expect"]
    assert all(header["field"] in str(finding.path) for finding in checked.errors or checked.warnings)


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


PHASES = {
    "succeeds": "starting running running succeeded",
    "elastic": "starting running succeeded",
    "worker-fails": "starting running running failed:pod_failed",
    "backoff-limit": "starting running failed:backoff_limit_exceeded",
    "deadline": "starting running failed:deadline_exceeded",
    "suspend-resume": "starting running starting starting running succeeded",
}


@pytest.mark.parametrize(("name", "phases"), PHASES.items(), ids=PHASES)
def test_recorded_statuses(name, phases):
    recording = json.loads(shared_path(f"upstream/kubeflow/recorded/pytorch-{name}.json").read_text())
    assert read_status(recording["manifest"]).phase == "starting"
    verdicts = [read_status(recording["manifest"] | {"status": status}) for status in recording["statuses"]]
    assert [f"{verdict.phase}:{verdict.reason}".rstrip(":") for verdict in verdicts] == phases.split()
