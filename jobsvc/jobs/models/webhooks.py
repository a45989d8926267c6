import uuid

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from jobsvc.encryption import EncryptedField
from jobsvc.jobs.states import State
from jobsvc.tenants.models import Tenant, Token


class Webhook(models.Model):
    """Somewhere that messages are sent to: for the whole tenant or, if it has an `owner`, for one person."""

    class Channel(models.TextChoices):
        WEBHOOK = "webhook"
        SLACK = "slack"
        EMAIL = "email"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="webhooks")
    channel = models.CharField(max_length=20, choices=Channel, default=Channel.WEBHOOK, db_default="webhook")
    # For email, the address.
    url = models.CharField(max_length=2000)
    secret = EncryptedField(editable=False)
    # For a service token, its maker.
    made_by = models.ForeignKey(User, models.CASCADE, null=True, editable=False, related_name="+")
    # The states to tell of; all, if empty.
    states = ArrayField(models.CharField(max_length=20, choices=State), default=list, blank=True)
    # These four are a person's: whose jobs to tell of, which events, and where links lead.
    owner = models.CharField(max_length=200, blank=True, db_default="")
    owner_token = models.ForeignKey(Token, models.CASCADE, null=True, editable=False, related_name="+")
    events = ArrayField(models.CharField(max_length=20), default=list, db_default=[], blank=True)
    site = models.CharField(max_length=300, blank=True, db_default="")
    created_at = models.DateTimeField(default=timezone.now)
    # A receiver that did not answer is left alone until then, so that it cannot tie up the workers.
    paused_until = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return str(self.id)


class Delivery(models.Model):
    """The outbox and the delivery log in one. It is written in the transaction that changes the state."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    payload = models.JSONField()
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    # Each with `at`, and the HTTP `status` or an `error`.
    tries = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    next_try_at = models.DateTimeField(null=True, default=timezone.now)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["webhook", "-created_at"], name="delivery_by_age"),
            models.Index(
                fields=["webhook", "next_try_at"],
                condition=models.Q(next_try_at__isnull=False),
                name="delivery_due",
            ),
        ]

    def __str__(self) -> str:
        return str(self.id)
