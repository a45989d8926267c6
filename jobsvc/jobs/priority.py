"""Changing the priority of a job that waits."""

from uuid import UUID

from jobsvc.jobs.actions import acting
from jobsvc.jobs.models import Job
from jobsvc.jobs.resuming import rule_that_holds
from jobsvc.jobs.review import await_approval
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.specs.identity import PRIORITY_ANNOTATION
from jobsvc.specs.metadata import MAX_PRIORITY
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.trees import section
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import InvalidError


def set_priority(access: Access, job_id: UUID, priority: int) -> Job:
    """A job that is raised must be approved anew if a rule on priority holds it."""
    with acting(access, job_id, "prioritise", priority=str(priority)) as job:
        highest = max(access.tenant.max_priority, job.priority)
        if not -MAX_PRIORITY <= priority <= highest:
            message = f"Use a number from -{MAX_PRIORITY} to {highest} for this tenant, not {priority}."
            raise InvalidError.at("priority", "priority_too_high", message)
        before, job.priority = job.priority, priority
        if priority > before:
            job.approved_under = [each for each in job.approved_under if each["priority_above"] is None]
        job.save(update_fields=["priority", "approved_under"])
        section(job.spec.manifest, "metadata", "annotations")[PRIORITY_ANNOTATION] = str(priority)
        job.spec.save(update_fields=["manifest"])
        if job.state == State.QUEUED and priority != before:
            message = f"{access.caller.name} changed its priority from {before} to {priority}."
            entry = State.QUEUED, Reason.QUEUED, message
            if priority > before and (rule := rule_that_holds(job)):
                entry = await_approval(rule)
            change_state([job], *entry, actor=access.caller.name)
    return job
