"""Reading a request for a schedule: its own short document, or a CronJob."""

import json
from dataclasses import dataclass, replace

from jobsvc.specs.cron_jobs import TEMPLATE, Concurrency, Timing, check_timing, is_cron_job, read_cron_job
from jobsvc.specs.findings import ROOT, SPEC, FieldPath, Finding, InvalidJobError, Json
from jobsvc.specs.names import NAME
from jobsvc.specs.reading import read_documents
from jobsvc.specs.report import Report, TooManyErrorsError
from jobsvc.specs.schemas import BOOLEAN, TEXT, choice, integer, record
from jobsvc.specs.shape import Shape
from jobsvc.specs.yaml_text import OnCopies, dump_yaml

JOB = ROOT / "job"
_FIELDS = {
    "name": TEXT,
    "cron": TEXT,
    "time_zone": TEXT,
    "concurrency_policy": choice(*(each.value for each in Concurrency)),
    "starting_deadline_seconds": integer(0),
    "paused": BOOLEAN,
    "job": TEXT,
}
_SHAPE = Shape(record(_FIELDS, required=["name", "cron", "job"]))


@dataclass(frozen=True)
class ScheduleRequest:
    timing: Timing
    # The jobs of a run, with what comes beside them.
    text: str
    is_cron_job: bool = False

    @property
    def name_path(self) -> FieldPath:
        return NAME if self.is_cron_job else ROOT / "name"

    def as_written(self, finding: Finding, position: int | None = None) -> Finding:
        """Moves a finding about a job to where the request has that job. `position` is among several."""
        parts = finding.path.parts
        if position is None and finding.path in (NAME, ROOT / "name"):
            return replace(finding, path=self.name_path)
        if self.is_cron_job:
            above = TEMPLATE if parts[:1] in (SPEC.parts, NAME.parts[:1]) else ROOT
        else:
            above = JOB if position is None else JOB / position
        return replace(finding, path=FieldPath(above.parts + parts))


def read_schedule(text: str, on_copies: OnCopies | None = None) -> ScheduleRequest:
    """Raises InvalidJobError. The jobs are not checked."""
    documents, report = [each.value for each in read_documents(text, on_copies)], Report()
    cron_jobs = list(filter(is_cron_job, documents))
    if len(cron_jobs or documents) != 1:
        message = "Send one schedule: an object with name, cron and job, or a CronJob with its ConfigMaps."
        raise InvalidJobError([Finding(ROOT, "invalid", message)])
    try:
        if cron_jobs:
            timing, job = read_cron_job(cron_jobs[0], report)
            others = (each for each in documents if not is_cron_job(each))
            request: ScheduleRequest | None = ScheduleRequest(timing, dump_yaml([job, *others]), True)
        else:
            request = _read_own(documents[0], report)
    except TooManyErrorsError:
        request = None
    if report.errors or not request:
        raise InvalidJobError(report.errors)
    return request


def _read_own(document: Json, report: Report) -> ScheduleRequest:
    job = document.get("job")
    values = {key: value for key, value in document.items() if value != "" or key == "cron"}
    if not isinstance(job, str | None):  # Its own checks judge it, as they do a file.
        values["job"] = json.dumps(job, indent=2, ensure_ascii=False)
    if isinstance(values.get("concurrency_policy"), str):
        values["concurrency_policy"] = values["concurrency_policy"].lower()
    _SHAPE.conform(values, report)
    text = values.pop("job", "")
    given: Json = {"name": "", "cron": ""} | {key: values[key] for key in values.keys() & _FIELDS.keys()}
    timing = Timing(**given)
    check_timing(timing, report)
    return ScheduleRequest(timing, text)
