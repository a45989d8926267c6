"""The `pytorch` short form."""

from jobsvc.specs.findings import ROOT, SPEC, Json
from jobsvc.specs.forms import FieldType, Form, FormField, training
from jobsvc.specs.forms.common import Placer, job_metadata
from jobsvc.specs.kinds.kubeflow import form_run_policy, mark_retries
from jobsvc.specs.kinds.pytorch.rules import CONTAINER, NPROC_PER_NODE, RESOURCE, SPECS, SPECS_KEY
from jobsvc.specs.report import Report


def _build(values: Json, report: Report) -> Json:
    specs = {}
    for role, replicas in (("Master", 1), ("Worker", values["workers"] - 1)):
        if replicas:
            report.trace(SPECS / role / "replicas", ROOT / "workers")
            specs[role] = {
                "replicas": replicas,
                "restartPolicy": "Never",
                "template": training.pod_template(values, CONTAINER, SPECS / role / "template", report),
            }
    spec = {SPECS_KEY: specs, "runPolicy": form_run_policy(values, values["workers"], report)}
    # Without GPUs, torchrun's `auto` would start a process for every core of the node.
    processes = values["nproc_per_node"] or ("auto" if values["gpus"] or values["devices"] else 1)
    Placer(values | {"nproc_per_node": str(processes)}, report, spec, SPEC).place(
        "nproc_per_node", "nprocPerNode"
    )
    metadata = mark_retries(job_metadata(values, report), values, report)
    return {"apiVersion": RESOURCE.api_version, "kind": RESOURCE.kind, "metadata": metadata, "spec": spec}


FORM = Form(
    "pytorch",
    "Distributed PyTorch: the same command on every pod.",
    training.training_fields(
        "Pods in all, the Master included.",
        FormField(
            "nproc_per_node",
            FieldType.TEXT,
            "Processes that torchrun starts in each pod: auto, cpu, gpu or a number. By default one per "
            "GPU, or 1.",
            schema=NPROC_PER_NODE | {"type": ["string", "integer"], "minimum": 1},
        ),
    ),
    _build,
    title="PyTorch",
)
