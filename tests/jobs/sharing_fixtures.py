"""Two teams on one cluster, with admission called by hand and the test standing in for the workers."""

import pytest
from django.db import transaction
from django.utils import timezone

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.admission.lending import share_cluster
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import begin_stopping, change_state
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.models import Cluster, Tenant
from tests.manifests import gpu_job

GPU = "nvidia.com/gpu"


def submit(person, name, gpus, *, deadline=None, **annotations):
    said = {f"jobsvc/{key}": str(value).lower() for key, value in annotations.items()}
    run_policy = {"activeDeadlineSeconds": deadline} if deadline else {}
    return person.submit(gpu_job(name, gpus, annotations=said, run_policy=run_policy))


def passes():
    """All that admission has to do. Returns the names of the jobs in each unfinished state."""
    for _ in range(2):
        for tenant_id in Tenant.objects.values_list("id", flat=True):
            admit_jobs(tenant_id)
        for cluster_id in Cluster.objects.values_list("id", flat=True):
            share_cluster(cluster_id)
    states = {}
    for state, name in Job.objects.filter(finished_at=None).values_list("state", "name"):
        states.setdefault(state, set()).add(name)
    return states


@transaction.atomic
def settle():
    """Starting jobs run, and stopping ones have stopped."""
    for job in Job.objects.filter(state=State.STOPPING):
        change_state([job], State(job.outcome), Reason(job.reason), job.message, outcome="")
    for job in Job.objects.filter(state=State.STARTING):
        change_state([job], State.RUNNING, Reason.RUNNING, "Running.", started_at=timezone.now(), attempt=1)


@transaction.atomic
def finish(name):
    job = Job.objects.get(name=name, finished_at=None)
    begin_stopping(job, State.SUCCEEDED, Reason.COMPLETED, "Done.")
    change_state([job], State.SUCCEEDED, Reason.COMPLETED, "Done.", outcome="")


@pytest.fixture
def halves(platform_admin, owner, outsider):
    """The owner's tenant and the outsider's have 4 of the 8 GPUs each, and may borrow the rest."""
    assert (
        platform_admin.request("PATCH", "/api/v1/clusters/default", {"capacity": {GPU: 8}}).status_code == 200
    )
    for tenant in ("vision", "speech"):
        limits = {"quota": {GPU: 4}, "borrow_up_to": {GPU: 8}}
        assert platform_admin.request("PATCH", f"/api/v1/tenants/{tenant}", limits).status_code == 200
