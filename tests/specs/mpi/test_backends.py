from base64 import b64decode

import pytest
from cryptography.hazmat.primitives import serialization

from jobsvc.specs.kinds import read_status
from jobsvc.specs.plan import Action, Quorum
from tests.specs.builders import PODS, check, env_of, pods_of, render
from tests.specs.mpi.builders import (
    KUBEDL,
    LAUNCHER,
    MPIRUN,
    SSHD,
    V1,
    V1ALPHA1,
    V1ALPHA2,
    V2BETA1,
    VERSIONS,
    WORKER,
    first_container,
    job_in,
    mpi_job,
    role,
    serving,
)

OLD = VERSIONS[1:]


def companion(job, kind):
    return next(obj for obj in render(job, PODS).companions if obj["kind"] == kind)["data"]


@pytest.mark.parametrize("version", OLD)
def test_who_runs_an_old_dialect(version):
    def owner(*served, **settings):
        return check(job_in(version), serving(*served, **settings)).plan.owner.api_version

    assert owner(version) == owner(version, V2BETA1) == version
    assert owner(V2BETA1) == owner(version, V2BETA1, allow_tokens=False) == V2BETA1
    assert owner() == owner(version, allow_tokens=False) == owner(version, prefer_pods=True) == "v1"


def test_nothing_converts_down():
    assert check(mpi_job(), serving(*OLD)).plan.backend == "pods"
    assert check(mpi_job(version=KUBEDL), serving(V1)).plan.backend == "pods"


def test_converting_up_keeps_the_meaning():
    edits = {
        "spec.mpiDistribution": "IntelMPI",
        "spec.mainContainer": "main",
        "spec.schedulingPolicy": {"priorityClassName": "high", "priority": 1},
        f"{WORKER}.restartPolicy": "Always",
        f"{WORKER}.template.spec.containers[1]": {"name": "main", "image": "a:1", "command": ["sleep", "9d"]},
    }
    owner = render(mpi_job(edits, KUBEDL), serving(V2BETA1)).owner
    worker = first_container(owner, "Worker")

    assert (owner["apiVersion"], owner["spec"]["mpiImplementation"]) == (V2BETA1, "Intel")
    assert owner["spec"]["runPolicy"]["schedulingPolicy"] == {"priorityClass": "high"}
    assert role(owner, "Worker")["restartPolicy"] == "OnFailure"
    assert (worker["name"], worker["command"][-3:]) == ("main", ["sshd", "sleep", "9d"])


def test_v2beta1_goes_to_its_operator_as_written_unless_it_asks_for_ssh():
    plain = render(mpi_job(), serving(V2BETA1)).owner
    asked = render(mpi_job({"metadata.annotations": {"jobsvc/set-up-ssh": "true"}}), serving(V2BETA1)).owner
    assert "command" not in first_container(plain, "Worker")
    assert first_container(asked, "Worker")["command"][-1] == "sshd"


def test_v1alpha1s_operator_gets_one_template_or_is_not_used():
    spec = render(job_in(V1ALPHA1), serving(V1ALPHA1)).owner["spec"]
    (container,) = spec["template"]["spec"]["containers"]

    assert (spec["replicas"], spec["slotsPerWorker"], container["command"][0]) == (2, 2, "mpirun")
    assert container["resources"]["limits"]["nvidia.com/gpu"] == 2
    assert check(mpi_job({f"{MPIRUN}.image": "other:1"}, V1ALPHA1), serving(V1ALPHA1)).plan.backend == "pods"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_launcher_starts_after_the_gang_of_workers_and_decides(version):
    plan = check(job_in(version), PODS).plan
    launcher, worker = plan.roles

    assert launcher.starts_after.quorums == (Quorum(2, "worker"),)
    assert (plan.gang.min_members, plan.succeeds_when, worker.serves_others) == (
        2,
        Quorum(1, "launcher"),
        True,
    )


