from django.db import models
from django.utils import timezone

from jobsvc.jobs.models import Job
from jobsvc.specs.code import PART_BYTES
from jobsvc.tenants.models import Placement, Tenant


class Snapshot(models.Model):
    """A folder as a .tar.gz, which is kept beside the logs."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="snapshots", db_index=False)
    # The archive's SHA-256, which people know as its id.
    digest = models.CharField(max_length=64)
    # Each upload has a name of its own, so pruning cannot take the file of a later one.
    file = models.CharField(max_length=200)
    size = models.PositiveIntegerField()
    files = models.PositiveIntegerField()
    uploaded_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    # When it was last sent or named, give or take an hour.
    used_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "digest"], name="one_snapshot_per_digest")]

    def __str__(self) -> str:
        return self.digest

    @property
    def parts(self) -> int:
        return -(-self.size // PART_BYTES)


class Use(models.Model):
    """Keeps a snapshot for as long as a job of it exists."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="uses")

    def __str__(self) -> str:
        return str(self.job_id)


class Copy(models.Model):
    """A snapshot's ConfigMaps in one namespace. It is stored before they are made, and deleted after them."""

    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="copies", db_index=False)
    placement = models.ForeignKey(Placement, models.CASCADE, related_name="+")
    wanted_at = models.DateTimeField(default=timezone.now)
    # The placement's generation when the parts were last seen whole, at `wanted_at`; else 0.
    generation = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["snapshot", "placement"], name="one_copy_per_namespace")
        ]

    def __str__(self) -> str:
        return f"{self.snapshot} in {self.placement}"
