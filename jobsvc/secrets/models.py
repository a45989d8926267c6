from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from jobsvc.encryption import EncryptedField
from jobsvc.tenants.models import Tenant


class Secret(models.Model):
    """Each member may have their own of one name, and the tenant one that is shared."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="secrets", db_index=False)
    name = models.CharField(max_length=253)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    # `token:NAME` if a service token of that user owns it, so that the token can be replaced.
    token = models.CharField(max_length=200, blank=True)
    shared = models.BooleanField(default=False)
    keys = ArrayField(models.CharField(max_length=253))
    # JSON, with each value in base64.
    values = EncryptedField()
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "name", "user", "token"], name="one_secret_per_owner"),
            models.UniqueConstraint(
                fields=["tenant", "name"], condition=models.Q(shared=True), name="one_shared_secret"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def owner(self) -> str:
        return self.token or self.user.username
