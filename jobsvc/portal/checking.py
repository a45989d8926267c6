"""What the service would say to a text, arranged for the page on which it is being written."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson

from jobsvc.jobs.models import Job
from jobsvc.jobs.review import review_jobs
from jobsvc.jobs.submitting import dry_run, read_within_budget
from jobsvc.specs.findings import FieldPath, Finding
from jobsvc.specs.reading import UnreadableError
from jobsvc.specs.submissions import Submission
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import LimitError, ServiceError
from jobsvc.tenants.rate_limit import count_request

# Of a file with several jobs, and of a job with many objects. The rest are counted.
JOBS_SHOWN = 5
OBJECTS_SHOWN = 8


@dataclass(frozen=True)
class Remark:
    finding: Finding
    line: int | None = None


@dataclass(frozen=True)
class Preview:
    job: Job
    counts: dict[str, int]
    # The title and the YAML of the first objects.
    objects: list[tuple[str, str]]

    @property
    def total(self) -> int:
        return sum(self.counts.values())


@dataclass
class Check:
    errors: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    previews: list[Preview] = field(default_factory=list)
    job_count: int = 0


def check_text(access: Access, text: str) -> Check:
    """Raises LimitError if the caller checks too often, or the service has no room for it now."""
    count_request(access.caller)
    try:
        submissions = read_within_budget(access, text)
    except UnreadableError as unreadable:
        line = unreadable.position[0] if unreadable.position else None
        return Check([Remark(error, line) for error in unreadable.errors])

    check = Check(job_count=len(submissions))
    try:
        previews = dry_run(access, text, bulk=True)
    except LimitError:
        raise
    except ServiceError as refusal:
        previews = []
        check.errors = _by_line(_among(submissions, error) for error in refusal.errors)
    # A refusal has no warnings, and those of a job have no place in the text.
    for review in review_jobs(access, submissions[:JOBS_SHOWN]):
        check.warnings += _by_line(_located(review.submission, each) for each in review.checked.warnings)
    for job, objects in previews[:JOBS_SHOWN]:
        titled = [
            (f"{each['kind']} {each['metadata']['name']}", dump_yaml([each]))
            for each in map(orjson.loads, objects[:OBJECTS_SHOWN])
        ]
        counts = Counter(orjson.loads(each)["kind"] for each in objects)
        check.previews.append(Preview(job, dict(counts), titled))
    return check


def _among(submissions: list[Submission], error: Finding) -> Remark:
    """An error of a bulk request begins with its job's position, unless it is about the whole."""
    if not error.path.parts:
        return Remark(error)
    index, *parts = error.path.parts
    own = Finding(FieldPath(tuple(parts)), error.code, error.message)
    return _located(submissions[int(index)], own)


def _located(submission: Submission, finding: Finding) -> Remark:
    position = submission.locate(finding.path)
    return Remark(finding, position[0] if position else None)


def _by_line(remarks: Iterable[Remark]) -> list[Remark]:
    """Through a YAML alias, one line can be at fault in several fields. It is reported once."""
    distinct: dict[object, Remark] = {}
    for remark in remarks:
        distinct.setdefault((remark.line, remark.finding.path.parts[-1:], remark.finding.message), remark)
    return sorted(distinct.values(), key=lambda remark: remark.line or 0)
