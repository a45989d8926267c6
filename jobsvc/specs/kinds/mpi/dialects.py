"""The five APIs that are all called MPIJob: their fields, and the defaults in which they differ."""

from dataclasses import dataclass

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.schemas import (
    BOOLEAN,
    DNS_SUBDOMAIN,
    INT32_MAX,
    MAX_PODS,
    POD_TEMPLATE,
    TEXT,
    Schema,
    choice,
    integer,
    map_of,
    matching,
    record,
)
from jobsvc.specs.target import Resource

LAUNCHER, WORKER = ROLES = ("Launcher", "Worker")
SPECS_KEY = "mpiReplicaSpecs"
SPECS = SPEC / SPECS_KEY
SLOTS = SPEC / "slotsPerWorker"
SSH_ANNOTATION = "jobsvc/set-up-ssh"
ROOT_KEYS = "/root/.ssh"
# The volumes that mpi-operator adds, and where it puts the hostfile.
KEYS_VOLUME, CONFIG_VOLUME = "ssh-auth", "mpi-job-config"
CONFIG_FOLDER = "/etc/mpi"
HOSTFILE = f"{CONFIG_FOLDER}/hostfile"


@dataclass(frozen=True, eq=False)
class Dialect:
    resource: Resource
    schema: Schema
    clean_pods: str
    launcher_restart: str
    worker_restart: str
    # The launcher is a batch Job, which makes a failed pod again even under restartPolicy Never.
    launcher_is_job: bool


def _resource(api_version: str) -> Resource:
    return Resource(api_version, "MPIJob", "mpijobs")


def _pick(fields: dict[str, Schema], *keys: str) -> dict[str, Schema]:
    return {key: fields[key] for key in keys}


_POLICY = kubeflow.RUN_POLICY_FIELDS
_FLAT_LIMITS = _pick(_POLICY, "activeDeadlineSeconds", "backoffLimit")
_COMMON = {
    SPECS_KEY: kubeflow.REPLICA_SPECS | {"description": "a mapping with a Launcher and a Worker"},
    "runPolicy": record(_POLICY),
    "slotsPerWorker": integer(),
}
_V1 = _COMMON | _pick(_POLICY, "cleanPodPolicy") | {"mainContainer": TEXT}
_DISTRIBUTION = {"mpiDistribution": choice("OpenMPI", "IntelMPI", "MPICH")}
_SIZING = {
    "gpus": integer(),
    "gpusPerNode": integer(1),
    "launcherOnMaster": BOOLEAN,
    "processingResourceType": TEXT,
    "processingUnits": integer(),
    "processingUnitsPerNode": integer(1),
    "replicas": integer(0, MAX_PODS),
    "template": POD_TEMPLATE,
}
_V2BETA1 = {
    "launcherCreationPolicy": choice("AtStartup", "WaitForWorkersReady"),
    "mpiImplementation": choice("OpenMPI", "Intel", "MPICH"),
    "runLauncherAsWorker": BOOLEAN,
    "sshAuthMountPath": matching("/[^:]+", "an absolute path, such as /home/mpiuser/.ssh", 4096),
}
_ANY_MAPPING: Schema = {"type": "object"}
_KUBEDL_SCHEDULING = _pick(kubeflow.SCHEDULING_POLICY_FIELDS, "minAvailable", "queue") | {
    "priority": integer(-INT32_MAX),
    "priorityClassName": DNS_SUBDOMAIN,
}
_KUBEDL_POLICY = (
    _FLAT_LIMITS
    | _pick(_POLICY, "cleanPodPolicy", "ttlSecondsAfterFinished")
    | {"cronPolicy": _ANY_MAPPING, "schedulingPolicy": record(_KUBEDL_SCHEDULING)}
)
# What some dialect has directly under `spec` as well as in `runPolicy`.
FLAT_POLICY_KEYS = tuple(_KUBEDL_POLICY)
# A role may leave its template to `spec.template`.
_KUBEDL_SPECS = map_of(record(kubeflow.REPLICA_SPEC_FIELDS | {"spotReplicaSpec": _ANY_MAPPING}))
_KUBEDL = _KUBEDL_POLICY | {SPECS_KEY: _KUBEDL_SPECS, "runPolicy": record(_KUBEDL_POLICY)}

V2BETA1 = Dialect(
    _resource("kubeflow.org/v2beta1"),
    record(_COMMON | _V2BETA1, required=[SPECS_KEY]),
    clean_pods="None",
    launcher_restart="OnFailure",
    worker_restart="Never",
    launcher_is_job=True,
)
V1 = Dialect(
    _resource("kubeflow.org/v1"),
    record(_V1, required=[SPECS_KEY]),
    clean_pods="None",
    launcher_restart="Never",
    worker_restart="Never",
    launcher_is_job=False,
)
V1ALPHA2 = Dialect(
    _resource("kubeflow.org/v1alpha2"),
    record(_V1 | _FLAT_LIMITS | _DISTRIBUTION, required=[SPECS_KEY]),
    clean_pods="None",
    launcher_restart="OnFailure",
    worker_restart="Always",
    launcher_is_job=True,
)
# Upstream's v1alpha1 has no roles and no runPolicy. We take them too, as they are what it is converted to.
V1ALPHA1 = Dialect(
    _resource("kubeflow.org/v1alpha1"),
    record(_COMMON | _SIZING | _FLAT_LIMITS | _pick(_POLICY, "cleanPodPolicy")),
    clean_pods="Running",
    launcher_restart="OnFailure",
    worker_restart="Always",
    launcher_is_job=True,
)
KUBEDL = Dialect(
    _resource("training.kubedl.io/v1alpha1"),
    record(_V1 | _SIZING | _DISTRIBUTION | _KUBEDL),
    clean_pods="Running",
    launcher_restart="Never",
    worker_restart="Never",
    launcher_is_job=False,
)
DIALECTS = {each.resource.api_version: each for each in (V2BETA1, V1, V1ALPHA2, V1ALPHA1, KUBEDL)}


def dialect_of(manifest: Json) -> Dialect:
    return DIALECTS[manifest["apiVersion"]]