def test_a_launcher_that_works_is_in_the_gang_and_heads_the_hostfile():
    job = mpi_job({"spec.runLauncherAsWorker": True})
    assert check(job, PODS).plan.gang.min_members == 3
    assert companion(job, "ConfigMap")["hostfile"].startswith("train-launcher.train.team.svc slots=2\n")
    assert "NVIDIA_VISIBLE_DEVICES" not in env_of(pods_of(job)["train-launcher"])


@pytest.mark.parametrize(("version", "actions"), [(V2BETA1, [Action.REPLACE_POD]), (V1, [])])
def test_a_launcher_under_never_is_retried_where_its_operator_would(version, actions):
    plan = check(mpi_job({f"{LAUNCHER}.restartPolicy": "Never"}, version), PODS).plan
    assert [reaction.action for reaction in plan.roles[0].reactions] == actions


@pytest.mark.parametrize(
    ("job", "variable"),
    [
        (mpi_job({"spec.mpiImplementation": "Intel"}), "I_MPI_HYDRA_HOST_FILE"),
        (mpi_job({"spec.mpiDistribution": "IntelMPI"}, V1ALPHA2), "I_MPI_HYDRA_HOST_FILE"),
        (mpi_job({"spec.mpiDistribution": "MPICH"}, KUBEDL), "HYDRA_HOST_FILE"),
    ],
)
def test_hydras_hostfile(job, variable):
    assert companion(job, "ConfigMap")["hostfile"].split() == [
        f"train-worker-{i}.train.team.svc:2" for i in (0, 1)
    ]
    assert env_of(pods_of(job)["train-launcher"])[variable] == "/etc/mpi/hostfile"


def test_each_rendering_has_a_key_pair_of_its_own():
    first, second = (companion(mpi_job(), "Secret") for _ in range(2))
    private = serialization.load_pem_private_key(b64decode(first["ssh-privatekey"]), None)

    assert private.public_key() == serialization.load_ssh_public_key(b64decode(first["ssh-publickey"]))
    assert first["ssh-privatekey"] != second["ssh-privatekey"]


@pytest.mark.parametrize(
    ("command", "port"),
    [
        (["/usr/sbin/sshd", "-De", "-p", "12345"], 12345),
        (["sh", "-c", "mkdir -p 1; sshd -D -oPort=23"], 23),
        (["sshd", "-D"], None),
    ],
)
def test_a_workers_own_sshd_is_kept_and_its_port_is_used(command, port):
    job = mpi_job({f"{SSHD}.command": command})
    (container,) = pods_of(job)["train-worker-0"]["spec"]["containers"]

    assert container["command"] == command
    assert container.get("readinessProbe", {}).get("tcpSocket", {}).get("port") == port
    assert (f"Port {port}" in b64decode(companion(job, "Secret")["ssh-config"]).decode()) == bool(port)


def condition(type_, reason=""):
    return {"conditions": [{"type": type_, "status": "True", "reason": reason}]}


@pytest.mark.parametrize(
    ("version", "status", "phase"),
    [
        (V1ALPHA1, None, "starting"),
        (V1ALPHA1, {"launcherStatus": "Active"}, "running"),
        (V1ALPHA1, {"launcherStatus": "Succeeded"}, "succeeded"),
        (V1ALPHA1, {"launcherStatus": "Failed"}, "failed"),
        (KUBEDL, condition("Queuing"), "starting"),
        (V2BETA1, condition("Failed", "MPIJobEvicted"), "disrupted"),
        (V2BETA1, condition("Created") | {"replicaStatuses": {"Worker": {"failed": 1}}}, "failed"),
        (
            V2BETA1,
            condition("Running") | {"replicaStatuses": {"Worker": {"failed": 1}, "Launcher": {"active": 1}}},
            "running",
        ),
    ],
)
def test_status(version, status, phase):
    assert read_status({"apiVersion": version, "kind": "MPIJob", "status": status}).phase == phase
