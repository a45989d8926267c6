import uuid

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import FINAL, State
from jobsvc.specs.identity import SWEEP_LABEL
from jobsvc.tenants.models import Tenant, Token

# A trial has no job yet; has one, whose state it shares; or has one of a job's final states.
PENDING, OPEN = "pending", "open"


def sweep_id_of(job: Job) -> str | None:
    """None unless the job is a trial. It takes no query."""
    return str(job.labels[SWEEP_LABEL]) if SWEEP_LABEL in job.labels else None


class Goal(models.TextChoices):
    MINIMIZE = "minimize"
    MAXIMIZE = "maximize"


class Sweep(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="sweeps", db_index=False)
    name = models.CharField(max_length=63)
    # As a job has them. Trials are submitted in the owner's name.
    owner = models.CharField(max_length=200)
    owner_user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    owner_token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+", db_index=False)

    # The job that each trial is a copy of, as YAML with what came with it after it, and what its check found.
    source = models.TextField()
    kind = models.CharField(max_length=50)
    resources = models.JSONField(default=dict)
    deadline_seconds = models.BigIntegerField(null=True)
    warnings = models.JSONField(default=list)

    size = models.PositiveIntegerField()
    parameter_names = models.JSONField(default=list)
    metric_names = models.JSONField(default=list)
    # The one of them that decides which trial is best, if any does.
    metric = models.CharField(max_length=100, blank=True)
    goal = models.CharField(max_length=10, choices=Goal, blank=True)
    max_parallel = models.PositiveIntegerField()

    # Awaiting approval, running, stopping or a final state. Only `transitions` changes these.
    state = models.CharField(max_length=20, choices=State)
    message = models.TextField()
    # The conditions of the tenant's approval rules when it was last approved, and its cap then.
    approved_under = models.JSONField(default=list)
    approved_parallel = models.PositiveIntegerField(default=0)

    idempotency_key = models.CharField(max_length=255, blank=True)
    digest = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # After an obstacle, when to try again to make trials.
    retry_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "name"], condition=models.Q(finished_at=None), name="unfinished_sweep_name"
            ),
            models.UniqueConstraint(
                fields=["tenant", "owner", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_sweep_per_key",
            ),
        ]
        indexes = [models.Index(fields=["tenant", "-created_at"], name="sweep_by_age")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_finished(self) -> bool:
        return self.state in FINAL


class Trial(models.Model):
    """One point of a sweep. It outlives its job, so a sweep keeps its results."""

    sweep = models.ForeignKey(Sweep, models.CASCADE, related_name="trials", db_index=False)
    number = models.PositiveIntegerField()
    parameters = models.JSONField()
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="trial")
    state = models.CharField(max_length=20, db_default=PENDING)
    # These are written as it ends. Only one that succeeded with a finite value of the metric has a value.
    message = models.TextField(db_default="")
    metrics = models.JSONField(db_default=models.Value({}, models.JSONField()))
    value = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sweep", "number"], name="one_trial_per_number")]
        indexes = [
            models.Index(fields=["sweep", "state", "number"], name="trial_by_state"),
            models.Index(
                fields=["sweep", "value"], condition=models.Q(value__isnull=False), name="trial_by_value"
            ),
        ]

    def __str__(self) -> str:
        return f"trial {self.number}"

    @property
    def name(self) -> str:
        return f"{self.sweep.name}-{self.number}"
