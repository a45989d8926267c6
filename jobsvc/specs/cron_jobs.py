"""A CronJob, read as a schedule's timing and the batch Job that it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from jobsvc.specs.cron import check_cron, check_time_zone
from jobsvc.specs.findings import ROOT, SPEC, FieldPath, Json
from jobsvc.specs.metadata import METADATA, drop_server_fields
from jobsvc.specs.names import NAME, check_object_name
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import BOOLEAN, TEXT, choice, integer, kubernetes, record
from jobsvc.specs.shape import Shape
from jobsvc.specs.trees import clone

TEMPLATE = SPEC / "jobTemplate"
# Kubernetes' own limit for a CronJob, which leaves room for the number of a run.
MAX_SCHEDULE_NAME = 52
_HISTORY_LIMITS = ("successfulJobsHistoryLimit", "failedJobsHistoryLimit")
_ANY_OBJECT = {"type": "object"}


class Concurrency(StrEnum):
    """What a run does while an earlier one is unfinished."""

    ALLOW = "allow"
    FORBID = "forbid"
    REPLACE = "replace"


@dataclass(frozen=True)
class Timing:
    name: str
    cron: str
    time_zone: str = "UTC"
    concurrency_policy: str = Concurrency.ALLOW.value
    starting_deadline_seconds: int | None = None
    paused: bool = False


_SPEC = {
    "schedule": TEXT,
    "timeZone": TEXT,
    "concurrencyPolicy": choice(*(each.title() for each in Concurrency)),
    "startingDeadlineSeconds": integer(0),
    "suspend": BOOLEAN,
    "jobTemplate": record({"metadata": kubernetes("ObjectMeta"), "spec": _ANY_OBJECT}, required=["spec"]),
    **dict.fromkeys(_HISTORY_LIMITS, integer(0)),
}
_SHAPE = Shape(
    record(
        {
            "apiVersion": choice("batch/v1", "batch/v1beta1"),
            "kind": TEXT,
            "metadata": kubernetes("ObjectMeta"),
            "spec": record(_SPEC, required=["schedule", "jobTemplate"]),
        },
        required=["apiVersion", "spec"],
    )
)


def is_cron_job(document: Json) -> bool:
    return document.get("kind") == "CronJob"


def read_cron_job(document: Json, report: Report) -> tuple[Timing, Json]:
    """Takes a CronJob of any shape. The Job has its name, and its labels beneath those of the template."""
    document = clone(document)
    drop_server_fields(document, report)
    _SHAPE.conform(document, report)
    own, spec = document.get("metadata", {}), document.get("spec", {})
    timing = Timing(
        own.get("name", ""),
        spec.get("schedule", ""),
        spec.get("timeZone") or "UTC",
        (spec.get("concurrencyPolicy") or Concurrency.ALLOW).lower(),
        spec.get("startingDeadlineSeconds"),
        spec.get("suspend", False),
    )
    check_timing(timing, report, name=NAME, cron=SPEC / "schedule", time_zone=SPEC / "timeZone")
    if any(key in spec for key in _HISTORY_LIMITS):
        key = next(key for key in _HISTORY_LIMITS if key in spec)
        message = "has no effect: a finished run is kept, with its logs, for as long as any other job"
        report.change(SPEC / key, "dropped", message)
    template = spec.get("jobTemplate", {})
    metadata = {"name": timing.name}
    for key in ("labels", "annotations"):
        if merged := own.get(key, {}) | template.get("metadata", {}).get(key, {}):
            metadata[key] = merged
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template.get("spec", {})}
    return timing, job


def trace_job(report: Report) -> None:
    """From now on, what is found in the Job is reported where the CronJob has it."""
    report.trace(SPEC, TEMPLATE / "spec")
    for key in ("labels", "annotations"):
        report.trace(METADATA / key, TEMPLATE / "metadata" / key)


def check_timing(
    timing: Timing,
    report: Report,
    *,
    name: FieldPath = ROOT / "name",
    cron: FieldPath = ROOT / "cron",
    time_zone: FieldPath = ROOT / "time_zone",
) -> None:
    if name != NAME:
        report.trace(NAME, name)
    if len(timing.name) > MAX_SCHEDULE_NAME:
        message = f"must have at most {MAX_SCHEDULE_NAME} characters, as each run's job adds a number to it"
        report.error(NAME, "invalid_name", message)
    check_object_name(timing.name, report)
    _check(check_cron, timing.cron, cron, report)
    _check(check_time_zone, timing.time_zone, time_zone, report)


def _check(check: Callable[[str], None], text: str, path: FieldPath, report: Report) -> None:
    try:
        check(text)
    except ValueError as error:
        report.error(path, "invalid_value", str(error))
