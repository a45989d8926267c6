"""Good MPIJobs, with roles and in the legacy form."""

import copy

from jobsvc.specs.target import Target
from tests.specs.builders import edited

V2BETA1, V1, V1ALPHA2, V1ALPHA1 = (f"kubeflow.org/{v}" for v in ("v2beta1", "v1", "v1alpha2", "v1alpha1"))
KUBEDL = "training.kubedl.io/v1alpha1"
VERSIONS = (V2BETA1, V1, V1ALPHA2, V1ALPHA1, KUBEDL)
GPU = "nvidia.com/gpu"

LAUNCHER, WORKER = "spec.mpiReplicaSpecs.Launcher", "spec.mpiReplicaSpecs.Worker"
MPIRUN, SSHD = (f"{role}.template.spec.containers[0]" for role in (LAUNCHER, WORKER))
SLOTS = "spec.slotsPerWorker"

_CONTAINER = {"name": "mpi", "image": "registry.example.com/train:1"}
_COMMAND = {"command": ["mpirun", "python", "train.py"]}


def _sized(limits, **more):
    mounts = [{"name": "shm", "mountPath": "/dev/shm"}]
    resources = {"limits": {"cpu": 4, "memory": "8Gi"} | limits}
    container = _CONTAINER | {"resources": resources, "volumeMounts": mounts} | more
    return {
        "spec": {"containers": [container], "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]}
    }


def _job(version, spec, edits):
    job = {"apiVersion": version, "kind": "MPIJob", "metadata": {"name": "train"}, "spec": spec}
    return edited(edits or {}, copy.deepcopy(job))


def mpi_job(edits=None, version=V2BETA1):
    """2 workers with 2 GPUs and 2 slots each."""
    roles = {
        "Launcher": {"template": {"spec": {"containers": [_CONTAINER | _COMMAND]}}},
        "Worker": {"replicas": 2, "template": _sized({GPU: 2})},
    }
    return _job(version, {"slotsPerWorker": 2, "mpiReplicaSpecs": roles}, edits)


def legacy_job(edits=None, version=KUBEDL, **fields):
    return _job(version, {"template": _sized({}, **_COMMAND), **fields}, edits)


def job_in(version, edits=None):
    """As people write that version."""
    if version == V1ALPHA1:
        return legacy_job(edits, version, processingUnits=4, processingUnitsPerNode=2)
    return mpi_job(edits, version)


def serving(*versions, **settings):
    return Target(namespace="team", served=[f"{version}/mpijobs" for version in versions], **settings)


def role(manifest, name):
    return manifest["spec"]["mpiReplicaSpecs"][name]


def first_container(manifest, name):
    return role(manifest, name)["template"]["spec"]["containers"][0]
