"""Judging a submitted job for a tenant, without storing anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.cluster.errors import ClusterError
from jobsvc.database import release_connection
from jobsvc.database.compiled import compiled
from jobsvc.jobs.definitions import ClusterDefinitions
from jobsvc.jobs.dependencies import link_dependencies
from jobsvc.jobs.models import Job, JobSpec
from jobsvc.jobs.placing import choose_placements
from jobsvc.jobs.signals import jobs_reviewed, objects_brought
from jobsvc.jobs.states import State
from jobsvc.specs.cron_jobs import is_cron_job
from jobsvc.specs.findings import ROOT, Finding, Json
from jobsvc.specs.identity import Identity
from jobsvc.specs.pipeline import Checked, check_job
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.scheduling import UNKNOWN_PRIORITY_CLASS
from jobsvc.specs.policy.storage import job_storage
from jobsvc.specs.render import render_job
from jobsvc.specs.resources import job_gpus, job_requests
from jobsvc.specs.sharing import PREEMPTIBLE
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.submissions import Submission
from jobsvc.specs.target import Target
from jobsvc.tenants.access import Access
from jobsvc.tenants.discovery import discover_priority_classes
from jobsvc.tenants.errors import InvalidError
from jobsvc.tenants.memory import reserve
from jobsvc.tenants.models import ApprovalRule, Installation, Placement, Role

# In one request, however many jobs it has.
MAX_ERRORS = 5000
MAX_PREVIEW_BYTES = 64 * 1024 * 1024


@dataclass
class Review:
    submission: Submission
    checked: Checked
    errors: list[Finding] = field(default_factory=list)
    # Unsaved, with its `spec`. None where the manifest itself is invalid.
    job: Job | None = None


@dataclass(frozen=True)
class Terms:
    """What all the jobs of one request are judged by."""

    placement: Placement
    target: Target
    policy: Policy
    rules: list[ApprovalRule]
    definitions: ClusterDefinitions


@compiled
def _rules_of(tenant: int) -> QuerySet[ApprovalRule]:
    return ApprovalRule.objects.filter(tenant=tenant)


def review_jobs(access: Access, submissions: Sequence[Submission], *, resuming: bool = False) -> list[Review]:
    access.require(Role.SUBMITTER)
    placement, rules = access.tenant.placement, _rules_of(access.tenant.pk)
    terms, *elsewhere = (
        Terms(each, each.target, _knowing_every_class(each.policy), rules, ClusterDefinitions(each))
        for each in access.tenant.all_placements
    )
    reviews, errors, has_asked = [], 0, False
    release_connection()
    for submission in submissions:
        review = _review(access, submission, terms)
        if not has_asked and any(error.code == UNKNOWN_PRIORITY_CLASS for error in review.errors):
            terms, has_asked = replace(terms, policy=_with_todays_classes(placement)), True
            release_connection()
            review = _review(access, submission, terms)
        if not review.job:
            others = (_review(access, submission, each) for each in elsewhere)
            review = next((other for other in others if other.job), review)
        reviews.append(review)
        review.checked.plan = None  # It can be far larger than its job, and nothing reads it again.
        if (errors := errors + len(review.errors)) >= MAX_ERRORS:
            review.errors.append(Finding(ROOT, "too_many_errors", "checking stopped after this job"))
            break
    _check_dependencies(access, reviews)
    jobs_reviewed.send(Job, access=access, reviews=reviews, resuming=resuming)
    return reviews


def keep_objects(access: Access, reviews: Sequence[Review]) -> None:
    """Makes the volumes and secrets of the jobs' file. For the transaction that stores what was accepted."""
    objects_brought.send(Job, access=access, brought=[review.checked.brought for review in reviews])


def _knowing_every_class(policy: Policy) -> Policy:
    return replace(policy, cluster=replace(policy.cluster, has_no_other_classes=True))


def _with_todays_classes(placement: Placement) -> Policy:
    """A class may be newer than the last poll. If the cluster cannot say, none is called unknown."""
    if placement.cluster.unreachable_since:
        return placement.policy
    try:
        discover_priority_classes(placement.cluster)
    except ClusterError:
        return placement.policy
    return _knowing_every_class(placement.policy)


