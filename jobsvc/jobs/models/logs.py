from django.db import models
from django.db.models.functions import Now

from jobsvc.jobs.models.attempts import ClusterObject
from jobsvc.tenants.models import Cluster


class Log(models.Model):
    """The log of one run of one container: where its copy is stored, and when to add to that."""

    class Stage(models.IntegerChoices):
        RUNNING = 0
        LEAVING = 1  # Its pod is being deleted or disrupted, and will take the log along.
        ENDED = 2

    pod = models.ForeignKey(
        ClusterObject, models.CASCADE, to_field="uid", related_name="logs", db_index=False
    )
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="+", db_index=False)
    container = models.CharField(max_length=63)
    container_id = models.CharField(max_length=200)
    # The container's restart count at this run.
    restart = models.PositiveIntegerField()
    stage = models.SmallIntegerField(choices=Stage)
    exit_code = models.IntegerField(null=True)
    created_at = models.DateTimeField(db_default=Now())

    # The fields of each `Part`, in order.
    parts = models.JSONField(db_default=models.Value([], models.JSONField()))
    # The copy has all that was written before this time.
    copied_at = models.DateTimeField(null=True)
    # The copy reaches the run's end.
    complete = models.BooleanField(db_default=False)

    # The time of its last line, by the node's clock, and when a copy found that line, by ours.
    wrote_at = models.DateTimeField(null=True)
    heard_at = models.DateTimeField(null=True)
    # In how many different seconds it has written, and the longest time between two lines.
    seconds_written = models.PositiveIntegerField(db_default=0)
    longest_pause = models.DurationField(null=True)
    # The run has failed, and its last lines speak of faulty hardware.
    shows_fault = models.BooleanField(db_default=False)

    # When the pod was first about to be deleted by us, and for how long that is put off.
    wanted_at = models.DateTimeField(null=True)
    wait_until = models.DateTimeField(null=True)

    # None once there is nothing more to be had.
    due_at = models.DateTimeField(null=True)
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(db_default=0)
    # Why the store did not take the last copy.
    store_error = models.TextField(db_default="")
    # It grows so fast that the kubelet would rotate lines away between two copies.
    busy = models.BooleanField(db_default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["pod", "container", "container_id"], name="one_log_per_run")
        ]
        indexes = [
            models.Index(
                fields=["cluster", "due_at"], condition=models.Q(due_at__isnull=False), name="log_due"
            )
        ]

    def __str__(self) -> str:
        return f"{self.container} in pod {self.pod_id}"

    @property
    def closed(self) -> bool:
        return self.due_at is None

    @property
    def awaited(self) -> bool:
        """A pod's deletion needs a copy that is newer than the one we have."""
        if self.closed or self.wanted_at is None:
            return False
        return self.stage == self.Stage.ENDED or self.copied_at is None or self.copied_at < self.wanted_at
