import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone

from jobsvc.jobs.states import FINAL, HOLDING_QUOTA, UNFINISHED, State
from jobsvc.specs.pipeline import plan_job
from jobsvc.specs.plan import Plan
from jobsvc.specs.resources import Amounts, format_resources
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.stored import from_stored
from jobsvc.specs.supplies import Supplies
from jobsvc.specs.target import Target
from jobsvc.tenants.models import Placement, Tenant, Token

# The parts of a tenant's queue. Each has an index, which a query gets by using the same condition.
HELD_REASONS = [Reason.DEPENDENCY.value, Reason.EXCEEDS_QUOTA.value]
IN_LINE = models.Q(state=State.QUEUED) & ~models.Q(reason__in=HELD_REASONS)
IN_LINE_REASONS = [Reason.QUOTA.value, Reason.CLUSTER_PAUSED.value]
NEWLY_QUEUED = models.Q(state=State.QUEUED) & ~models.Q(reason__in=[*HELD_REASONS, *IN_LINE_REASONS])
WAITING_TO_BORROW = models.Q(state=State.QUEUED, preemptible=True)
MAY_GIVE_WAY = models.Q(state__in=HOLDING_QUOTA, preemptible=True)
HAS_DEPENDENCIES = ~models.Q(depends_on=[])
# `Job.rank` in SQL. Every part ascends, so that two ranks can be compared as rows.
RANK = (models.F("priority") * -1, models.F("queued_at"), models.F("created_at"), models.F("id"))
UNFINISHED_NAME, ONE_USE_PER_KEY = "unfinished_job_name", "one_use_per_key"


