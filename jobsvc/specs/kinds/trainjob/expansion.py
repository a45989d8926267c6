"""A TrainJob and its runtime as a JobSet. What is found in that later is reported where it was written."""

from collections.abc import Sequence

from jobsvc.specs.findings import ROOT, SPEC, Json
from jobsvc.specs.gang.keys import COSCHEDULING_MIN_MEMBERS, VOLCANO_MIN_MEMBERS
from jobsvc.specs.kinds import check_managed_by
from jobsvc.specs.kinds.jobset.jobs import STEP_LABEL, ReplicatedJob, replicated_jobs
from jobsvc.specs.kinds.jobset.rules import DEADLINE_ANNOTATION, RESOURCE, is_in_order
from jobsvc.specs.kinds.trainjob.frameworks import TRAINER, Node, apply_framework, find_node
from jobsvc.specs.kinds.trainjob.merging import merge, put, set_entries
from jobsvc.specs.kinds.trainjob.runtimes import RUNTIME, RUNTIME_REF, find_runtime
from jobsvc.specs.metadata import ANNOTATIONS, METADATA
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report
from jobsvc.specs.trees import section

CONTROLLER = "trainer.kubeflow.org/trainjob-controller"
_TRAINER_FIELDS = {
    "image": "image",
    "command": "command",
    "args": "args",
    "env": "env",
    "envFrom": "envFrom",
    "resourcesPerNode": "resources",
}


def expand(manifest: Json, definitions: Sequence[Json], report: Report) -> None:
    own, found = manifest["spec"], find_runtime(manifest, definitions, report)
    check_managed_by(own, SPEC, CONTROLLER, report)
    manifest |= {"apiVersion": RESOURCE.api_version, "kind": RESOURCE.kind, "spec": {"replicatedJobs": []}}
    if found is None:
        report.mark_broken(SPEC / "replicatedJobs")
        return
    runtime, is_stock = found
    _take_template(manifest, runtime["template"], is_stock, report)
    whose = "the built-in" if is_stock else "the"
    message = f"expanded into a JobSet, with {whose} runtime {own['runtimeRef']['name']}"
    report.change(ROOT / "kind", "expanded", message)
    for path, patch in entries(own, "runtimePatches", SPEC):
        template = patch.get("trainingRuntimeSpec", {}).get("template", {})
        merge(manifest, ROOT, _without_identity(template), path / "trainingRuntimeSpec" / "template", report)
    for step, settings in sorted(own.get("initializer", {}).items()):
        _set_initializer(manifest, step, settings, report)
    if trainer := _find_step(manifest, "trainer", "node"):
        _set_trainer(trainer, own.get("trainer", {}), runtime.get("mlPolicy", {}), is_stock, report)
        apply_framework(manifest, trainer, own.get("trainer", {}), runtime.get("mlPolicy", {}), report)
    elif report.intact(RUNTIME) and ("trainer" in own or "mlPolicy" in runtime):
        message = f"needs a job with the label {STEP_LABEL}: trainer, and in it a container named node"
        report.error(SPEC / "replicatedJobs", "missing_container", message)
    _ask_for_gang(manifest, runtime.get("podGroupPolicy", {}), report)
    if "suspend" in own:
        manifest["spec"]["suspend"] = own["suspend"]
    if "activeDeadlineSeconds" in own:
        section(manifest, "metadata", "annotations")[DEADLINE_ANNOTATION] = str(own["activeDeadlineSeconds"])


def _without_identity(template: Json) -> Json:
    """The JobSet's name and namespace are the TrainJob's."""
    metadata = template.get("metadata", {})
    return template | {
        "metadata": {key: metadata[key] for key in ("labels", "annotations") if key in metadata}
    }


def _take_template(manifest: Json, template: Json, is_stock: bool, report: Report) -> None:
    manifest["spec"] = template["spec"]
    for key in manifest["spec"]:
        origin = RUNTIME_REF if is_stock else RUNTIME / "template" / "spec" / key
        report.trace(SPEC / key, origin, whole=is_stock)
    for part, values in _without_identity(template)["metadata"].items():
        own = section(manifest, "metadata", part)
        for key in values.keys() - own.keys():
            own[key] = values[key]
            report.trace(METADATA / part / key, RUNTIME / "template" / "metadata" / part / key)


def _find_step(manifest: Json, step: str, container: str) -> Node | None:
    return next((find_node(job, container) for job in replicated_jobs(manifest) if job.step == step), None)


def _set_trainer(trainer: Node, settings: Json, policy: Json, is_stock: bool, report: Report) -> None:
    if trainer.job.copies != 1:
        report.error(trainer.job.path / "replicas", "invalid_value", "must be 1; numNodes sets the pods")
    if "numNodes" in settings or policy:
        trainer.resize(settings.get("numNodes") or policy.get("numNodes", 1), report)
    if "mpi" in policy and not policy["mpi"].get("runLauncherAsNode"):
        # Such a launcher is no node, and would hold a node's GPUs for nothing.
        settings = {key: value for key, value in settings.items() if key != "resourcesPerNode"}
    for written, key in _TRAINER_FIELDS.items():
        if key not in trainer.container or (is_stock and key == "image"):
            report.trace(trainer.path / key, TRAINER / written)  # That is where to put what is missing.
        if written in settings:
            put(trainer.container, trainer.path / key, settings[written], TRAINER / written, report)
    if is_stock and not settings.keys() & {"image", "command", "args"}:
        message = "is not set, and the runtime's image has no program of its own, so nothing will be trained"
        report.warn(TRAINER / "command", "no_command", message)


def _set_initializer(manifest: Json, step: str, settings: Json, report: Report) -> None:
    name, origin = f"{step}-initializer", SPEC / "initializer" / step
    if not (node := _find_step(manifest, name, name)):
        message = f"needs a runtime with a job labelled {STEP_LABEL}: {name}, and a container of that name"
        report.error(origin, "unknown_reference", message)
        return
    if uri := settings.get("storageUri"):
        (index,) = set_entries(node.container, "env", [{"name": "STORAGE_URI", "value": uri}])
        report.trace(node.path / "env" / index, origin / "storageUri", whole=True)
    put(node.container, node.path / "env", settings.get("env", []), origin / "env", report)
    if settings.get("secretRef", {}).get("name"):
        sources = node.container.setdefault("envFrom", [])
        report.trace(node.path / "envFrom" / len(sources), origin)
        sources.append({"secretRef": settings["secretRef"]})
    if not node.container.get("volumeMounts"):
        message = (
            f"is fetched by {name}, which mounts no volume, so no other pod can read it; mount one in both"
        )
        report.warn(origin, "data_lost", message)


def _ask_for_gang(manifest: Json, policy: Json, report: Report) -> None:
    """In the scheduler's own dialect, which the service then translates like any other."""
    first = [job for job in replicated_jobs(manifest) if not job.body.get("dependsOn")]
    if is_in_order(manifest["spec"]):
        first = first[:1]
    for scheduler, key in (("coscheduling", COSCHEDULING_MIN_MEMBERS), ("volcano", VOLCANO_MIN_MEMBERS)):
        path = RUNTIME / "podGroupPolicy" / scheduler
        if scheduler in policy:
            section(manifest, "metadata", "annotations")[key] = str(max(sum(map(_pods, first)), 1))
            report.trace(ANNOTATIONS / key, path)
        for option in policy.get(scheduler, ()):
            report.warn(
                path / option, "not_honoured", "has no effect: the service makes the gang's group, without it"
            )


def _pods(job: ReplicatedJob) -> int:
    """Before the Job's defaults are set."""
    return job.pods if "parallelism" in job.spec else job.copies
