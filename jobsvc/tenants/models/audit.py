from django.db import models
from django.utils import timezone

from jobsvc.tenants.models.tenants import Tenant


class AuditEntry(models.Model):
    """Who did what. A trigger refuses to change or delete a row, so nothing here cascades."""

    at = models.DateTimeField(default=timezone.now)
    tenant = models.ForeignKey(
        Tenant, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="audit"
    )
    actor = models.CharField(max_length=200)
    # The person behind the actor: for a service token, its maker.
    user = models.CharField(max_length=150)
    via = models.CharField(max_length=20)
    action = models.CharField(max_length=50)
    subject = models.CharField(max_length=300, blank=True)
    detail = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = [
            models.Index(fields=[field, "-id"], name=f"audit_by_{field}")
            for field in ("tenant", "user", "action", "subject")
        ]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"
