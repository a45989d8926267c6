"""What the front page shows. Its cost grows with the unfinished jobs and a month's usage, and no more."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from jobsvc.admin.showing import ago, badge, health_of, whys_of
from jobsvc.jobs.admission.totals import needs_by_tenant, quota_in_use_by_tenant
from jobsvc.jobs.logs.health import unstorable_logs
from jobsvc.jobs.models import Job
from jobsvc.jobs.models.usage import Outcome
from jobsvc.jobs.queries import all_jobs
from jobsvc.jobs.states import FINAL, UNFINISHED, State
from jobsvc.jobs.usage.reports import platform_usage, usage_report
from jobsvc.nodes.suspects import Status, known_nodes
from jobsvc.pages.charts import Chart, daily_chart
from jobsvc.specs.accelerators import is_accelerator
from jobsvc.specs.resources import Amounts, parse_amounts
from jobsvc.tenants.access import Caller, visible_tenants
from jobsvc.tenants.clusters import all_clusters
from jobsvc.tenants.models import Tenant
from jobsvc.tenants.quota import limits_for
from jobsvc.utilisation.reports import prometheus_errors

LATELY = timedelta(hours=24)
MOST_COUNTED = 10_000
NOT_YET_RUNNING = (State.AWAITING_APPROVAL, State.QUEUED, State.STARTING)
OLDEST_SHOWN = 10


@dataclass(frozen=True)
class GpuUse:
    tenant: Tenant
    resource: str
    held: int
    queued: int
    limit: int | None


def dashboard(caller: Caller) -> dict[str, Any]:
    jobs = all_jobs(caller)
    unfinished = dict(
        Job.objects.filter(state__in=UNFINISHED).values_list("state").annotate(count=Count("*"))
    )
    held = quota_in_use_by_tenant(Job.objects.all())
    queued = needs_by_tenant(Job.objects.filter(state=State.QUEUED))
    uses = [
        use
        for tenant in visible_tenants(caller)
        for use in _gpu_uses(tenant, held[tenant.pk], queued[tenant.pk])
    ]
    return {
        "clusters": [
            (cluster, badge(health_of(cluster)), ago(cluster.polled_at)) for cluster in all_clusters(caller)
        ],
        "unmeasured": {cluster: error for cluster, error in prometheus_errors().items() if error},
        "gpu_hours": _gpu_hours(caller),
        "log_store": unstorable_logs().aggregate(logs=Count("*"), error=Max("store_error")),
        "suspects": known_nodes(caller).filter(status=Status.SUSPECT).count(),
        "unfinished": [(state, badge(state), f"{unfinished.get(state, 0):,}") for state in UNFINISHED],
        "finished": [(state, badge(state), _finished_lately(jobs, state)) for state in FINAL],
        "waiting": [
            (job, badge(job.state), ago(job.created_at), why)
            for job, why in whys_of(_oldest_waiting(jobs)).items()
        ],
        "gpu_uses": sorted(uses, key=lambda use: (-use.held, -use.queued)),
    }


def _gpu_uses(tenant: Tenant, held: Amounts, queued: Amounts) -> list[GpuUse]:
    quota = limits_for([*held, *queued], parse_amounts(tenant.placement.quota))
    limits = {name: int(limit) for name, limit in quota.items()}
    return [
        GpuUse(tenant, name, int(held.get(name, 0)), int(queued.get(name, 0)), limits.get(name))
        for name in sorted(filter(is_accelerator, {*limits, *held, *queued}))
    ]


def _gpu_hours(caller: Caller) -> Chart:
    report = usage_report(platform_usage(caller).filter(gpu_hours__gt=0), group_by=("day", "outcome"))
    amounts = {(row["day"], row["outcome"]): row["gpu_hours"] for row in report.rows}
    return daily_chart(amounts, Outcome, report.since, report.until)


def _finished_lately(jobs: QuerySet[Job], state: State) -> str:
    count = jobs.filter(state=state, finished_at__gt=timezone.now() - LATELY)[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else f"{count:,}"


def _oldest_waiting(jobs: QuerySet[Job]) -> list[Job]:
    # A query for each state reads the end of an index. One for all would walk through the finished jobs.
    oldest = jobs.select_related("tenant").order_by("created_at")
    found = [job for state in NOT_YET_RUNNING for job in oldest.filter(state=state)[:OLDEST_SHOWN]]
    return sorted(found, key=lambda job: job.created_at)[:OLDEST_SHOWN]
