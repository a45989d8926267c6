"""What a suspended job must meet before it runs again: today's policy and rules, and its time limit."""

import json

from jobsvc.jobs.models import Job
from jobsvc.jobs.review import review_jobs
from jobsvc.jobs.states import State
from jobsvc.specs.resources import job_gpus, parse_amounts
from jobsvc.specs.submissions import read_submissions
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import ConflictError
from jobsvc.tenants.models import ApprovalRule

LIMITS = ("gpus_above", "run_seconds_above", "priority_above")
CONDITIONS = (*LIMITS, "kinds")


def seconds_run(job: Job) -> float:
    """By the attempts that have ended. One that was suspended counts until its pods had stopped."""
    if not job.attempt:
        return 0
    # The earliest of each attempt, as a job can be suspended again while it is queued.
    stopped = dict(job.events.filter(state=State.SUSPENDED).order_by("-id").values_list("attempt", "at"))
    times = job.attempts.values_list("number", "created_at", "ended_at")
    return sum(((stopped.get(number) or end) - start).total_seconds() for number, start, end in times if end)


def meet_policy(access: Access, job: Job) -> None:
    """Refuses the job, or stores what today's policy changes in it."""
    spec = job.spec
    # Not the submitted text, which would get another generated name and today's defaults.
    stored = read_submissions(json.dumps([spec.manifest, *spec.config_maps], ensure_ascii=False))
    (review,) = review_jobs(access, stored, resuming=True)
    if not (today := review.job):
        first = review.errors[0]
        message = f"The job is no longer allowed. {first.path}: {first.message.rstrip('.')}. Submit it anew."
        raise ConflictError("no_longer_allowed", message, review.errors)

    limits = [seconds for seconds in (job.deadline_seconds, today.deadline_seconds) if seconds is not None]
    job.deadline_seconds = min(limits, default=None)
    if job.deadline_seconds is not None and job.attempt and seconds_run(job) >= job.deadline_seconds:
        message = f"The job has run for all of its {job.deadline_seconds} s; cancel it and resubmit it."
        raise ConflictError("run_time_used", message)
    job.set_placements(job.placements if review.errors else today.placements)
    job.save(update_fields=["deadline_seconds", "placements", "resource_set"])
    if today.spec.manifest != spec.manifest:
        spec.manifest, spec.target = today.spec.manifest, today.spec.target
        spec.changes += [change for change in today.spec.changes if change not in spec.changes]
        spec.save(update_fields=["manifest", "target", "changes"])
        job.set_resources(parse_amounts(today.resources))
        job.save(update_fields=["resources", "amounts", "resource_set"])


def rules_in_force(job: Job) -> list[object]:
    """What `Job.approved_under` keeps."""
    return list(job.tenant.approval_rules.values(*CONDITIONS))


def rule_that_holds(job: Job, copies: int = 1) -> ApprovalRule | None:
    """An approval stands for the rules of its time, and for any that holds no more than one of them did."""
    gpus = job_gpus(job.spec.plan()) * copies
    approved_under = [ApprovalRule(**conditions) for conditions in job.approved_under]
    for rule in job.tenant.approval_rules.all():
        holds = rule.holds(kind=job.kind, gpus=gpus, run_seconds=job.deadline_seconds, priority=job.priority)
        if holds and not any(_covers(earlier, rule) for earlier in approved_under):
            return rule
    return None


def _covers(earlier: ApprovalRule, rule: ApprovalRule) -> bool:
    limits = ((getattr(earlier, name), getattr(rule, name)) for name in LIMITS)
    has_its_kinds = not earlier.kinds or (bool(rule.kinds) and set(rule.kinds) <= set(earlier.kinds))
    return has_its_kinds and all(was is None or (now is not None and now >= was) for was, now in limits)
