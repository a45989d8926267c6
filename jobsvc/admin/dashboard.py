"""What the front page shows. Its cost grows with the unfinished jobs, and not with the finished ones."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.utils import timezone

from jobsvc.admin.showing import ago, badge, health_of
from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import all_jobs
from jobsvc.jobs.states import FINAL, HOLDING_QUOTA, UNFINISHED, State
from jobsvc.specs.resources import is_gpu, parse_amounts
from jobsvc.tenants.access import Caller, visible_tenants
from jobsvc.tenants.clusters import all_clusters
from jobsvc.tenants.models import Tenant

LATELY = timedelta(hours=24)
MOST_COUNTED = 10_000
WAITING = (State.AWAITING_APPROVAL, State.QUEUED, State.STARTING)
OLDEST_SHOWN = 10


@dataclass
class Load:
    """A tenant's unfinished jobs, with their GPUs by resource name."""

    jobs: Counter[str] = field(default_factory=Counter)
    gpus_held: Counter[str] = field(default_factory=Counter)
    gpus_queued: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class GpuUse:
    tenant: Tenant
    resource: str
    held: int
    queued: int
    limit: int | None


def dashboard(caller: Caller) -> dict[str, Any]:
    jobs, loads = all_jobs(caller), _loads()
    unfinished = sum((load.jobs for load in loads.values()), Counter[str]())
    uses = [use for tenant in visible_tenants(caller) for use in _gpu_uses(tenant, loads[tenant.pk])]
    return {
        "clusters": [
            (cluster, badge(health_of(cluster)), ago(cluster.polled_at)) for cluster in all_clusters(caller)
        ],
        "unfinished": [(state, badge(state), f"{unfinished[state]:,}") for state in UNFINISHED],
        "finished": [(state, badge(state), _finished_lately(jobs, state)) for state in FINAL],
        "waiting": [(job, badge(job.state), ago(job.created_at)) for job in _oldest_waiting(jobs)],
        "gpu_uses": sorted(uses, key=lambda use: (-use.held, -use.queued)),
    }


def _loads() -> defaultdict[int, Load]:
    loads: defaultdict[int, Load] = defaultdict(Load)
    alike = Job.objects.filter(state__in=UNFINISHED).values_list("tenant", "state", "resources")
    for tenant_id, state, resources, count in alike.annotate(count=Count("*")):
        load = loads[tenant_id]
        load.jobs[state] += count
        gpus = {name: amount * count for name, amount in _gpus_in(resources).items()}
        if state in HOLDING_QUOTA:
            load.gpus_held.update(gpus)
        elif state == State.QUEUED:
            load.gpus_queued.update(gpus)
    return loads


def _gpus_in(resources: dict[str, Any]) -> dict[str, int]:
    gpus = {name: quantity for name, quantity in resources.items() if is_gpu(name)}
    return {name: int(amount) for name, amount in parse_amounts(gpus).items()}


def _gpu_uses(tenant: Tenant, load: Load) -> list[GpuUse]:
    limits = _gpus_in(tenant.placement.quota)
    return [
        GpuUse(tenant, name, load.gpus_held[name], load.gpus_queued[name], limits.get(name))
        for name in sorted({*limits, *load.gpus_held, *load.gpus_queued})
    ]


def _finished_lately(jobs: QuerySet[Job], state: State) -> str:
    count = jobs.filter(state=state, finished_at__gt=timezone.now() - LATELY)[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else f"{count:,}"


def _oldest_waiting(jobs: QuerySet[Job]) -> list[Job]:
    # A query for each state reads the end of an index. One for all would walk through the finished jobs.
    oldest = jobs.select_related("tenant").order_by("created_at")
    found = [job for state in WAITING for job in oldest.filter(state=state)[:OLDEST_SHOWN]]
    return sorted(found, key=lambda job: job.created_at)[:OLDEST_SHOWN]
