"""The real API server, with strict validation, as the judge of our checks and of what we render."""

import json

import pytest

from jobsvc.specs.render import owned_by
from sandbox.kube import KubeError
from tests.shared_data import shared_path
from tests.specs.builders import OPERATOR, PODS, check, config_map, found, good_job, render
from tests.specs.judge import Judge
from tests.specs.pod_cases import ACCEPTED, REFUSED, job_with
from tests.specs.test_forms import FULL
from tests.specs.test_properties import VALID, WITH_CODE


@pytest.fixture(scope="module")
def kube(control_plane):
    control_plane.kube.create_namespace("team")
    return control_plane.kube


@pytest.fixture(scope="module")
def with_crd(kube):
    kube.install_crd(shared_path("upstream/kubeflow/crds/pytorchjobs.kubeflow.org_v1.yaml.gz"))


def dry_run(kube, obj):
    return kube.create(kube.path(obj).rpartition("/")[0], obj, dryRun="All")


def bare_pod(edits):
    spec = job_with(edits)["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "team"}, "spec": spec}


@pytest.mark.parametrize("name", REFUSED)
def test_the_server_refuses_the_pods_that_we_refuse(kube, name):
    with pytest.raises(KubeError) as raised:
        dry_run(kube, bare_pod(REFUSED[name][0]))
    assert raised.value.status in (400, 422)


@pytest.mark.parametrize("name", ACCEPTED)
def test_the_server_accepts_the_pods_that_we_accept(kube, name):
    assert dry_run(kube, bare_pod(ACCEPTED[name]))["metadata"]["uid"]


def test_plain_pods_and_their_companions_are_accepted(kube):
    for job in [*map(job_with, ACCEPTED.values()), FULL, [WITH_CODE, config_map()]]:
        owner, *rest = render(job, PODS).objects()
        created = dry_run(kube, owner)
        assert all(dry_run(kube, owned_by(obj, created))["metadata"]["ownerReferences"] for obj in rest)


def test_pytorch_jobs_are_accepted_with_nothing_pruned(kube, with_crd):
    vectors = shared_path("upstream/kubeflow/pytorch-v1.7.0-vectors.jsonl").read_text().splitlines()
    valid = [vector["input"] for vector in map(json.loads, vectors) if vector["verdict"] == "valid"]
    judge = Judge(kube)
    for job in VALID + valid:
        rendering = render(job, OPERATOR)
        specs = judge.create(rendering.owner)["spec"]["pytorchReplicaSpecs"]
        labels = {role.lower(): spec["template"]["metadata"]["labels"] for role, spec in specs.items()}
        assert labels == {role: body["metadata"]["labels"] for role, body in rendering.templates.items()}


def test_what_kubectl_gets_back_can_be_submitted_again(kube, with_crd):
    exported = dry_run(kube, render(good_job(), OPERATOR).owner) | {"status": {"conditions": []}}
    checked = check(exported)
    assert checked.errors + checked.warnings == []
    assert checked.manifest["metadata"] == {"name": "train", "namespace": "team", "labels": {}}
    assert "jobsvc/" not in json.dumps(checked.manifest)
    assert ("status", "dropped") in found(checked.changes)
