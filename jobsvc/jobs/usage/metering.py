"""Recording usage. An attempt's rows are worked out afresh from its pods, so doing it twice adds nothing."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from functools import reduce
from itertools import product
from operator import or_

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from jobsvc.jobs.models import Attempt, AttemptPhase, ClusterObject, Usage
from jobsvc.jobs.states import HOLDING_QUOTA
from jobsvc.jobs.usage.outcomes import OWN_OUTCOMES, divide_time, outcome_of
from jobsvc.specs.accelerators import main_accelerator
from jobsvc.specs.resources import parse_amounts
from jobsvc.specs.status.occupancy import seconds_by_day
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD

BATCH = 50
HOUR = 3600
GIB = 2**30


def meter_active_jobs() -> None:
    active = Attempt.objects.filter(job__state__in=HOLDING_QUOTA, phase__in=AttemptPhase.STOPPED.earlier)
    ids = list(active.values_list("id", flat=True))
    for first in range(0, len(ids), BATCH):
        meter(ids[first : first + BATCH])


@transaction.atomic
def meter(attempt_ids: Sequence[int]) -> None:
    """Call it once more in the transaction that marks an attempt stopped, after which its hours stand.

    Their outcome may still change, as when its logs show that a failure was the hardware's.
    """
    unstopped = Attempt.objects.filter(
        pk__in=attempt_ids, phase__in=AttemptPhase.STOPPED.earlier
    ).select_related("job", "placement")
    # The pods are read under this lock, so an older count never replaces a newer one.
    attempts = list(unstopped.order_by("id").select_for_update(no_key=True, of=("self",)))
    _relabel({*attempt_ids} - {attempt.id for attempt in attempts})
    if not attempts:
        return
    pods: dict[int, list[Pod]] = {attempt.id: [] for attempt in attempts}
    for seen in ClusterObject.objects.filter(attempt__in=attempts, resource=POD.key):
        pods[seen.attempt_id].append(seen.pod)
    now = timezone.now()
    Usage.objects.filter(
        reduce(or_, (Q(job_id=each.job_id, attempt=each.number) for each in attempts))
    ).delete()
    Usage.objects.bulk_create(row for each in attempts for row in _rows(each, pods[each.id], now))


def _relabel(attempt_ids: Collection[int]) -> None:
    for attempt in Attempt.objects.filter(pk__in=attempt_ids).exclude(outcome=""):
        rows = Usage.objects.filter(job_id=attempt.job_id, attempt=attempt.number)
        rows.exclude(outcome__in=OWN_OUTCOMES).update(outcome=outcome_of(attempt))


def _rows(attempt: Attempt, pods: list[Pod], now: datetime) -> Iterable[Usage]:
    job = attempt.job
    whose = {"tenant_id": job.tenant_id, "user": job.owner, "kind": job.kind, "attempt": attempt.number}
    whose |= {"job_id": job.id, "job_name": job.name, "labels": job.labels}
    whose["cluster_id"] = attempt.placement.cluster_id
    # A pod's own record does not name the devices that it has by a claim.
    claimed = main_accelerator(parse_amounts(job.resources))
    periods = divide_time(attempt.stalled_spans(now), attempt.idle_times(), outcome_of(attempt))
    rows: dict[tuple[date, str, str], Usage] = {}
    for (period, outcome), pod in product(periods, pods):
        accelerator = (pod.accelerator or claimed) if pod.gpus else ""
        for day, seconds in seconds_by_day(pod, now, period):
            if (key := (day, outcome, accelerator)) not in rows:
                rows[key] = Usage(day=day, outcome=outcome, accelerator=accelerator, **whose)
            row, hours = rows[key], seconds / HOUR
            row.gpu_hours += pod.gpus * hours
            row.cpu_hours += pod.cpus * hours
            row.memory_gib_hours += pod.memory_bytes / GIB * hours
    return rows.values()
