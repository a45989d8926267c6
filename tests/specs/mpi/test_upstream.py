"""Against upstream's examples, what its operator was seen to do, and its CRDs on a real API server."""

import json

import pytest

from jobsvc.specs.target import GangScheduler
from sandbox.waiting import wait_for
from tests.shared_data import shared_files, shared_path
from tests.specs.builders import OPERATOR, PODS, check, render
from tests.specs.judge import Judge
from tests.specs.mpi.builders import KUBEDL, V1, V2BETA1, VERSIONS, job_in, legacy_job, mpi_job, serving
from tests.specs.mpi.test_advice import GOOD
from tests.specs.mpi.test_rules import FORM

EXAMPLES = "upstream/kubeflow/examples/mpijob-*/*.yaml"
RECORDINGS = shared_files("upstream/kubeflow/recorded/mpi-*.json")
SCHEDULED = {"spec.runPolicy.schedulingPolicy": {"queue": "a", "minAvailable": 3}}
JOBS = [
    *map(job_in, VERSIONS),
    *(job_in(version, SCHEDULED) for version in VERSIONS),
    *map(mpi_job, GOOD.values()),
    mpi_job({"spec.mainContainer": "mpi", "spec.cleanPodPolicy": "All"}, V1),
    legacy_job(
        gpus=4, mpiDistribution="MPICH", schedulingPolicy={"priorityClassName": "system-node-critical"}
    ),
]


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize("path", shared_files(EXAMPLES))
def test_examples_are_valid_and_get_no_advice_on_ranks_or_ssh(path, target):
    checked = check(path.read_text(), target)
    assert checked.errors == []
    true_of_them = {"shared_memory", "no_requests", "moving_tag", "deprecated", "needs_sshd"}
    assert {warning.code for warning in checked.warnings} <= true_of_them


@pytest.mark.parametrize("path", RECORDINGS)
def test_plain_pods_have_what_the_operators_had(path):
    recording = json.loads(path.read_text())
    ours = {
        (obj["kind"], obj["metadata"]["name"]): obj for obj in render(recording["manifest"], PODS).objects()
    }
    theirs = [obj for obj in recording["objects"] if obj["kind"] != "Job"]

    assert len(ours) == len(theirs)
    for obj in theirs:
        own = ours[obj["kind"], obj.get("spec", {}).get("hostname", obj["metadata"]["name"])]
        if obj["kind"] == "ConfigMap":
            assert own["data"] == obj["data"]
        elif obj["kind"] == "Secret":
            assert (own["type"], own["data"].keys() >= obj["data"].keys()) == (obj["type"], True)
        elif obj["kind"] == "Pod":
            assert traits(own) >= traits(obj)


def traits(pod):
    (container,) = pod["spec"]["containers"]
    return {
        *((key, pod["spec"][key]) for key in ("hostname", "subdomain", "restartPolicy")),
        *(label for label in pod["metadata"]["labels"].items() if label[0].startswith("training.")),
        *((each["name"], each.get("value", "")) for each in container["env"]),
        *((each["name"], each["mountPath"]) for each in container["volumeMounts"]),
        tuple(container["command"]),
    }


@pytest.fixture(scope="module")
def kube(control_plane):
    control_plane.kube.create_namespace("team")
    return control_plane.kube


@pytest.mark.parametrize("version", [V1, V2BETA1, KUBEDL])
def test_each_crd_accepts_what_its_operator_is_given(kube, version):
    group, _, name = version.partition("/")
    crd = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/mpijobs.{group}"
    # Kubeflow's two CRDs have one name.
    kube.delete(crd)
    wait_for(lambda: not kube.find(crd), 60, "the other CRD to go")
    kube.install_crd(shared_path(f"upstream/kubeflow/crds/mpijobs.{group}_{name}.yaml.gz"))

    targets = [serving(version, gang_scheduler=scheduler.value) for scheduler in GangScheduler]
    owners = [render(job, target).owner for job in (*JOBS, FORM) for target in targets]
    given = [owner for owner in owners if owner["kind"] == "MPIJob"]

    assert {owner["apiVersion"] for owner in given} == {version}
    assert all(stored["metadata"]["uid"] for stored in map(Judge(kube).create, given))
    kube.delete(crd)


def test_plain_pods_and_their_companions_are_accepted(kube):
    judge = Judge(kube)
    assert all(judge.create_all(render(job, PODS))["kind"] == "Service" for job in (*JOBS, FORM))
