"""The `gang` short form: a Job whose pods start together."""

import json

from jobsvc.specs.findings import ROOT, SPEC, Json
from jobsvc.specs.forms import FieldType, Form, FormField, training
from jobsvc.specs.forms.common import (
    METADATA_FIELDS,
    NAME,
    Placer,
    command_arguments,
    job_metadata,
    pod_metadata,
)
from jobsvc.specs.gang import keys
from jobsvc.specs.gang.task_groups import FIELD_BY_LOWER_CASE, PLACEMENT, STYLES, Parameters
from jobsvc.specs.kinds.batch.planning import ROLE
from jobsvc.specs.kinds.batch.rules import RESOURCE, TEMPLATE
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import MAX_PODS, integer
from jobsvc.specs.trees import clone, section

_ANNOTATIONS = TEMPLATE / "metadata" / "annotations"
_GROUPS = ROOT / "task_groups"


def _build(values: Json, report: Report) -> Json:
    groups = [_respell(group, index, report) for index, group in enumerate(values["task_groups"] or ())]
    name = values["task_group_name"] or (groups[0].get("name") if groups else ROLE)
    own = next((group for group in groups if group.get("name") == name), {})
    size = own.get("minMember")
    parallelism = values["parallelism"] or values["completions"] or (size if _is_size(size) else 1)
    template = _template(values, report)
    # A pod can take its placeholder's place only if it may run on that node too.
    for key in filter(own.get, PLACEMENT):
        template["spec"][key] = clone(own[key])
        report.trace(TEMPLATE / "spec" / key, _GROUPS / groups.index(own) / key)
    annotations = section(template, "metadata", "annotations")
    parameters = str(Parameters(values["placeholder_timeout"], values["scheduling_style"]))
    for key, field, text in (
        (keys.TASK_GROUP_NAME, "task_group_name", name if isinstance(name, str) else ROLE),
        (keys.YUNIKORN_QUEUE, "queue", values["queue"]),
        (
            keys.PARAMETERS,
            "scheduling_style" if values["scheduling_style"] else "placeholder_timeout",
            parameters,
        ),
        (keys.TASK_GROUPS, "task_groups", groups and json.dumps(groups)),
    ):
        if text:
            annotations[key] = text
            report.trace(_ANNOTATIONS / key, ROOT / field)
    spec = {
        "parallelism": parallelism,
        "completions": values["completions"] or parallelism,
        "completionMode": "Indexed",
        "template": template,
    }
    for field in ("parallelism", "completions"):
        report.trace(SPEC / field, ROOT / field)
    Placer(values, report, spec, SPEC).place("retry", "backoffLimit")
    metadata = job_metadata(values, report)
    return {"apiVersion": RESOURCE.api_version, "kind": RESOURCE.kind, "metadata": metadata, "spec": spec}


def _is_size(value: object) -> bool:
    return type(value) is int and 1 <= value <= MAX_PODS


def _respell(group: Json, index: int, report: Report) -> Json:
    """A form's keys are in snake case, but a group pasted from an annotation is welcome too."""
    respelt = {}
    for written, value in group.items():
        key = FIELD_BY_LOWER_CASE.get(written.replace("_", "").lower(), written)
        key = written if key in group or key in respelt else key
        respelt[key] = value
        report.trace(_GROUPS / index / key, _GROUPS / index / written)
    return respelt


def _template(values: Json, report: Report) -> Json:
    container: Json = {"name": ROLE}
    spec: Json = {"restartPolicy": "Never", "containers": [container]}
    in_pod = Placer(values, report, spec, TEMPLATE / "spec")
    in_container = Placer(values, report, container, TEMPLATE / "spec" / "containers" / 0)
    in_container.place("image", "image")
    if values["command"]:
        in_container.place("command", "command", value=command_arguments(values["command"], report))
    training.place_environment(in_container)
    training.place_resources(in_container)
    training.place_volumes(
        in_pod,
        in_container,
        shared_memory=any(values[field] for field in ("gpus", "devices", "shared_memory")),
    )
    return {"metadata": pod_metadata(values, TEMPLATE, report), "spec": spec}


FORM = Form(
    "gang",
    "A batch Job whose pods start together or not at all.",
    (
        NAME,
        FormField("image", FieldType.TEXT, "The container image.", required=True),
        FormField("command", FieldType.COMMAND, "A shell command, or a list of arguments."),
        FormField("parallelism", FieldType.INTEGER, "Pods that run at once.", schema=integer(1, MAX_PODS)),
        FormField(
            "completions",
            FieldType.INTEGER,
            "Pods that must succeed; by default parallelism.",
            schema=integer(1),
        ),
        *training.shared_fields("cpu", "memory", "gpus", "queue"),
        FormField("task_group_name", FieldType.TEXT, "The pods' task group; by default the first."),
        FormField(
            "task_groups", FieldType.OBJECT_LIST, "YuniKorn's task groups; by default one that fits the pods."
        ),
        FormField(
            "placeholder_timeout",
            FieldType.INTEGER,
            "Seconds for which a partly placed gang waits.",
            schema=integer(),
        ),
        FormField(
            "scheduling_style",
            FieldType.TEXT,
            "After the timeout, Soft places the pods one by one and Hard fails them.",
            choices=STYLES,
        ),
        *training.shared_fields(
            "env", "secret_env", "devices", "shared_memory", "data", "config_maps", "secrets"
        ),
        FormField("retry", FieldType.INTEGER, "How many failed pods are replaced.", schema=integer()),
        *METADATA_FIELDS,
    ),
    _build,
)
