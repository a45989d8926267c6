"""What one round's answers add to each of a cluster's jobs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from jobsvc.jobs.models import Attempt, AttemptPhase, ClusterObject
from jobsvc.jobs.states import LIVE, State
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.target import POD
from jobsvc.tenants.models import Cluster, Placement
from jobsvc.utilisation import idle
from jobsvc.utilisation.models import Measurement, Sample, Source
from jobsvc.utilisation.prometheus import Reply
from jobsvc.utilisation.readings import BUSY_GPUS, CPU, GPU, MEASURES, Answers, Reading, add_up
from jobsvc.utilisation.tallies import read_tallies, with_reading

BATCH = 250
# A sample covers this part of its attempt's age, so a month's run has about 500 of them.
SAMPLE_SHARE = 1 / 60
MEASURED_FIELDS = ["measured_at", "pods", "unsampled", "sampled_at", "latest", "idle_from", "idle_until"]


def record_use(cluster: Cluster, reply: Reply) -> list[int]:
    """Returns the attempts whose jobs must be flagged, cleared or stopped. Only one may call it at a time."""
    placements = {each.pk: each for each in cluster.placements.select_related("tenant")}
    live = Attempt.objects.filter(placement__in=placements, job__state__in=LIVE, phase=AttemptPhase.LAUNCHED)
    ids = list(live.order_by("id").values_list("id", flat=True))
    Source.objects.update_or_create(cluster=cluster, defaults={"error": reply.error})
    now, due = timezone.now(), []
    for first in range(0, len(ids), BATCH):
        due += _record(ids[first : first + BATCH], placements, reply.answers, now)
    return due


@transaction.atomic
def _record(
    ids: Sequence[int], placements: dict[int, Placement], answers: Answers, now: datetime
) -> list[int]:
    rows = Attempt.objects.filter(pk__in=ids).only("placement", "created_at", "is_idle", "idle_spans")
    attempts = list(rows.annotate(job_state=F("job__state"), job_reason=F("job__reason")))
    measurements, pods = Measurement.objects.in_bulk(ids), _running_pods(ids)
    changed, samples, flagged, due = [], [], [], []
    for attempt in attempts:
        placement = placements[attempt.placement_id]
        readings = [(pod, answers.about(placement.namespace, pod)) for pod in pods[attempt.id]]
        measurement = measurements.get(attempt.id) or Measurement(attempt=attempt)
        is_known, total = any(reading for _, reading in readings), add_up(readings)
        # Pods that wait for their peers are not to blame, and the job has its own reason for that.
        busy_gpus = total.get(BUSY_GPUS) if attempt.job_state == State.RUNNING else None
        idle.note_activity(measurement, busy_gpus, now)
        if is_known:
            _add(measurement, readings, total, now)
            samples += _sample_if_due(measurement, attempt, now)
            changed.append(measurement)
        if idle.flag(attempt, measurement, placement.tenant):
            flagged.append(attempt)
        outdated = Reason.RUNNING if attempt.is_idle else Reason.IDLE_GPUS
        if attempt.job_reason == outdated or idle.must_stop(attempt, placement.tenant):
            due.append(attempt.id)
    _save_flags(flagged)
    Measurement.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["attempt"], update_fields=MEASURED_FIELDS
    )
    Sample.objects.bulk_create(samples)
    return due


def _running_pods(attempt_ids: Sequence[int]) -> defaultdict[int, list[Pod]]:
    pods = defaultdict(list)
    present = ClusterObject.objects.filter(attempt__in=attempt_ids, resource=POD.key, gone_at=None)
    for attempt_id, state in present.filter(state__phase="Running").values_list("attempt", "state"):
        pods[attempt_id].append(Pod.from_json(state))
    return pods


def _add(
    measurement: Measurement, readings: list[tuple[Pod, Reading]], total: Reading, now: datetime
) -> None:
    by_name = {pod.name: reading for pod, reading in readings}
    measurement.pods = {
        name: with_reading(read_tallies(measurement.pods.get(name, {})), by_name.get(name, {}))
        for name in {*measurement.pods, *by_name}
    }
    measurement.unsampled = with_reading(read_tallies(measurement.unsampled), total)
    measurement.latest, measurement.measured_at = total, now


def _sample_if_due(measurement: Measurement, attempt: Attempt, now: datetime) -> list[Sample]:
    if measurement.sampled_at and now - measurement.sampled_at < (now - attempt.created_at) * SAMPLE_SHARE:
        return []
    values = {
        name: tally.mean if name in (CPU, GPU) else tally.peak
        for name, tally in read_tallies(measurement.unsampled).items()
        if name in MEASURES
    }
    measurement.unsampled, measurement.sampled_at = {}, now
    return [Sample(attempt=attempt, at=now, **values)]


def _save_flags(attempts: Sequence[Attempt]) -> None:
    if attempts:
        # In the order in which metering locks them.
        rows = Attempt.objects.filter(pk__in=[each.pk for each in attempts]).order_by("id")
        list(rows.select_for_update(no_key=True).values_list("id"))
        Attempt.objects.bulk_update(attempts, ["is_idle", "idle_spans"])
