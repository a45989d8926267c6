"""A PyTorchJob's fields, defaults and rules: those of training-operator 1.7 and 1.9, and some they lack."""

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.metadata import check_switch
from jobsvc.specs.names import check_host_names
from jobsvc.specs.pods import entries, find_container
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import (
    BOOLEAN,
    MAX_PODS,
    PORT,
    TEXT,
    choice,
    integer,
    kubernetes,
    list_of,
    matching,
    record,
)
from jobsvc.specs.target import Resource, Target

RESOURCE = Resource("kubeflow.org/v1", "PyTorchJob", "pytorchjobs")
ROLES = ("Master", "Worker")
CONTAINER = "pytorch"
PORT_NAME = "pytorchjob-port"
DEFAULT_PORT = 23456
WAIT_ANNOTATION = "jobsvc/wait-for-master"

SPECS_KEY = "pytorchReplicaSpecs"
SPECS = SPEC / SPECS_KEY
ELASTIC = SPEC / "elasticPolicy"

NPROC_PER_NODE = matching(
    "auto|cpu|gpu|[1-9][0-9]{0,3}", 'auto, cpu, gpu or a number from 1 in quotes, such as "8"'
)
_ELASTIC_POLICY = {
    "maxReplicas": integer(1, MAX_PODS),
    "maxRestarts": integer(),
    "metrics": list_of(kubernetes("MetricSpec")),
    "minReplicas": integer(1, MAX_PODS),
    "nProcPerNode": integer(1, 9999),
    "rdzvBackend": choice("c10d", "etcd", "etcd-v2"),
    "rdzvConf": list_of(record({"key": TEXT, "value": TEXT}, required=["key", "value"])),
    "rdzvHost": matching(r"[-\w.]+|\[[0-9a-fA-F:]+\]", "a host name or address, with the port in rdzvPort"),
    "rdzvId": TEXT,
    "rdzvPort": PORT,
    "standalone": BOOLEAN,
}
SCHEMA = record(
    {
        "elasticPolicy": record(_ELASTIC_POLICY),
        # To the operator, an empty string is a value.
        "nprocPerNode": NPROC_PER_NODE | {"minLength": 1},
        SPECS_KEY: kubeflow.REPLICA_SPECS | {"description": "a mapping with a Master, a Worker or both"},
        "runPolicy": record(kubeflow.RUN_POLICY_FIELDS),
    },
    required=[SPECS_KEY],
)


def default(spec: Json, target: Target, report: Report) -> None:
    specs = spec[SPECS_KEY]
    kubeflow.fold_role_names(specs, ROLES, SPECS, report)
    kubeflow.default_run_policy(spec, target, report)
    for role, replica in specs.items():
        report.default(replica, SPECS / role / "replicas", 1)
        report.default(replica, SPECS / role / "restartPolicy", "OnFailure")
        if replica["template"]["spec"]["containers"]:
            _default_port(replica["template"], SPECS / role / "template", report)
    elastic = spec.get("elasticPolicy")
    if "nProcPerNode" not in (elastic or ()):
        report.default(spec, SPEC / "nprocPerNode", "auto")
    if elastic is not None and "Worker" in specs:
        bound = elastic.get("minReplicas") or elastic.get("maxReplicas") or specs["Worker"]["replicas"]
        report.default(elastic, ELASTIC / "minReplicas", bound)
        report.default(elastic, ELASTIC / "maxReplicas", bound)


def _default_port(template: Json, path: FieldPath, report: Report) -> None:
    index, container = find_container(template, CONTAINER)
    ports = container.setdefault("ports", [])
    if not any(port.get("name") == PORT_NAME for port in ports):
        field = path / "spec" / "containers" / index / "ports" / len(ports)
        ports.append({"name": PORT_NAME, "containerPort": DEFAULT_PORT})
        report.change(field, "defaulted", f"added the port {PORT_NAME}, {DEFAULT_PORT}")


def drop_repeated_default_port(template: Json) -> None:
    """The CRD refuses a port number twice. The operator adds this one again, in its own memory."""
    ports = find_container(template, CONTAINER)[1]["ports"]
    same = [port for port in ports if port["containerPort"] == DEFAULT_PORT]
    if len(same) > 1 and same[-1].get("name") == PORT_NAME:
        ports.remove(same[-1])


def validate(manifest: Json, report: Report) -> None:
    spec = manifest["spec"]
    specs = spec[SPECS_KEY]
    if not specs:
        report.error(SPECS, "required", "needs a Master, a Worker or both")
    kubeflow.check_role_names(specs, ROLES, SPECS, report)
    kubeflow.check_run_policy(spec, SPECS_KEY, "kubeflow.org/training-operator", report)
    for role, replica in specs.items():
        _check_replica(role, replica, report)
    if "elasticPolicy" in spec:
        _check_elastic(spec, report)
    workers = max(
        specs.get("Worker", {}).get("replicas", 0), spec.get("elasticPolicy", {}).get("maxReplicas", 0)
    )
    check_host_names(
        manifest["metadata"]["name"], f"-worker-{workers - 1}" if workers else "-master-0", report
    )
    check_switch(manifest["metadata"], WAIT_ANNOTATION, report)
    kubeflow.check_restart_all(manifest, SPECS_KEY, report)


def _check_replica(role: str, replica: Json, report: Report) -> None:
    if role == "Master" and replica["replicas"] != 1:
        report.error(SPECS / role / "replicas", "invalid_value", "must be 1; further nodes are Workers")
    elif replica["replicas"] < 1:
        report.error(
            SPECS / role / "replicas", "too_small", "must be at least 1; for none, leave the role out"
        )
    path = SPECS / role / "template" / "spec"
    names = {
        at / "name": container["name"]
        for at, container in entries(replica["template"]["spec"], "containers", path)
    }
    if CONTAINER not in names.values() and report.intact(*names):
        message = f"one container must be named {CONTAINER}; rename the one that trains"
        report.error(path / "containers", "missing_container", message)


def _check_elastic(spec: Json, report: Report) -> None:
    elastic, specs = spec["elasticPolicy"], spec[SPECS_KEY]
    if "nProcPerNode" in elastic and "nprocPerNode" in spec:
        message = "cannot be given together with spec.nprocPerNode; keep that one, as this one is deprecated"
        report.error(ELASTIC / "nProcPerNode", "conflict", message)
    if "Worker" not in specs:
        if specs and all(role in ROLES for role in specs):
            message = (
                "is required by elasticPolicy, which scales the Workers; add it, or remove elasticPolicy"
            )
            report.error(SPECS / "Worker", "required", message)
    elif elastic["minReplicas"] > elastic["maxReplicas"]:
        message = f"must be at most maxReplicas, {elastic['maxReplicas']}, not {elastic['minReplicas']}"
        report.error(ELASTIC / "minReplicas", "too_large", message)
