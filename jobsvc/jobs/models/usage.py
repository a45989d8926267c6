from django.db import models

from jobsvc.tenants.models import Tenant


class Usage(models.Model):
    """What one attempt's pods held on one day, in UTC. It names its job but outlives it."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="usage", db_index=False)
    day = models.DateField()
    user = models.CharField(max_length=200)
    kind = models.CharField(max_length=50)
    job_id = models.UUIDField()
    attempt = models.PositiveIntegerField()
    gpu_hours = models.FloatField("GPU hours", default=0)
    cpu_hours = models.FloatField("CPU hours", default=0)
    memory_gib_hours = models.FloatField("memory GiB hours", default=0)

    class Meta:
        verbose_name_plural = "usage"
        constraints = [
            models.UniqueConstraint(fields=["job_id", "attempt", "day"], name="usage_counted_once")
        ]
        indexes = [models.Index(fields=["tenant", "day"], name="usage_by_day")]

    def __str__(self) -> str:
        return f"{self.user} on {self.day}"
