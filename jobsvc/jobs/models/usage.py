from django.db import models

from jobsvc.tenants.models import Cluster, Tenant


class Outcome(models.TextChoices):
    """Where some hours went."""

    COMPLETED = "completed"
    RUNNING = "running", "Still running"
    STOPPED = "stopped", "Cancelled or suspended"
    FAILED = "failed"
    DISRUPTED = "disrupted", "Lost to disruption"
    STALLED = "stalled"
    IDLE = "idle"
    # Counted by a version that did not record it.
    UNKNOWN = "unknown"


class Usage(models.Model):
    """What one attempt's pods held on one day in UTC, by outcome and accelerator. It outlives its job."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="usage", db_index=False)
    day = models.DateField()
    user = models.CharField(max_length=200)
    kind = models.CharField(max_length=50)
    job_id = models.UUIDField()
    attempt = models.PositiveIntegerField()
    job_name = models.CharField(max_length=253, blank=True, default="", db_default="")
    labels = models.JSONField(default=dict, db_default=models.Value({}, models.JSONField()))
    cluster = models.ForeignKey(Cluster, models.SET_NULL, null=True, related_name="+", db_index=False)
    accelerator = models.CharField(max_length=320, blank=True, default="", db_default="")
    outcome = models.CharField(
        max_length=20, choices=Outcome, default=Outcome.UNKNOWN, db_default=Outcome.UNKNOWN.value
    )
    gpu_hours = models.FloatField("GPU hours", default=0)
    cpu_hours = models.FloatField("CPU hours", default=0)
    memory_gib_hours = models.FloatField("memory GiB hours", default=0)

    class Meta:
        verbose_name_plural = "usage"
        constraints = [
            models.UniqueConstraint(
                fields=["job_id", "attempt", "day", "outcome", "accelerator"], name="usage_counted_once"
            )
        ]
        indexes = [
            models.Index(fields=["tenant", "day"], name="usage_by_day"),
            models.Index(fields=["day"], name="any_usage_by_day"),
        ]

    def __str__(self) -> str:
        return f"{self.user} on {self.day}"