class Job(models.Model):
    """What lists show and state changes touch. The large fields are in `JobSpec`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="jobs", db_index=False)
    # Where it was last admitted, if it ever was.
    placement = models.ForeignKey(Placement, models.PROTECT, null=True, related_name="jobs", db_index=False)
    # The ids of those where it may run, best first. None stands for its tenant's first.
    placements = ArrayField(models.BigIntegerField(), default=list, db_default=[])
    name = models.CharField(max_length=253)
    kind = models.CharField(max_length=50)
    backend = models.CharField(max_length=20)
    labels = models.JSONField(default=dict)
    # `set_resources` writes these together: as quantities, as numbers for SQL, and a digest of their names
    # and of its placements.
    resources = models.JSONField(default=dict)
    amounts = models.JSONField(default=dict)
    resource_set = models.CharField(max_length=32, blank=True)
    priority = models.IntegerField(default=0)
    depends_on = ArrayField(models.UUIDField(), default=list)
    # By id, how each of those must end. One that must succeed is left out.
    conditions = models.JSONField(default=dict, db_default={})
    deadline_seconds = models.BigIntegerField(null=True)
    preemptible = models.BooleanField(default=False, db_default=False)
    # It was last admitted beyond its tenant's quota.
    borrowed = models.BooleanField(default=False, db_default=False)
    # It has had to give way since it was last admitted.
    reclaimed = models.BooleanField(default=False, db_default=False)

    owner = models.CharField(max_length=200)
    # The person who answers for the job: for a service token, its maker.
    owner_user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    owner_token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+", db_index=False)

    starts_suspended = models.BooleanField(default=False)
    # The conditions of the tenant's approval rules when it was last approved.
    approved_under = models.JSONField(default=list)
    # These change only through `transitions`, except that a worker may reword the message alone.
    state = models.CharField(max_length=20, choices=State)
    reason = models.CharField(max_length=50)
    message = models.TextField()
    # While stopping: the state that follows.
    outcome = models.CharField(max_length=20, choices=State, blank=True)

    attempt = models.PositiveIntegerField(default=0)
    # New attempts so far: those that the job's own policy asked for, and those after a fault of the cluster.
    restarts = models.PositiveIntegerField(default=0)
    disruptions = models.PositiveIntegerField(default=0)
    # Of its backoff limit, by the attempts that have ended.
    retries_spent = models.PositiveIntegerField(default=0)

    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(null=True)
    admitted_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    deadline_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    logs_expired_at = models.DateTimeField(null=True)
    # Hidden from now on; the row goes once the job's leftovers have.
    deleted_at = models.DateTimeField(null=True)

    # When a worker should look next, and which one has it now.
    due_at = models.DateTimeField(null=True)
    launch_after = models.DateTimeField(null=True)
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    errors_in_a_row = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "name"],
                condition=models.Q(state__in=UNFINISHED),
                name=UNFINISHED_NAME,
            ),
            models.CheckConstraint(
                condition=models.Q(state__in=FINAL, finished_at__isnull=False)
                | models.Q(state__in=UNFINISHED, finished_at=None),
                name="final_states_have_an_end",
            ),
        ]
        indexes = [
            models.Index(fields=["tenant", "-created_at"], name="job_by_age"),
            models.Index(fields=["tenant", "state", "-created_at"], name="job_by_state"),
            models.Index(fields=["tenant", "name", "-created_at"], name="job_by_name"),
            models.Index(fields=["tenant", "owner", "-created_at"], name="job_by_owner"),
            models.Index(fields=["finished_at"], name="job_by_end"),
            # For the admin, whose lists span all tenants.
            models.Index(fields=["-created_at"], name="any_job_by_age"),
            models.Index(fields=["state", "-created_at"], name="any_job_by_state"),
            models.Index(
                fields=["state", "finished_at"],
                condition=models.Q(finished_at__isnull=False, deleted_at=None),
                name="any_job_by_outcome",
            ),
            models.Index(fields=["kind", "-created_at"], name="any_job_by_kind"),
            models.Index(fields=["owner", "-created_at"], name="any_job_by_owner"),
            models.Index(fields=["name"], opclasses=["varchar_pattern_ops"], name="any_job_by_name"),
            models.Index(
                fields=["finished_at"],
                condition=models.Q(finished_at__isnull=False, logs_expired_at=None),
                name="job_keeping_logs",
            ),
            GinIndex(fields=["labels"], name="job_by_label"),
            GinIndex(fields=["name"], opclasses=["gin_trgm_ops"], name="job_by_part_of_name"),
            models.Index(
                fields=["tenant", "-priority", "queued_at"],
                condition=models.Q(state=State.QUEUED),
                name="job_queue",
            ),
            models.Index(
                models.F("tenant"), models.F("resource_set"), *RANK, condition=IN_LINE, name="job_in_line"
            ),
            models.Index(models.F("tenant"), *RANK, condition=NEWLY_QUEUED, name="job_newly_queued"),
            models.Index(
                models.F("tenant"), *RANK, condition=WAITING_TO_BORROW, name="job_waiting_to_borrow"
            ),
            models.Index(fields=["placement"], condition=MAY_GIVE_WAY, name="job_may_give_way"),
            # Without it, old statistics lead the planner to add up the quota in use by reading the queue too.
            models.Index(
                fields=["tenant"], condition=models.Q(state__in=HOLDING_QUOTA), name="job_holding_quota"
            ),
            GinIndex(
                fields=["depends_on"], condition=HAS_DEPENDENCIES, fastupdate=False, name="job_by_dependency"
            ),
            models.Index(
                fields=["placement", "due_at"], condition=models.Q(due_at__isnull=False), name="job_due"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def set_resources(self, amounts: Amounts) -> None:
        self.resources = format_resources(amounts)
        self.amounts = {name: str(amount) for name, amount in amounts.items()}
        self.set_placements(self.placements)

    def set_placements(self, ids: Sequence[int]) -> None:
        self.placements = list(ids)
        alike = " ".join([*sorted(self.resources), *map(str, ids)])
        self.resource_set = hashlib.sha256(alike.encode()).hexdigest()[:32]

    @property
    def rank(self) -> tuple[int, datetime | None, datetime, uuid.UUID]:
        """Its place among its tenant's queued jobs: by priority, and then by age."""
        return -self.priority, self.queued_at, self.created_at, self.id

    @property
    def is_finished(self) -> bool:
        return self.state in FINAL

    @property
    def place(self) -> Placement:
        """Its placement or, until it has one, the one that it would rather have."""
        placements = self.tenant.all_placements
        bound = (each for each in placements if each.pk == self.placement_id)
        return next(bound, None) or self.choices_among(placements)[0]

    @property
    def cluster_name(self) -> str | None:
        """Where it runs, or last ran. A job that is queued again may go elsewhere."""
        return self.place.cluster.name if self.placement_id and self.state != State.QUEUED else None

    @property
    def is_borrowing(self) -> bool:
        return self.borrowed and self.state in HOLDING_QUOTA

    def choices_among(self, placements: Sequence[Placement]) -> list[Placement]:
        """Given all of its tenant's, those where it may run, best first."""
        by_id = {each.pk: each for each in placements}
        return [by_id[pk] for pk in self.placements if pk in by_id] or [placements[0]]


class JobSpec(models.Model):
    """What was approved is what runs: only the policy changes this, when the job is resumed."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="spec")
    source = models.TextField("submitted text")
    manifest = models.JSONField()
    config_maps = models.JSONField(default=list)
    # The fields of its `Supplies`.
    supplies = models.JSONField(default=dict, db_default=models.Value({}, models.JSONField()))
    changes = models.JSONField(default=list)
    warnings = models.JSONField(default=list)
    # The settings that it was checked under. Each attempt has its own.
    target = models.JSONField()

    def __str__(self) -> str:
        return str(self.job_id)

    def plan(self, target: Target | None = None) -> Plan:
        """By default, under the settings that it was checked under."""
        plan = plan_job(self.manifest, self.config_maps, target or from_stored(Target, self.target))
        return replace(plan, supplies=from_stored(Supplies, self.supplies)) if self.supplies else plan


class Event(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="events")
    at = models.DateTimeField(default=timezone.now)
    attempt = models.PositiveIntegerField()
    # The job's state after the event.
    state = models.CharField(max_length=20, choices=State)
    reason = models.CharField(max_length=50)
    message = models.TextField()
    # Blank for the service's own doing.
    actor = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.message


class IdempotencyKey(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    caller = models.CharField(max_length=50)
    key = models.CharField(max_length=255)
    digest = models.CharField(max_length=64)
    job_ids = ArrayField(models.UUIDField())
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "caller", "key"], name=ONE_USE_PER_KEY)]

    def __str__(self) -> str:
        return self.key
