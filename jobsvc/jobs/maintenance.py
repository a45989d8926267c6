"""Pausing, draining and resuming a cluster, and archiving a tenant, which only platform admins do."""

from contextlib import suppress
from typing import Literal

from django.db import transaction
from django.utils import timezone

from jobsvc.jobs.actions import resume_job, stop_jobs
from jobsvc.jobs.admission.totals import jobs_in
from jobsvc.jobs.models import Job
from jobsvc.jobs.requeuing import move
from jobsvc.jobs.states import FINAL, LIVE, UNFINISHED, State
from jobsvc.jobs.transitions import begin_stopping
from jobsvc.jobs.wake import wake
from jobsvc.specs.status.reasons import Reason
from jobsvc.tenants.access import Access, Caller, access_to
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import InvalidError, ServiceError
from jobsvc.tenants.models import Cluster
from jobsvc.tenants.validation import problems_with

Draining = Literal["move", "suspend"]


@transaction.atomic
def pause_cluster(caller: Caller, cluster: Cluster, message: str = "") -> None:
    """Nothing more starts there, and what runs goes on. Without a message, an earlier one stays."""
    caller.require_platform_admin()
    cluster.paused_at = cluster.paused_at or timezone.now()
    cluster.pause_message = " ".join(message.split()) or cluster.pause_message
    if errors := problems_with(cluster):
        raise InvalidError(errors)
    cluster.save(update_fields=["paused_at", "pause_message"])
    audit(caller, None, "cluster.pause", cluster.name, message=cluster.pause_message)


def drain_cluster(caller: Caller, cluster: Cluster, how: Draining, message: str = "") -> list[Job]:
    """Pauses it, and stops its jobs. One that is moved and has no other cluster waits for this one."""
    pause_cluster(caller, cluster, message)
    why = f"Cluster {cluster.name} is drained for maintenance"
    with transaction.atomic():
        live = jobs_in(cluster).filter(state__in=LIVE).select_related("tenant").order_by("pk")
        jobs = list(live.select_for_update(no_key=True, of=("self",)))
        for job in jobs:
            if how == "move":
                move(job, f"{why}; the job is queued again.", actor=caller.name)
            else:
                resumed = f"{why}; the job is resumed when that is over."
                begin_stopping(job, State.SUSPENDED, Reason.DRAINED, resumed, actor=caller.name)
            audit(caller, job.tenant, f"job.{how}", job.name, id=str(job.id))
        audit(caller, None, "cluster.drain", cluster.name, how=how, jobs=len(jobs))
    return jobs


def resume_cluster(caller: Caller, cluster: Cluster) -> list[Job]:
    """Also resumes the jobs that a drain suspended, and returns them. One that policy now refuses stays."""
    caller.require_platform_admin()
    with transaction.atomic():
        cluster.paused_at, cluster.pause_message = None, ""
        cluster.save(update_fields=["paused_at", "pause_message"])
        audit(caller, None, "cluster.resume", cluster.name)
        # Those that are still stopping go straight back to the queue.
        stopping = jobs_in(cluster).filter(reason=Reason.DRAINED, outcome=State.SUSPENDED).order_by("pk")
        for job in stopping.select_for_update(no_key=True, of=("self",)):
            move(job, f"Cluster {cluster.name} is back; the job is queued again.", actor=caller.name)
    resumed = []
    drained = Job.objects.filter(placement__cluster=cluster, state=State.SUSPENDED, reason=Reason.DRAINED)
    for job_id, tenant in drained.order_by("queued_at").values_list("id", "tenant__name"):
        with suppress(ServiceError):
            resumed.append(resume_job(access_to(caller, tenant), job_id))
    for tenant_id in cluster.placements.values_list("tenant", flat=True):
        wake("admit", tenant_id)
    return resumed


@transaction.atomic
def archive_tenant(access: Access) -> list[Job]:
    """Ends everyone's access and cancels its jobs, which it returns. Nothing stored is deleted."""
    access.caller.require_platform_admin()
    tenant = access.tenant
    tenant.archived_at = tenant.archived_at or timezone.now()
    tenant.save(update_fields=["archived_at"])
    unfinished = tenant.jobs.filter(state__in=UNFINISHED).exclude(outcome__in=FINAL).order_by("pk")
    jobs = list(unfinished.select_for_update(no_key=True))
    for job in jobs:
        stop_jobs(access, [job], State.CANCELLED, f"Cancelled because {tenant.name} was archived.")
    audit(access.caller, tenant, "tenant.archive", tenant.name, jobs=len(jobs))
    return jobs


@transaction.atomic
def restore_tenant(access: Access) -> None:
    """Its members and its tokens have their access again."""
    access.caller.require_platform_admin()
    access.tenant.archived_at = None
    access.tenant.save(update_fields=["archived_at"])
    audit(access.caller, access.tenant, "tenant.restore", access.tenant.name)
