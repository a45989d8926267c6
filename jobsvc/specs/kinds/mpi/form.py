"""The `mpi` short form."""

from jobsvc.specs.accelerators import is_gpu
from jobsvc.specs.findings import ROOT, SPEC, Json
from jobsvc.specs.forms import FieldType, Form, FormField, training
from jobsvc.specs.forms.common import Placer, job_metadata
from jobsvc.specs.kinds.kubeflow import form_run_policy, mark_retries
from jobsvc.specs.kinds.mpi.dialects import LAUNCHER, SPECS, SPECS_KEY, SSH_ANNOTATION, V2BETA1, WORKER
from jobsvc.specs.pods import add_env
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import integer
from jobsvc.specs.trees import section

CONTAINER = "mpi"


def _build(values: Json, report: Report) -> Json:
    launcher = training.pod_template(values, CONTAINER, SPECS / LAUNCHER / "template", report, sized=False)
    worker = training.pod_template(values, CONTAINER, SPECS / WORKER / "template", report, command=False)
    if values["implementation"] == "OpenMPI":
        # Most images run as root, which Open MPI refuses without these.
        allow = {"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"} - set(values["env"] or ())
        add_env(launcher["spec"]["containers"][0], dict.fromkeys(sorted(allow), "1"))
    report.trace(SPECS / WORKER / "replicas", ROOT / "workers")
    spec = {
        SPECS_KEY: {
            LAUNCHER: {"replicas": 1, "restartPolicy": "Never", "template": launcher},
            WORKER: {"replicas": values["workers"], "restartPolicy": "Never", "template": worker},
        },
        "runPolicy": form_run_policy(values, values["workers"] + 1, report),
    }
    placer = Placer(values | {"slots": values["slots"] or _gpus(values) or 1}, report, spec, SPEC)
    placer.place("slots", "slotsPerWorker")
    placer.place("implementation", "mpiImplementation")
    metadata = mark_retries(job_metadata(values, report), values, report)
    section(metadata, "annotations").setdefault(SSH_ANNOTATION, "true")
    resource = V2BETA1.resource
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}


def _gpus(values: Json) -> int:
    devices = (values["devices"] or {}).items()
    return int(values["gpus"] or sum(parse_quantity(amount) for name, amount in devices if is_gpu(name)))


FORM = Form(
    "mpi",
    "MPI: the command, such as mpirun, runs on a launcher and starts ranks on the workers.",
    training.training_fields(
        "Worker pods, besides the launcher.",
        FormField(
            "slots",
            FieldType.INTEGER,
            "Ranks for each worker. By default one per GPU, or 1.",
            schema=integer(1),
        ),
        FormField(
            "implementation",
            FieldType.TEXT,
            "The MPI in the image.",
            "OpenMPI",
            choices=("OpenMPI", "Intel", "MPICH"),
        ),
    ),
    _build,
    title="MPI",
)
