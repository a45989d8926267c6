"""Small pieces that several pages show."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import prefetch_related_objects
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from jobsvc.jobs.admission.position import Why, explain_jobs
from jobsvc.jobs.models import Job
from jobsvc.tenants.access import Caller
from jobsvc.tenants.models import WITH_PLACEMENTS, Cluster, Tenant


def caller_of(request: HttpRequest) -> Caller:
    assert isinstance(request.user, User)
    return Caller(request.user, "admin")


def badge(status: str) -> str:
    """admin.css gives each status its colour."""
    return format_html('<span class="badge" data-status="{}">{}</span>', status, status.replace("_", " "))


def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    seconds = max(0, int((timezone.now() - moment).total_seconds()))
    age = f"{seconds} s" if seconds < 60 else timesince(moment, depth=1)
    return format_html('<time datetime="{}" title="{}">{} ago</time>', moment.isoformat(), utc(moment), age)


def utc(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else "-"


def whys_of(jobs: Sequence[Job]) -> dict[Job, Why]:
    """What the API says of each, for jobs of any tenants."""
    by_tenant: defaultdict[Tenant, list[Job]] = defaultdict(list)
    for job in jobs:
        by_tenant[job.tenant].append(job)
    prefetch_related_objects(list(by_tenant), WITH_PLACEMENTS)
    whys = {key: why for tenant, own in by_tenant.items() for key, why in explain_jobs(tenant, own).items()}
    return {job: whys[job.id] for job in jobs}


def health_of(cluster: Cluster) -> str:
    if cluster.unreachable_since:
        return "unreachable"
    # Only a worker marks a cluster unreachable, so with none it would look healthy for ever.
    overdue = timezone.now() - timedelta(seconds=60 + 3 * settings.POLL_SECONDS)
    return "healthy" if cluster.polled_at and cluster.polled_at > overdue else "not_polled"
