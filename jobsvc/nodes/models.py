from django.db import models
from django.utils import timezone

from jobsvc.tenants.models import Cluster, Tenant


class Node(models.Model):
    """One that a job has failed of, or that a platform admin has set aside."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=253)
    # `Cluster.set_aside_nodes` repeats which nodes have these, so that a launch needs no query.
    set_aside_at = models.DateTimeField(null=True)
    set_aside_by = models.CharField(max_length=200, blank=True)
    note = models.CharField(max_length=500, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="unique_node_name")]

    def __str__(self) -> str:
        return self.name


class NodeFault(models.Model):
    """One attempt's evidence against one node. It names its job but outlives it."""

    class Source(models.TextChoices):
        CLUSTER = "cluster"
        # Users' text, which anyone can print.
        LOG = "log"

    class Doubt(models.TextChoices):
        OTHER_NODES = "other_nodes", "Another node is as likely to be at fault"
        FOLLOWED_JOB = "followed_job", "The job failed in this way wherever it ran"

    node = models.ForeignKey(Node, models.CASCADE, related_name="faults")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    job_id = models.UUIDField(db_index=True)
    job_name = models.CharField(max_length=253)
    attempt = models.PositiveIntegerField()
    pod = models.CharField(max_length=253)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    reason = models.CharField(max_length=50)
    source = models.CharField(max_length=20, choices=Source)
    detail = models.TextField(blank=True)
    # Why it does not count against the node, if it does not.
    doubt = models.CharField(max_length=20, choices=Doubt, blank=True)

    def __str__(self) -> str:
        return f"{self.reason} in {self.job_name}"
