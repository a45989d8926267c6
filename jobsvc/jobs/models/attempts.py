from dataclasses import fields
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from jobsvc.cluster.client import ClusterClient
from jobsvc.database.compiled import compiled
from jobsvc.jobs.models.jobs import Job
from jobsvc.specs.avoidance import Avoidance
from jobsvc.specs.plan import Plan
from jobsvc.specs.status.notices import Notice
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.status.view import GangHold
from jobsvc.specs.stored import from_stored
from jobsvc.specs.target import POD, Resource, Target
from jobsvc.tenants.models import Cluster, Placement


class AttemptPhase(models.TextChoices):
    """In order. An attempt may skip a phase, and never goes back."""

    # It is stored before anything is created, so that nothing is ever in the cluster without a record.
    LAUNCHING = "launching"
    # The owner and its companions exist.
    LAUNCHED = "launched"
    # It is over. Pods that still run are stopped at `halt_at`.
    STOPPING = "stopping"
    # No pod runs, and its logs and usage are stored. What is left goes at `remove_at`.
    STOPPED = "stopped"
    REMOVED = "removed"

    @property
    def earlier(self) -> "list[AttemptPhase]":
        phases = list(AttemptPhase)
        return phases[: phases.index(self)]


class AttemptOutcome(models.TextChoices):
    SUCCEEDED = "succeeded"
    # By the job's own doing, whether or not a retry followed.
    FAILED = "failed"
    # By the cluster, its hardware or another job.
    DISRUPTED = "disrupted"
    # It was cancelled or suspended, or gave its pods back before it got going.
    STOPPED = "stopped"


class Attempt(models.Model):
    """One creation of a job's objects. Only `workers.reconcile.attempt` makes one or changes its phase."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    placement = models.ForeignKey(Placement, models.PROTECT, related_name="+", db_index=False)
    # The fields of the placement's `Target` at the launch.
    target = models.JSONField()
    # The fields of the `Resource` that owns the attempt's other objects.
    resource = models.JSONField()

    phase = models.CharField(max_length=20, choices=AttemptPhase, default=AttemptPhase.LAUNCHING)
    created_at = models.DateTimeField(default=timezone.now)
    # Since when something that waiting will not mend has held it up.
    stuck_since = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    # The UID of the pod whose failure or loss ended it, if one did.
    ended_by = models.CharField(max_length=64, blank=True)
    # How and why it ended. Until the job moves on, its logs may still turn a failure into a disruption.
    outcome = models.CharField(max_length=20, choices=AttemptOutcome, blank=True, default="", db_default="")
    reason = models.CharField(max_length=50, blank=True, default="", db_default="")
    halt_at = models.DateTimeField(null=True)
    remove_at = models.DateTimeField(null=True)

    # The silence after which it fails, if its job has such a limit.
    stall_seconds = models.PositiveIntegerField(null=True)
    # When each stall began and ended, in ISO 8601. One that has not ended has null.
    stalls = models.JSONField(default=list, db_default=models.Value([], models.JSONField()))
    # The first and last reading of each long spell with all its GPUs idle, and whether the last goes on.
    idle_spans = models.JSONField(default=list, db_default=models.Value([], models.JSONField()))
    is_idle = models.BooleanField(default=False, db_default=False)
    # The fields of the `Avoidance` that it was launched with, if it avoids any node.
    avoidance = models.JSONField(null=True)
    # The names of the nodes that it failed of, if any.
    faulty_nodes = models.JSONField(null=True)
    # The job's counts as it began, which the job gets back if its failure turns out to be a node's.
    retries_before = models.PositiveIntegerField(default=0, db_default=0)
    restarts_before = models.PositiveIntegerField(default=0, db_default=0)

    # The fields of the `GangHold` that its PodGroup or Workload last showed.
    gang_hold = models.JSONField(null=True)
    # It has stopped, and the poll has yet to fetch the cluster's last events about it.
    events_due = models.BooleanField(default=False)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="unique_attempt_number")]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(events_due=True), name="attempt_events_due")
        ]

    def __str__(self) -> str:
        return f"attempt {self.number}"

    def has_reached(self, phase: AttemptPhase) -> bool:
        return self.phase not in phase.earlier

    @property
    def owner_resource(self) -> Resource:
        return from_stored(Resource, self.resource)

    @property
    def hold(self) -> GangHold | None:
        return from_stored(GangHold, self.gang_hold) if self.gang_hold else None

    @property
    def avoided(self) -> Avoidance:
        return from_stored(Avoidance, self.avoidance or {})

    @property
    def stalled_since(self) -> datetime | None:
        """If its last stall has not ended."""
        start, end = self.stalls[-1] if self.stalls else (None, None)
        return datetime.fromisoformat(start) if start and not end else None

    def stalled_spans(self, now: datetime) -> list[tuple[datetime, datetime]]:
        """In order, and apart. Each begins at the last line before the silence."""
        read = datetime.fromisoformat
        return [(read(start), read(end) if end else self.ended_at or now) for start, end in self.stalls]

    def idle_times(self) -> list[tuple[datetime, datetime]]:
        return [
            (datetime.fromisoformat(start), datetime.fromisoformat(end)) for start, end in self.idle_spans
        ]

    @cached_property
    def plan(self) -> Plan:
        return self.job.spec.plan(from_stored(Target, self.target))

    @property
    def cluster(self) -> Cluster:
        return self.placement.cluster

    @property
    def namespace(self) -> str:
        return self.placement.namespace

    @property
    def client(self) -> ClusterClient:
        return self.cluster.connect_as_worker()

    def owner(self) -> "ClusterObject | None":
        """The object that owns its others, if that has been recorded."""
        return next(iter(_latest_owner(self.pk)), None)

    def pods(self) -> list[Pod]:
        """Every pod that the attempt has had, oldest first."""
        return [Pod.from_json(*row) for row in _pods(self.pk, True)]

    def remaining_pods(self) -> list[Pod]:
        return [Pod.from_json(*row) for row in _pods(self.pk, False)]

    def notices(self) -> list[Notice]:
        """The cluster's events about its objects, oldest first by when each was last given."""
        events = self.cluster_events.order_by("last_at", "id")
        return [Notice(**row) for row in events.values(*(field.name for field in fields(Notice)))]


class ClusterObject(models.Model):
    """An attempt's owner or one of its pods, as last seen. The row outlives the object."""

    uid = models.CharField(max_length=64, unique=True)
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="cluster_objects")
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="+", db_index=False)
    resource = models.CharField(max_length=200)
    name = models.CharField(max_length=253)
    # Its `resourceVersion`, by which an older observation is told from a newer one.
    version = models.BigIntegerField()
    state = models.JSONField()
    # A pod that came to an end of its own keeps that state, whatever is done to it afterwards.
    settled = models.BooleanField(default=False)
    gone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(
                fields=["cluster", "resource"], condition=models.Q(gone_at=None), name="object_present"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def pod(self) -> Pod:
        return Pod.from_json(self.state, self.gone_at)

    @property
    def verdict(self) -> Verdict:
        """What an owner's controller reports."""
        return Verdict.from_json(self.state)


@compiled
def _latest_owner(attempt: int) -> models.QuerySet[ClusterObject]:
    return ClusterObject.objects.filter(attempt=attempt).exclude(resource=POD.key).reverse()[:1]


@compiled
def _pods(attempt: int, with_gone: bool) -> models.QuerySet[ClusterObject, Any]:
    pods = ClusterObject.objects.filter(attempt=attempt, resource=POD.key).values_list("state", "gone_at")
    return pods if with_gone else pods.filter(gone_at=None)
