"""Finding and checking the runtime that a TrainJob names."""

from collections.abc import Sequence
from functools import cache

from jobsvc.specs.findings import ROOT, SPEC, FieldPath, Json
from jobsvc.specs.kinds import DEFINITIONS, Reference, reference_to
from jobsvc.specs.kinds.jobset import rules as jobset
from jobsvc.specs.kinds.trainjob.stock import STOCK
from jobsvc.specs.metadata import drop_server_fields
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import MAX_PODS, TEXT, integer, kubernetes, record
from jobsvc.specs.schemas.crds import load_spec
from jobsvc.specs.shape import Shape
from jobsvc.specs.target import Resource
from jobsvc.specs.trees import clone, find_keys, json_size

GROUP = "trainer.kubeflow.org"
API_VERSION = f"{GROUP}/v1alpha1"
DEFAULT_KIND = "ClusterTrainingRuntime"
RESOURCES = {
    kind: Resource(API_VERSION, kind, f"{kind.lower()}s") for kind in (DEFAULT_KIND, "TrainingRuntime")
}
RUNTIME_REF = SPEC / "runtimeRef"
# Where findings about a runtime from the file or the cluster go.
RUNTIME = ROOT / DEFINITIONS / "spec"
# With the largest job, its JobSet is still an object that Kubernetes stores.
MAX_BYTES = 256 * 1024
PROCESSES = integer(1, 9999)


def references(document: Json) -> list[Reference]:
    match document:
        case {"spec": {"runtimeRef": {"name": str(name), **rest}}}:
            kind = str(rest.get("kind") or DEFAULT_KIND)
            return [Reference(RESOURCES[kind], name)] if kind in RESOURCES else []
    return []


@cache
def _shape() -> Shape:
    spec = load_spec(
        __file__,
        "TrainingRuntime",
        {
            "mlPolicy.mpi.numProcPerNode": PROCESSES,
            "mlPolicy.numNodes": integer(1, MAX_PODS),
            "template": record({"metadata": kubernetes("ObjectMeta"), "spec": jobset.schema()}, ["spec"]),
        },
    )
    fields = {"apiVersion": TEXT, "kind": TEXT, "metadata": kubernetes("ObjectMeta")}
    return Shape(record(fields | {"spec": spec | {"required": ["template"]}}, required=["spec"]))


def find_runtime(manifest: Json, definitions: Sequence[Json], report: Report) -> tuple[Json, bool] | None:
    """The runtime's `spec`, as a copy, and whether it is one of our own. `definitions` go before those."""
    if not report.intact(RUNTIME_REF):
        return None
    (wanted,) = references(manifest)
    image = manifest["spec"].get("trainer", {}).get("image")
    if given := next((each for each in definitions if reference_to(each) == wanted), None):
        if json_size(given.get("spec")) > MAX_BYTES:
            message = f"must be at most {MAX_BYTES >> 10} KiB as JSON; move scripts and data into a ConfigMap"
            report.error(RUNTIME, "too_large", message)
            return None
        return _checked(clone(given), image, report), False
    if wanted.name in STOCK and not wanted.namespaced:
        return STOCK[wanted.name](image), True
    message = (
        f"names no {wanted.resource.kind} in this file or in the cluster; put it in the file, or use a "
        f"built-in {DEFAULT_KIND}: {', '.join(STOCK)}"
    )
    report.error(RUNTIME_REF / "name", "unknown_runtime", message)
    return None


def _checked(runtime: Json, image: str | None, report: Report) -> Json:
    path = FieldPath(RUNTIME.parts[:-1])
    drop_server_fields(runtime, Report())
    # A runtime may leave the image to its TrainJobs.
    for _, containers in find_keys(runtime, ("containers",), path) if image else ():
        for container in containers if isinstance(containers, list) else ():
            if isinstance(container, dict) and container.get("name") == "node":
                container.setdefault("image", image)
    _shape().conform(runtime, report, path)
    spec: Json = runtime["spec"]
    return spec
