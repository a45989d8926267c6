from dataclasses import fields
from typing import Any

from django.apps import apps
from django.db import models
from django.utils import timezone

from jobsvc.jobs.models.jobs import Job
from jobsvc.specs.status.notices import Notice
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import POD, Resource
from jobsvc.sql import Prepared, Slot
from jobsvc.tenants.models import Cluster


class Attempt(models.Model):
    """One creation of a job's objects. Its times are set in the order in which they stand here."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    # The fields of the `Resource` that owns the attempt's other objects.
    owner = models.JSONField()

    # Stored before anything is created, so that nothing is ever in the cluster without a record.
    created_at = models.DateTimeField(default=timezone.now)
    # The owner and its companions exist.
    launched_at = models.DateTimeField(null=True)
    # Since when something that waiting will not mend has held it up.
    stuck_since = models.DateTimeField(null=True)
    # It is over. Pods that still run are stopped at `halt_at`.
    ended_at = models.DateTimeField(null=True)
    halt_at = models.DateTimeField(null=True)
    # No pod runs, and the evidence is stored. What is left goes at `remove_at`.
    stopped_at = models.DateTimeField(null=True)
    remove_at = models.DateTimeField(null=True)
    removed_at = models.DateTimeField(null=True)

    # The fields of the `GangHold` that its PodGroup or Workload last showed.
    gang_hold = models.JSONField(null=True)
    # It has stopped, and the poll has yet to fetch the cluster's last events about it.
    events_due = models.BooleanField(default=False)

    # Not stored: it began in the turn at hand, which need not look for earlier records of it. Whatever is
    # recorded by others meanwhile brings another turn.
    is_new = False

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="unique_attempt_number")]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(events_due=True), name="attempt_events_due")
        ]

    def __str__(self) -> str:
        return f"attempt {self.number}"

    @property
    def owner_resource(self) -> Resource:
        return Resource(**self.owner)

    def pods(self) -> list[Pod]:
        """Every pod that the attempt has had, oldest first."""
        return [seen.pod for seen in _pods_of(self.id)]

    def remaining_pods(self) -> list[Pod]:
        return [pod for pod in self.pods() if not pod.gone_at]

    def notices(self) -> list[Notice]:
        """The cluster's events about its objects, oldest first by when each was last given."""
        return [Notice(**row) for row in _notices_of(self.id)]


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


@Prepared
def _pods_of(attempt: Slot) -> models.QuerySet[ClusterObject]:
    return ClusterObject.objects.filter(attempt=attempt, resource=POD.key)


@Prepared
def _notices_of(attempt: Slot) -> models.QuerySet[Any, dict[str, Any]]:
    # By name, as that model's module imports this one.
    events = apps.get_model("jobs", "ClusterEvent").objects.filter(attempt=attempt).order_by("last_at", "id")
    return events.values(*(field.name for field in fields(Notice)))  # type: ignore[no-any-return]
