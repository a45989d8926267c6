import pytest

from tests.specs.builders import GONE, check, found
from tests.specs.mpi.builders import (
    GPU,
    KUBEDL,
    LAUNCHER,
    MPIRUN,
    SLOTS,
    V1,
    V1ALPHA1,
    V1ALPHA2,
    V2BETA1,
    WORKER,
    first_container,
    job_in,
    mpi_job,
    role,
)

FORM = {"form": "mpi", "name": "train", "image": "train:1", "command": "mpirun python train.py"}
REFUSED = {
    "no launcher": (V2BETA1, {LAUNCHER: GONE}, LAUNCHER),
    "two launchers": (V1, {f"{LAUNCHER}.replicas": 2}, f"{LAUNCHER}.replicas"),
    "endless launcher": (V1, {f"{LAUNCHER}.restartPolicy": "Always"}, f"{LAUNCHER}.restartPolicy"),
    "exit code policy": (V2BETA1, {f"{WORKER}.restartPolicy": "ExitCode"}, f"{WORKER}.restartPolicy"),
    "workers not counted": (V2BETA1, {f"{WORKER}.replicas": GONE}, f"{WORKER}.replicas"),
    "no workers": (V2BETA1, {f"{WORKER}.replicas": 0}, f"{WORKER}.replicas"),
    "negative slots": (V2BETA1, {SLOTS: -1}, SLOTS),
    "old spelling of Intel": (V2BETA1, {"spec.mpiImplementation": "IntelMPI"}, "spec.mpiImplementation"),
    "new spelling of Intel": (V1ALPHA2, {"spec.mpiDistribution": "Intel"}, "spec.mpiDistribution"),
    "flat policy": (V2BETA1, {"spec.cleanPodPolicy": "All"}, "spec.cleanPodPolicy"),
    "relative key path": (V2BETA1, {"spec.sshAuthMountPath": "~/.ssh"}, "spec.sshAuthMountPath"),
    "unknown main container": (V1, {"spec.mainContainer": "mip"}, "spec.mainContainer"),
    "leading digit": (V1, {"metadata.name": "7b"}, "metadata.name"),
    "long host name": (V2BETA1, {"metadata.name": "a" * 54, f"{WORKER}.replicas": 11}, "metadata.name"),
    "gang too large": (
        V2BETA1,
        {"spec.runPolicy.schedulingPolicy.minAvailable": 4},
        "spec.runPolicy.schedulingPolicy.minAvailable",
    ),
    "taken volume": (
        V2BETA1,
        {f"{WORKER}.template.spec.volumes[1]": {"name": "ssh-auth"}},
        f"{WORKER}.template.spec.volumes[1].name",
    ),
    "taken folder": (
        V2BETA1,
        {
            f"{LAUNCHER}.template.spec.volumes": [{"name": "a"}],
            f"{MPIRUN}.volumeMounts": [{"name": "a", "mountPath": "/etc/mpi/"}],
        },
        f"{MPIRUN}.volumeMounts[0].mountPath",
    ),
}


@pytest.mark.parametrize(("version", "edits", "field"), REFUSED.values(), ids=REFUSED)
def test_refused(version, edits, field):
    assert [path for path, _ in found(check(mpi_job(edits, version)).errors)] == [field]


@pytest.mark.parametrize(
    ("version", "defaults"),
    [
        (V2BETA1, ("None", "OnFailure", "Never")),
        (V1, ("None", "Never", "Never")),
        (V1ALPHA2, ("None", "OnFailure", "Always")),
        (V1ALPHA1, ("Running", "OnFailure", "Always")),
        (KUBEDL, ("Running", "Never", "Never")),
    ],
)
def test_each_dialect_keeps_its_defaults(version, defaults):
    checked = check(job_in(version))
    restarts = (role(checked.manifest, name)["restartPolicy"] for name in ("Launcher", "Worker"))
    assert (checked.plan.run.clean_pods, *restarts) == defaults
    assert checked.warnings == []


def test_role_names_are_read_in_any_case():
    job = mpi_job()
    job["spec"]["mpiReplicaSpecs"] = {
        key.lower(): each for key, each in job["spec"]["mpiReplicaSpecs"].items()
    }
    assert check(job).manifest == check(mpi_job()).manifest


def test_the_form_sizes_the_workers_and_not_the_launcher():
    checked = check(FORM | {"workers": 3, "gpus": 4, "cpu": 8, "memory": "16Gi", "gang": True})
    launcher, worker = (first_container(checked.manifest, name) for name in ("Launcher", "Worker"))

    assert (role(checked.manifest, "Worker")["replicas"], checked.manifest["spec"]["slotsPerWorker"]) == (
        3,
        4,
    )
    assert (launcher["command"], launcher.get("resources")) == (["sh", "-c", FORM["command"]], None)
    assert (worker.get("command"), worker["resources"]["limits"][GPU]) == (None, 4)
    assert checked.plan.gang.min_members == 4


def test_the_forms_findings_name_its_own_fields():
    assert found(check(FORM | {"command": "mpirun -np 2 ./a"}).warnings) == [("slots", "too_many_ranks")]
    assert found(check(FORM | {"name": "a.b", "slots": 0}).errors) == [
        ("slots", "too_small"),
        ("name", "invalid_name"),
    ]
