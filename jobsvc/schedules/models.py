import json
import uuid
from collections.abc import Iterator
from datetime import datetime

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from jobsvc.jobs.models import Job
from jobsvc.specs.cron import due_times, in_words
from jobsvc.specs.reading import read_documents
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.models import Tenant, Token


class ScheduleState(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"
    # Its owner may no longer submit.
    STOPPED = "stopped"


class Outcome(models.TextChoices):
    SUBMITTED = "submitted"
    SKIPPED = "skipped"
    MISSED = "missed"
    REFUSED = "refused"


class Schedule(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="schedules", db_index=False)
    name = models.CharField(max_length=63)
    # As a job has them. Each run is submitted in the owner's name.
    owner = models.CharField(max_length=200)
    owner_user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    owner_token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+", db_index=False)

    cron = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64)
    concurrency_policy = models.CharField(max_length=10)
    starting_deadline_seconds = models.IntegerField(null=True)
    # The text of each job of a run, the snapshots of code that they name, and what their check found.
    sources = ArrayField(models.TextField())
    snapshots = ArrayField(models.CharField(max_length=64), default=list)
    warnings = models.JSONField(default=list)

    state = models.CharField(max_length=10, choices=ScheduleState, default=ScheduleState.ACTIVE)
    # Why it is not active, or why its last run made no job.
    message = models.TextField(blank=True)
    next_run_at = models.DateTimeField(null=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="one_schedule_per_name")]

    def __str__(self) -> str:
        return self.name

    def due_after(self, moment: datetime) -> Iterator[datetime]:
        return due_times(self.cron, self.time_zone, moment)

    @property
    def in_words(self) -> str:
        return f"{in_words(self.cron)} ({self.time_zone})"

    @property
    def submitted(self) -> str:
        """The jobs of a run as one file, which has what several of them share only once."""
        if len(self.sources) == 1:
            return self.sources[0]
        documents = (each.value for source in self.sources for each in read_documents(source))
        return dump_yaml(list({json.dumps(each): each for each in documents}.values()))

    @property
    def last_run(self) -> "Run | None":
        """Takes no query if `newest_runs` was fetched with it."""
        newest = vars(self)["newest_runs"] if "newest_runs" in vars(self) else self.runs.all()[:1]
        return next(iter(newest), None)


class Run(models.Model):
    """What came of one due time, or of being told to run now."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="runs", db_index=False)
    number = models.PositiveIntegerField()
    # One that somebody asked for has their name and their idempotency key instead.
    due_at = models.DateTimeField(null=True)
    actor = models.CharField(max_length=200, blank=True)
    key = models.TextField(blank=True)
    outcome = models.CharField(max_length=10, choices=Outcome)
    message = models.TextField(blank=True)
    jobs = models.ManyToManyField(Job, related_name="schedule_runs")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["schedule", "number"], name="one_run_per_number"),
            models.UniqueConstraint(fields=["schedule", "due_at"], name="one_run_per_due_time"),
        ]

    def __str__(self) -> str:
        return f"run {self.number}"

    @property
    def visible_jobs(self) -> list[Job]:
        return sorted((job for job in self.jobs.all() if not job.deleted_at), key=lambda job: job.created_at)
