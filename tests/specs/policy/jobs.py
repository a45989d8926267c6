"""A job of every kind around one pod template, so that a rule is written once and tried on them all."""

import copy
from typing import NamedTuple

from jobsvc.specs.policy import Policy
from tests.specs.builders import OPERATOR, PODS, check, edited, found

IMAGE = "registry.example.com/team/train:1"
# In a case's paths, this stands for the main container, an init container and a sidecar in turn.
EACH = "EACH"
CONTAINERS = ("spec.containers[0]", "spec.initContainers[0]", "spec.initContainers[1]")


def template(main="pytorch"):
    def container(name, **fields):
        return {"name": name, "image": IMAGE, "command": ["mpirun", "train"], **fields}

    init = [container("fetch"), container("proxy", restartPolicy="Always")]
    return {"spec": {"restartPolicy": "Never", "initContainers": init, "containers": [container(main)]}}


class Kind(NamedTuple):
    api_version: str
    kind: str
    # The spec less the template that is tried, which goes at `path`.
    spec: dict
    path: str
    main: str = "pytorch"

    def job(self, in_template=None, edits=None):
        job = {"apiVersion": self.api_version, "kind": self.kind, "metadata": {"name": "train"}}
        tried = {self.path: edited(in_template or {}, template(self.main))}
        return edited(tried | (edits or {}), job | {"spec": copy.deepcopy(self.spec)})


def mpi(api_version, tried, other):
    specs = {tried: {"replicas": 1}, other: {"replicas": 1, "template": template()}}
    return Kind(api_version, "MPIJob", {"mpiReplicaSpecs": specs}, f"spec.mpiReplicaSpecs.{tried}.template")


def training(kind, field, role, main):
    return Kind(
        "kubeflow.org/v1", kind, {field: {role: {"replicas": 1}}}, f"spec.{field}.{role}.template", main
    )


KINDS = {
    "pytorch": Kind(
        "kubeflow.org/v1",
        "PyTorchJob",
        {"pytorchReplicaSpecs": {"Master": {"template": template()}}},
        "spec.pytorchReplicaSpecs.Worker.template",
    ),
    "mpi": mpi("kubeflow.org/v2beta1", "Worker", "Launcher"),
    "mpi v1": mpi("kubeflow.org/v1", "Launcher", "Worker"),
    "mpi v1alpha2": mpi("kubeflow.org/v1alpha2", "Worker", "Launcher"),
    "mpi v1alpha1": Kind("kubeflow.org/v1alpha1", "MPIJob", {"replicas": 1}, "spec.template"),
    "kubedl": mpi("training.kubedl.io/v1alpha1", "Launcher", "Worker"),
    "volcano": Kind(
        "batch.volcano.sh/v1alpha1",
        "Job",
        {"tasks": [{"name": "a", "replicas": 1, "template": template()}, {"name": "b", "replicas": 1}]},
        "spec.tasks[1].template",
    ),
    "tensorflow": training("TFJob", "tfReplicaSpecs", "Worker", "tensorflow"),
    "jax": training("JAXJob", "jaxReplicaSpecs", "Worker", "jax"),
    "xgboost": training("XGBoostJob", "xgbReplicaSpecs", "Master", "xgboost"),
    "paddle": training("PaddleJob", "paddleReplicaSpecs", "Worker", "paddle"),
    "jobset": Kind(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        {"replicatedJobs": [{"name": "a", "template": {"spec": {}}}]},
        "spec.replicatedJobs[0].template.spec.template",
    ),
    "batch": Kind("batch/v1", "Job", {}, "spec.template"),
}


def variants(edits, field=""):
    """The edits and the field at fault, for each container if they concern one."""
    for container in CONTAINERS if EACH in str(edits) else CONTAINERS[:1]:
        placed = {path.replace(EACH, container): value for path, value in edits.items()}
        yield placed, field.replace(EACH, container)


def errors(job, target=PODS, **terms):
    return found(check(job, target, policy=Policy(**terms)).errors)


def assert_refused_everywhere(edits, field, code, **terms):
    for name, kind in KINDS.items():
        for placed, at in variants(edits, field):
            job = kind.job(placed)
            assert check(job, PODS).errors == [], f"{name}: only the policy should object"
            for target in (PODS, OPERATOR):
                assert errors(job, target, **terms) == [(f"{kind.path}.{at}", code)], name


def assert_accepted_everywhere(edits, **terms):
    for name, kind in KINDS.items():
        for placed, _ in variants(edits):
            assert errors(kind.job(placed), **terms) == [], name
