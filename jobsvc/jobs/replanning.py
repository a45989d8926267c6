"""Planning a stored job under today's settings of its cluster, which may have changed since its check."""

from jobsvc.jobs.models import Job
from jobsvc.specs.pipeline import recheck_job
from jobsvc.specs.plan import Plan
from jobsvc.specs.resources import format_resources, job_requests, parse_amounts
from jobsvc.specs.stored import from_stored
from jobsvc.specs.target import Target
from jobsvc.tenants.models import Placement

CHANGED = "The cluster's settings have changed since the job was submitted"


class CannotRunError(Exception):
    """The text is for the job's owner."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{CHANGED}. {cause}. Submit it again.")
        self.cause = cause


def plan_under(job: Job, placement: Placement) -> Plan:
    spec, target = job.spec, placement.target
    if target == from_stored(Target, spec.target):
        return spec.plan()
    for error in recheck_job(spec.manifest, spec.config_maps, target, policy=placement.policy):
        raise CannotRunError(f"{error.path}: {error.message.rstrip('.')}")
    plan, admitted = spec.plan(target), parse_amounts(job.resources)
    # A gang scheduler can hold more than the pods ask for, which quota and approval have not seen.
    requests = job_requests(plan)
    if grown := {name: amount for name, amount in requests.items() if amount > admitted.get(name, 0)}:
        needs = ", ".join(f"{amount} {name}" for name, amount in format_resources(grown).items())
        raise CannotRunError(f"It needs {needs} there, more than it was admitted with")
    return plan