class PreviewBudget:
    """A template times its replicas can be far larger than the text that asked for it."""

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, job: Job, obj: Json) -> bytes:
        # The copy drops the spare room of orjson's buffer.
        text = bytes(memoryview(orjson.dumps(obj)))
        self.spent += len(text)
        if self.spent > MAX_PREVIEW_BYTES:
            message = (
                f"A dry run shows at most {MAX_PREVIEW_BYTES >> 20} MiB of objects; try fewer jobs or pods."
            )
            raise InvalidError([Finding(ROOT, "too_large", message)])
        reserve(job.tenant.name, "objects", self.spent)
        return text


def preview(jobs: Sequence[Job]) -> list[list[bytes]]:
    """The objects that each job would get, as JSON text, which takes a fraction of the memory."""
    installation, budget = Installation.current_id(), PreviewBudget()
    release_connection()
    rendered = (
        render_job(job.spec.manifest, job.spec.plan(), Identity(installation, str(job.id))) for job in jobs
    )
    return [
        [budget.spend(job, obj) for obj in each.each_object()]
        for job, each in zip(jobs, rendered, strict=True)
    ]


def entry_state(job: Job) -> tuple[State, Reason, str]:
    """Where a job goes that needs no approval, or has it."""
    if job.starts_suspended:
        return State.SUSPENDED, Reason.SUSPENDED, "The job was submitted suspended; resume it to start."
    return State.QUEUED, Reason.QUEUED, "The job is accepted and about to be considered for launch."


def await_approval(rule: ApprovalRule) -> tuple[State, Reason, str]:
    message = f'The rule "{rule.name}" holds this job; ask one of the tenant\'s approvers.'
    return State.AWAITING_APPROVAL, Reason.APPROVAL_REQUIRED, message


def _review(access: Access, submission: Submission, terms: Terms) -> Review:
    tenant, caller, policy = access.tenant, access.caller, terms.policy
    if is_cron_job(submission.document):
        message = (
            "is CronJob, which makes a schedule; send it by itself to the route or the page of schedules"
        )
        return Review(submission, Checked([], [], []), [Finding(ROOT / "kind", "is_schedule", message)])
    checked = check_job(submission, terms.target, policy=policy, definitions=terms.definitions.of(submission))
    plan = checked.plan
    if plan is None:
        return Review(submission, checked, list(checked.errors))

    job = Job(
        tenant=tenant,
        name=plan.name,
        kind=checked.kind,
        backend=plan.backend,
        labels=plan.metadata.get("labels", {}),
        priority=checked.priority,
        deadline_seconds=policy.run_seconds(plan.run.deadline_seconds),
        owner=caller.name,
        owner_user=caller.user,
        owner_token=caller.service_token,
        preemptible=bool(PREEMPTIBLE.read(plan.metadata)),
        starts_suspended=plan.run.suspend,
    )
    job.set_resources(job_requests(plan) | job_storage(checked.manifest, plan))
    job.spec = JobSpec(
        source=submission.source,
        manifest=checked.manifest,
        config_maps=list(checked.config_maps),
        changes=[change.as_json() for change in checked.changes],
        warnings=[warning.as_json() for warning in checked.warnings],
        target=vars(terms.target),
    )
    if plan.supplies.services:
        job.spec.supplies["services"] = plan.supplies.services
    _set_first_state(job, terms.rules, job_gpus(plan))
    errors = choose_placements(job, terms.placement, is_form="kind" not in submission.document)
    return Review(submission, checked, errors, job)


def _set_first_state(job: Job, rules: list[ApprovalRule], gpus: int) -> None:
    for rule in rules:
        if rule.holds(kind=job.kind, gpus=gpus, run_seconds=job.deadline_seconds, priority=job.priority):
            job.state, job.reason, job.message = await_approval(rule)
            return
    job.state, job.reason, job.message = entry_state(job)
    job.queued_at = timezone.now()


def _check_dependencies(access: Access, reviews: list[Review]) -> None:
    documents, written = (
        [each.submission.document for each in reviews],
        [each.checked.depends_on for each in reviews],
    )
    for position, fault in link_dependencies(
        access.tenant, documents, written, [each.job for each in reviews]
    ):
        reviews[position].errors.append(fault)
