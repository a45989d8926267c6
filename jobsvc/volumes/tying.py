"""A volume ties the jobs that mount it to its cluster."""

from collections import defaultdict
from collections.abc import Sequence

from jobsvc.jobs.placing import keep_to
from jobsvc.jobs.review import Review
from jobsvc.specs.findings import Finding
from jobsvc.specs.volume_claims import claims_in
from jobsvc.tenants.access import Access
from jobsvc.volumes.managing import volumes_of


def tie_to_volumes(access: Access, reviews: Sequence[Review], **signal: object) -> None:
    """One that is on none of the tenant's clusters yet will be made on the first."""
    placements = access.tenant.all_placements
    if len(placements) == 1:
        return
    homes: defaultdict[str, set[int]] = defaultdict(set)
    for name, placement in (
        volumes_of(access.tenant).exclude(status="deleting").values_list("name", "placement")
    ):
        homes[name].add(placement)
    for review in reviews:
        if not (job := review.job):
            continue
        for at, name in claims_in(job.spec.manifest):
            there, choices = homes.get(name, {placements[0].pk}), job.choices_among(placements)
            if left := [each for each in choices if each.pk in there]:
                keep_to(job, left)
                continue
            where = " and ".join(each.cluster.name for each in placements if each.pk in there)
            only = " or ".join(each.cluster.name for each in choices)
            message = (
                f"volume {name} belongs on {where}, but the job can run only on {only}; change one of them"
            )
            review.errors.append(Finding(at, "volume_elsewhere", message))
            break
