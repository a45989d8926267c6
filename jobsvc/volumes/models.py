from decimal import Decimal

from django.db import models
from django.dispatch import receiver
from django.utils import timezone

from jobsvc.jobs.signals import quota_counted
from jobsvc.specs.quantities import format_quantity
from jobsvc.specs.resources import STORAGE, Amounts
from jobsvc.tenants.models import Placement


class AccessMode(models.TextChoices):
    ONE_NODE = "ReadWriteOnce", "ReadWriteOnce: the pods of one node"
    MANY_NODES = "ReadWriteMany", "ReadWriteMany: pods on any number of nodes"
    ONE_POD = "ReadWriteOncePod", "ReadWriteOncePod: one pod"


class Volume(models.Model):
    """A claim in a tenant's namespace: one that is yet to be made, or one as it was last seen."""

    placement = models.ForeignKey(Placement, models.PROTECT, related_name="volumes", db_index=False)
    name = models.CharField(max_length=253)
    # In bytes, as asked for and as provided.
    size = models.BigIntegerField()
    capacity = models.BigIntegerField(default=0)
    storage_class = models.CharField(max_length=253, blank=True)
    # Empty until the claim is made, if they are left to its storage class.
    access_modes = models.JSONField(default=list)
    # Blank for a claim that the service did not make.
    made_by = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Blank until the claim is made.
    uid = models.CharField(max_length=64, blank=True)
    # The claim's phase in lower case, or "creating" or "deleting".
    status = models.CharField(max_length=20, default="creating")
    # Why the claim could not be made at the last try.
    message = models.TextField(blank=True)
    # When a pod was last started to reach its files. None once that pod is gone.
    helper_since = models.DateTimeField(null=True)

    class Meta:
        ordering = ["name", "placement"]
        constraints = [models.UniqueConstraint(fields=["placement", "name"], name="unique_volume_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def shown_size(self) -> str:
        return shown(self.size)

    @property
    def shown_capacity(self) -> str:
        return shown(self.capacity) if self.capacity else ""


@receiver(quota_counted)
def held_by_volumes(placement: Placement, **signal: object) -> Amounts:
    """What they count against a quota. Claims that an admin made count as nothing."""
    if STORAGE not in placement.quota:
        return {}
    ours = placement.volumes.exclude(made_by="").exclude(status="deleting")
    return {STORAGE: Decimal(ours.aggregate(total=models.Sum("size"))["total"] or 0)}


def shown(size: int | Decimal) -> str:
    return format_quantity(Decimal(size), in_bytes=True)
