"""The fields that every form has, and the means to put values into a manifest."""

import re
from typing import Any

from jobsvc.specs.code import CODE
from jobsvc.specs.findings import ROOT, FieldPath, Json
from jobsvc.specs.forms import FieldType, FormField
from jobsvc.specs.forms.annotations import JobAnnotation
from jobsvc.specs.identity import DEPENDS_ON_ANNOTATION, PREFIX, PRIORITY_ANNOTATION
from jobsvc.specs.metadata import ANNOTATIONS, METADATA
from jobsvc.specs.metrics import METRICS
from jobsvc.specs.report import Report
from jobsvc.specs.sharing import CLUSTERS, PREEMPTIBLE
from jobsvc.specs.stall_timeout import STALL_TIMEOUT
from jobsvc.specs.trees import clone, section

# Kubernetes reads $$ as $, and $(NAME) as a variable's value.
_READ_BY_KUBERNETES = re.compile(r"\$\$++|\$(?=\()")
_REFERENCE = re.compile(r"(?<!\$)\$\(([A-Z_][A-Z0-9_]++)\)")

NAME = FormField("name", FieldType.TEXT, "The job's name.", required=True)
JOB_ANNOTATIONS: tuple[JobAnnotation[Any], ...] = (METRICS, STALL_TIMEOUT, CODE, PREEMPTIBLE, CLUSTERS)
METADATA_FIELDS = (
    FormField("labels", FieldType.TEXT_MAP, "Labels for the job and its pods."),
    FormField("annotations", FieldType.TEXT_MAP, "Annotations for the job and its pods."),
    FormField("priority", FieldType.INTEGER, "Among the tenant's waiting jobs, a higher one starts first."),
    FormField(
        "depends_on",
        FieldType.TEXT_LIST,
        "Jobs to wait for, by name or id: NAME, NAME:failed, NAME:ended or sweep/NAME.",
    ),
    *(each.field for each in JOB_ANNOTATIONS),
)


class Placer:
    """Puts a form's values into a part of the manifest, and tells the report where each came from."""

    def __init__(self, values: Json, report: Report, into: Json, path: FieldPath) -> None:
        self.values, self.report, self.into, self.path = values, report, into, path

    def place(self, field: str, *keys: str, value: Any = None) -> None:
        """If the field is given, sets `into[keys...]` to `value` or else to the field's own value."""
        self.report.trace(FieldPath(self.path.parts + keys), ROOT / field, whole=value is not None)
        if self.values[field] not in (None, [], {}):
            section(self.into, *keys[:-1])[keys[-1]] = clone(self.values[field] if value is None else value)


def job_metadata(values: Json, report: Report) -> Json:
    """From NAME and METADATA_FIELDS."""
    metadata: Json = {}
    placer = Placer(values, report, metadata, METADATA)
    for field in ("name", "labels", "annotations"):
        placer.place(field, field)
    ours = {
        PRIORITY_ANNOTATION: ("priority", None if values["priority"] is None else str(values["priority"])),
        DEPENDS_ON_ANNOTATION: ("depends_on", ",".join(values["depends_on"] or ())),
    }
    for each in JOB_ANNOTATIONS:
        value = values[each.field.name]
        ours[each.key] = (each.field.name, None if value is None else each.write(value))
    for key, (field, text) in ours.items():
        if text:
            section(metadata, "annotations")[key] = text
            report.trace(ANNOTATIONS / key, ROOT / field)
    return metadata


def pod_metadata(values: Json, path: FieldPath, report: Report) -> Json:
    """The user's labels and annotations for the template at `path`, less those that speak to the service."""
    metadata = {}
    for field in ("labels", "annotations"):
        report.trace(path / "metadata" / field, ROOT / field)
        if given := {
            key: value for key, value in (values[field] or {}).items() if not key.startswith(PREFIX)
        }:
            metadata[field] = given
    return metadata


def command_arguments(command: str | list[str], report: Report, shell: str = "sh") -> list[str]:
    words = [shell, "-c", command] if isinstance(command, str) else command
    return [as_typed(word, ROOT / "command", report) for word in words]


def as_typed(text: str, origin: FieldPath, report: Report) -> str:
    """An argument or a variable's value, written so that the container gets this very text."""
    if found := _REFERENCE.search(text):
        message = (
            f"{found[0]} is not replaced by that variable; write ${found[1]} in a command that is one string"
        )
        report.warn(origin, "not_expanded", message)
    return escaped(text)


def escaped(text: str) -> str:
    return _READ_BY_KUBERNETES.sub(lambda dollars: dollars[0] * 2, text)
