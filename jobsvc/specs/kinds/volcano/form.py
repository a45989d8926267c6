"""The `volcano` short form: the options, defaults and job of Arena's Volcano builder."""

import re
from decimal import Decimal
from typing import Any

from jobsvc.specs.findings import ROOT, SPEC, FieldPath, Json
from jobsvc.specs.forms import FieldType, Form, FormField, training
from jobsvc.specs.forms.common import (
    METADATA_FIELDS,
    NAME,
    Placer,
    command_arguments,
    job_metadata,
    pod_metadata,
)
from jobsvc.specs.kinds.volcano.defaults import QUEUE, SCHEDULER
from jobsvc.specs.kinds.volcano.schema import MAX_TASKS, RESOURCE, TASKS
from jobsvc.specs.names import MAX_NAME
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report, show
from jobsvc.specs.schemas import SUBDOMAIN_PATTERN, TEXT
from jobsvc.specs.trees import section

# Wider than a quantity, to let a negative one through. The manifest's own check follows.
_AMOUNT = {"type": ["string", "number"], "description": "a quantity such as 2, 500m or 8Gi"}
_IMAGES = {"type": ["array", "string"], "items": TEXT, "maxItems": MAX_TASKS}
_FIELDS = (
    NAME,
    FormField("command", FieldType.COMMAND, "A shell command for every task; by default, the image's own."),
    FormField("min_available", FieldType.INTEGER, "Pods that must start together, and must succeed.", 1),
    FormField("queue", FieldType.TEXT, "The gang scheduler's queue.", QUEUE),
    FormField("scheduler_name", FieldType.TEXT, "The pods' scheduler.", SCHEDULER),
    FormField("task_name", FieldType.TEXT, "Tasks are named NAME-0, NAME-1 and so on.", "task"),
    FormField(
        "task_images",
        FieldType.TEXT_LIST,
        "One task for each image.",
        ["ubuntu", "nginx", "busybox"],
        schema=_IMAGES,
    ),
    FormField("task_replicas", FieldType.INTEGER, "Pods in each task.", 1),
    FormField("task_cpu", FieldType.QUANTITY, "CPUs for each pod.", "250m", schema=_AMOUNT),
    FormField("task_memory", FieldType.QUANTITY, "Memory for each pod.", "128Mi", schema=_AMOUNT),
    FormField("task_port", FieldType.INTEGER, "The port that each container declares.", 2222),
    *training.shared_fields("env", "secret_env", "data", "config_maps", "secrets"),
    *METADATA_FIELDS,
)
_AMOUNTS = {field.name for field in _FIELDS if field.type in (FieldType.INTEGER, FieldType.QUANTITY)}


def _build(values: Json, report: Report) -> Json:
    if isinstance(values["task_images"], str):
        values["task_images"] = [image.strip() for image in values["task_images"].split(",")]
    for field in _FIELDS:
        if field.default is not None:
            values[field.name] = _or_default(values[field.name], field, report)
    if isinstance(values["command"], list):
        values["command"] = " ".join(values["command"])
    values["labels"] = _chart_labels(values["name"]) | (values["labels"] or {})

    spec: Json = {}
    placer = Placer(values, report, spec, SPEC)
    placer.place("scheduler_name", "schedulerName")
    placer.place("min_available", "minAvailable")
    placer.place("queue", "queue")
    report.trace(TASKS, ROOT / "task_images", whole=True)
    spec["tasks"] = [_task(values, index, report) for index in range(len(values["task_images"]))]
    metadata = job_metadata(values, report)
    return {"apiVersion": RESOURCE.api_version, "kind": RESOURCE.kind, "metadata": metadata, "spec": spec}


def is_unset(name: str, value: Any) -> bool:
    """Whether Arena passes over this value of a field: an empty one, or an amount that is not positive."""
    if not value or name not in _AMOUNTS:
        return not value
    size = _size(value)
    return size is not None and size <= 0


def _size(value: Any) -> Decimal | None:
    try:
        size = parse_quantity(str(value).removeprefix("-"))
    except ValueError:
        return None
    return -size if str(value).startswith("-") else size


def _or_default(value: Any, field: FormField, report: Report) -> Any:
    if field.name in _AMOUNTS and (_size(value) or 0) < 0:
        report.warn(
            ROOT / field.name, "ignored", f"is negative, so the default of {show(field.default)} applies"
        )
    return field.default if is_unset(field.name, value) else value


def _chart_labels(name: str) -> dict[str, str]:
    """Arena finds its jobs and their pods by these."""
    labels = {"app": "volcanojob", "chart": "volcanojob-0.2.0", "heritage": "Helm", "createdBy": "VolcanoJob"}
    # A bad name has its own error.
    valid = len(name) <= MAX_NAME and re.fullmatch(SUBDOMAIN_PATTERN, name)
    return labels | ({"release": name} if valid else {})


def _task(values: Json, index: int, report: Report) -> Json:
    path = TASKS / index
    template: Json = {"metadata": pod_metadata(values, path / "template", report)}
    if index == 0:
        section(template, "metadata", "labels")["volcano-role"] = "driver"
    at = path / "template" / "spec"
    container = _container(values, index, at / "containers" / 0, report)
    template["spec"] = {"restartPolicy": "Never", "containers": [container]}
    training.place_volumes(
        Placer(values, report, template["spec"], at),
        Placer(values, report, container, at / "containers" / 0),
        shared_memory=False,
    )
    task: Json = {}
    placer = Placer(values, report, task, path)
    placer.place("task_name", "name", value=f"{values['task_name']}-{index}")
    placer.place("task_replicas", "replicas")
    task["template"] = template
    placer.place("scheduler_name", "template", "spec", "schedulerName")
    return task


def _container(values: Json, index: int, path: FieldPath, report: Report) -> Json:
    container: Json = {}
    placer = Placer(values, report, container, path)
    placer.place("task_name", "name")
    container["image"] = values["task_images"][index]
    report.trace(path / "image", ROOT / "task_images" / index)
    if values["command"]:
        placer.place("command", "command", value=command_arguments(values["command"], report))
    placer.place(
        "task_port", "ports", value=[{"containerPort": values["task_port"], "name": f"job-port-{index}"}]
    )
    training.place_environment(placer)
    for side in ("requests", "limits"):
        placer.place("task_cpu", "resources", side, "cpu")
        placer.place("task_memory", "resources", side, "memory")
    return container


FORM = Form(
    "volcano",
    "A Volcano Job with one task for each image, as Arena builds it.",
    _FIELDS,
    _build,
    joins_command=True,
)
