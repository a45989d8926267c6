"""A PyTorchJob's fields, defaults and rules: those of training-operator 1.7 and 1.9, and some they lack."""

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds.training_operator import common_fields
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
from jobsvc.specs.target import Resource

RESOURCE = Resource("kubeflow.org/v1", "PyTorchJob", "pytorchjobs")
ROLES = ("Master", "Worker")
CONTAINER = "pytorch"
PORT_NAME = "pytorchjob-port"
DEFAULT_PORT = 23456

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
        **common_fields(SPECS_KEY, "a Master, a Worker or both"),
    },
    required=[SPECS_KEY],
)


def default_processes(spec: Json, report: Report) -> None:
    specs = spec[SPECS_KEY]
    elastic = spec.get("elasticPolicy")
    if "nProcPerNode" not in (elastic or ()):
        report.default(spec, SPEC / "nprocPerNode", "auto")
    if elastic is not None and "Worker" in specs:
        bound = elastic.get("minReplicas") or elastic.get("maxReplicas") or specs["Worker"]["replicas"]
        report.default(elastic, ELASTIC / "minReplicas", bound)
        report.default(elastic, ELASTIC / "maxReplicas", bound)


def check_elastic(spec: Json, report: Report) -> None:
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
