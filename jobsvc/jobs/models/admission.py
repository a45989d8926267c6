"""What admission remembers, so that it need not read a whole queue."""

from django.db import models

from jobsvc.tenants.models import Placement, Tenant


class Departure(models.Model):
    """A job has ended or been suspended, and no admission has seen that yet."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    # Not a foreign key, as the job may be deleted first.
    job_id = models.UUIDField()

    def __str__(self) -> str:
        return str(self.job_id)


class AppliedQuota(models.Model):
    """The quota by which the queued jobs were last told whether they could ever fit."""

    placement = models.OneToOneField(
        Placement, models.CASCADE, primary_key=True, related_name="applied_quota"
    )
    quota = models.JSONField()

    def __str__(self) -> str:
        return str(self.quota)


class Backlog(models.Model):
    """A tenant has no more unfinished jobs than this, and usually fewer."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    most_unfinished = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.most_unfinished)


class Borrowing(models.Model):
    """How much a placement has borrowed lately, which decides whose turn it is."""

    placement = models.OneToOneField(Placement, models.CASCADE, primary_key=True, related_name="borrowing")
    # Seconds of the whole cluster, the older ones counting for less.
    lately = models.FloatField()
    # The part of the cluster that it was borrowing at that time.
    part = models.FloatField()
    noted_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.lately:.0f} s"
