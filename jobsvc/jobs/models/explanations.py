"""What is kept in order to explain a job. None of it is on the rows that lists read."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from jobsvc.jobs.models.attempts import Attempt
from jobsvc.jobs.models.jobs import Job
from jobsvc.tenants.models import Cluster


class Failure(models.Model):
    """The pod that a failed job is blamed on. Written together with the final state."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="failure")
    attempt = models.PositiveIntegerField()
    pod = models.CharField(max_length=253)
    container = models.CharField(max_length=63, blank=True)
    node = models.CharField(max_length=253, blank=True)
    exit_code = models.BigIntegerField(null=True)
    signal = models.CharField(max_length=20, blank=True, help_text="Such as SIGKILL, if one ended it.")
    exception = models.TextField(blank=True, db_default="", default="", help_text="What the program raised.")
    last_lines = models.JSONField(default=list)
    hint = models.TextField(help_text="What to do about it, in one sentence.")
    order_uncertain = models.BooleanField(default=False, help_text="Another pod may have failed first.")

    def __str__(self) -> str:
        return self.pod


class ClusterEvent(models.Model):
    """Something that the cluster said about one of an attempt's objects, however often it said it."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="cluster_events", db_index=False)
    # Equal for repeats.
    digest = models.CharField(max_length=32)
    object_uid = models.CharField(max_length=64)
    object_kind = models.TextField()
    object_name = models.TextField()
    warning = models.BooleanField()
    reason = models.TextField()
    message = models.TextField()
    count = models.BigIntegerField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attempt", "digest"], name="no_repeated_event")]

    def __str__(self) -> str:
        return self.message


class NodeSurvey(models.Model):
    """The sizes of a cluster's nodes, looked up only while a pod waits for one."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    # The fields of each `NodeGroup`.
    groups = models.JSONField()
    taken_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"nodes at {self.taken_at}"

    @property
    def is_stale(self) -> bool:
        """It was taken for some earlier job. The poll renews it as soon as another waits."""
        return timezone.now() - self.taken_at > timedelta(minutes=2)
