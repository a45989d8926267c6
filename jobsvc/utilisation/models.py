from datetime import timedelta

from django.conf import settings
from django.db import models

from jobsvc.jobs.models import Attempt
from jobsvc.tenants.models import Cluster

ROUNDS_OF_PATIENCE = 4
LEAST_PATIENCE_SECONDS = 30


def patience() -> timedelta:
    """For how long a reading stands for the present."""
    return timedelta(seconds=max(ROUNDS_OF_PATIENCE * settings.MEASURE_SECONDS, LEAST_PATIENCE_SECONDS))


class Source(models.Model):
    """How a cluster's Prometheus answered when it was last asked."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.error or "answers"


class Measurement(models.Model):
    """What an attempt has used so far. It is kept for as long as its job."""

    attempt = models.OneToOneField(Attempt, models.CASCADE, primary_key=True, related_name="+")
    measured_at = models.DateTimeField()
    # The `Tallies` of each pod by its name, and those of all together since the last `Sample`.
    pods = models.JSONField(default=dict)
    unsampled = models.JSONField(default=dict)
    sampled_at = models.DateTimeField(null=True)
    # The last `Reading` of all its pods together.
    latest = models.JSONField(default=dict)
    # The first and the last of the readings in a row that found every GPU idle.
    idle_from = models.DateTimeField(null=True)
    idle_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"at {self.measured_at}"


class Sample(models.Model):
    """A point of the charts: since the one before, the mean of CPU and GPU and the peak of memory."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="+")
    at = models.DateTimeField()
    cpu_cores = models.FloatField(null=True)
    memory_bytes = models.FloatField(null=True)
    gpu_percent = models.FloatField(null=True)
    gpu_memory_bytes = models.FloatField(null=True)

    def __str__(self) -> str:
        return f"at {self.at}"
