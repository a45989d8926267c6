from django.db import models

from jobsvc.jobs.models import Job


class Series(models.Model):
    """The values of one of a job's metrics. It is made with the job, and the archiver adds to it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="series", db_index=False)
    name = models.CharField(max_length=100)
    # How many values were printed, of which `points` has a sample.
    count = models.BigIntegerField(default=0)
    points = models.JSONField(default=list)
    # It may be NaN or infinite. `finite` is the same, unless it is.
    last = models.FloatField(null=True)
    finite = models.FloatField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_series_per_metric")]
        indexes = [models.Index(fields=["name"], name="series_by_name")]

    def __str__(self) -> str:
        return self.name
