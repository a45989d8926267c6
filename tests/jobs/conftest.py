from decimal import Decimal

import pytest
from django.utils import timezone

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.provisioning import set_quota
from tests.jobs.queues import GPU


@pytest.fixture
def admitted(tenant, platform_admin):
    """Gives the tenant 4 GPUs. Calling it admits what it can, and tells which jobs are starting."""
    set_quota(platform_admin.access, {GPU: 4})

    def admit():
        admit_jobs(tenant.id)
        return set(Job.objects.filter(state="starting").values_list("name", flat=True))

    return admit


@pytest.fixture
def enqueue(tenant, owner):
    """Stores queued jobs that have no manifest, which is far quicker than submitting them."""

    def store(*sizes, chained_to=None, **fields):
        jobs, fields = [], {"state": State.QUEUED, "reason": Reason.QUEUED} | fields
        for size in sizes:
            job = Job(tenant=tenant, owner_user=owner.user, queued_at=timezone.now(), **fields)
            job.name, job.owner = str(job.id), owner.user.username
            job.set_resources({name: Decimal(amount) for name, amount in size.items()})
            if chained_to:
                job.depends_on, chained_to = [chained_to], job.id
            jobs.append(job)
        return Job.objects.bulk_create(jobs)

    return store
