"""What jobs ask for, added up."""

from collections import defaultdict
from typing import Any

from django.db.models import Count, QuerySet

from jobsvc.jobs.admission.order import less, needs_of
from jobsvc.jobs.models import Job
from jobsvc.jobs.signals import quota_counted
from jobsvc.jobs.states import HOLDING_QUOTA
from jobsvc.specs.resources import Amounts, add_up, parse_amounts
from jobsvc.tenants.models import Cluster, Placement, Tenant


def jobs_on(placement: Placement) -> QuerySet[Job]:
    """Those that hold quota there. Naming the tenant lets the query use its index."""
    return Job.objects.filter(tenant=placement.tenant_id, placement=placement, state__in=HOLDING_QUOTA)


def jobs_in(cluster: Cluster) -> QuerySet[Job]:
    return Job.objects.filter(placement__cluster=cluster, state__in=HOLDING_QUOTA)


def quota_in_use(tenant: Tenant) -> Amounts:
    """On its first placement, with what it has borrowed."""
    first, *others = tenant.all_placements
    jobs = tenant.jobs.filter(state__in=HOLDING_QUOTA).exclude(placement__in=others)
    return add_up(total(jobs), held_besides_jobs(first))


def free_quota(placement: Placement) -> Amounts:
    """Borrowers take none of it."""
    quota = parse_amounts(placement.quota)
    if not quota:
        return {}
    return less(quota, add_up(total(jobs_on(placement).filter(borrowed=False)), held_besides_jobs(placement)))


def held_besides_jobs(placement: Placement) -> Amounts:
    answers: list[Any] = quota_counted.send(Placement, placement=placement)
    return add_up(*(held for _, held in answers))


def room_in(cluster: Cluster) -> Amounts:
    """What a job within its quota could have there, as borrowers would give way."""
    return less(cluster.whole, total(jobs_in(cluster).filter(borrowed=False)))


def total(jobs: QuerySet[Job]) -> Amounts:
    return add_up(*needs_by_tenant(jobs).values())


def quota_in_use_by_tenant(jobs: QuerySet[Job]) -> defaultdict[int, Amounts]:
    return needs_by_tenant(jobs.filter(state__in=HOLDING_QUOTA))


def needs_by_tenant(jobs: QuerySet[Job]) -> defaultdict[int, Amounts]:
    return _needs_by("tenant", jobs)


def held_by_placement(jobs: QuerySet[Job]) -> defaultdict[int, Amounts]:
    return _needs_by("placement", jobs.filter(state__in=HOLDING_QUOTA))


def _needs_by(field: str, jobs: QuerySet[Job]) -> defaultdict[int, Amounts]:
    totals: defaultdict[int, Amounts] = defaultdict(dict)
    for key, resources, count in jobs.values_list(field, "resources").annotate(count=Count("*")):
        needs = {name: amount * count for name, amount in needs_of(resources).items()}
        totals[key] = add_up(totals[key], needs)
    return totals
