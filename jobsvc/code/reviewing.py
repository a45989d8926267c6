"""At submission: whether a job's snapshot exists, and keeping it from then on."""

from collections.abc import Sequence

from jobsvc.code.models import Snapshot, Use
from jobsvc.code.snapshots import note_use, snapshots_of
from jobsvc.jobs.models import Job
from jobsvc.jobs.review import Review
from jobsvc.specs.code import CODE
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.tenants.access import Access


def code_of(job: Job) -> str | None:
    return CODE.read(job.spec.manifest["metadata"])


def review_code(access: Access, reviews: Sequence[Review], **signal: object) -> None:
    naming = [(each, each.job, digest) for each in reviews if each.job and (digest := code_of(each.job))]
    if not naming:
        return
    found = snapshots_of(access).filter(digest__in={digest for *_, digest in naming})
    known = {snapshot.digest: snapshot for snapshot in found}
    note_use(known.values())
    for review, job, digest in naming:
        if digest in known:
            job.spec.supplies["code_parts"] = known[digest].parts
        else:
            is_form = CODE.field.name in review.submission.document
            message = "is no snapshot of this tenant, or one that was pruned; send the folder with --code"
            path = ROOT / CODE.field.name if is_form else ANNOTATIONS / CODE.key
            review.errors.append(Finding(path, "unknown_code", message))


def note_uses(jobs: Sequence[Job], **signal: object) -> None:
    if digests := {job: digest for job in jobs if (digest := code_of(job))}:
        found = Snapshot.objects.filter(tenant=jobs[0].tenant_id, digest__in=set(digests.values()))
        ids = dict(found.values_list("digest", "id"))
        # One that is missing was pruned this very moment, which the job's launch will say.
        Use.objects.bulk_create(
            Use(job=job, snapshot_id=ids[each]) for job, each in digests.items() if each in ids
        )
