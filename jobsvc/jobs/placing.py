"""On which of its tenant's clusters a job may run."""

from jobsvc.jobs.admission.decisions import limit_of, too_large
from jobsvc.jobs.admission.order import needs_of
from jobsvc.jobs.models import Job
from jobsvc.jobs.replanning import CannotRunError, plan_under
from jobsvc.specs.findings import ROOT, SPEC, Finding
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.report import did_you_mean, show
from jobsvc.specs.sharing import CLUSTERS
from jobsvc.tenants.models import Placement


def choose_placements(job: Job, checked_on: Placement, *, is_form: bool) -> list[Finding]:
    """Sets those of the clusters that it wants which can run it. Returns why none can, if that is so."""
    placements = job.tenant.all_placements
    by_name = {each.cluster.name: each for each in placements}
    named = CLUSTERS.read(job.spec.manifest["metadata"]) or []
    field = ROOT / "clusters" if is_form else ANNOTATIONS / CLUSTERS.key
    for name in named:
        if name not in by_name:
            hint = did_you_mean(name, by_name)
            message = f"must be among this tenant's clusters, {', '.join(by_name)}, not {show(name)}{hint}"
            return [Finding(field, "unknown_cluster", message)]
    wanted = [by_name[name] for name in named] or placements
    refusals = {each: _refusal(job, each, each == checked_on) for each in wanted}
    able = [each for each in wanted if not refusals[each]]
    if not able:
        return [each for each in refusals.values() if each]
    for placement, refusal in refusals.items() if named else ():
        if refusal:
            message = f"{placement.cluster} is left out: {refusal.message}"
            job.spec.warnings.append(Finding(field, "cluster_left_out", message).as_json())
    keep_to(job, able)
    return []


def keep_to(job: Job, placements: list[Placement]) -> None:
    job.set_placements(
        [] if placements == job.tenant.all_placements[:1] else [each.pk for each in placements]
    )


def _refusal(job: Job, placement: Placement, is_checked: bool) -> Finding | None:
    where = f"On {placement.cluster}: " if len(job.tenant.all_placements) > 1 else ""
    if refusal := too_large(needs_of(job.resources), limit_of(job, placement)):
        return Finding(SPEC, refusal.reason.value, where + refusal.message)
    try:
        if not is_checked:
            plan_under(job, placement)
    except CannotRunError as error:
        return Finding(SPEC, "cannot_run_there", f"{where}{error.cause}.")
    return None
