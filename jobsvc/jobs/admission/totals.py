"""What jobs ask for, added up."""

from collections import defaultdict

from django.db.models import Count, QuerySet

from jobsvc.jobs.admission.order import needs_of
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import HOLDING_QUOTA
from jobsvc.specs.resources import Amounts, add_up
from jobsvc.tenants.models import Tenant


def quota_in_use(tenant: Tenant) -> Amounts:
    return quota_in_use_by_tenant(tenant.jobs.all())[tenant.pk]


def quota_in_use_by_tenant(jobs: QuerySet[Job]) -> defaultdict[int, Amounts]:
    return needs_by_tenant(jobs.filter(state__in=HOLDING_QUOTA))


def needs_by_tenant(jobs: QuerySet[Job]) -> defaultdict[int, Amounts]:
    totals: defaultdict[int, Amounts] = defaultdict(dict)
    for tenant_id, resources, count in jobs.values_list("tenant", "resources").annotate(count=Count("*")):
        needs = {name: amount * count for name, amount in needs_of(resources).items()}
        totals[tenant_id] = add_up(totals[tenant_id], needs)
    return totals
