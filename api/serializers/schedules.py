from typing import Any

from rest_framework import serializers

from api.serializers.common import FindingSerializer
from jobsvc.jobs.models import Job
from jobsvc.schedules.models import Run, Schedule


class NewScheduleSerializer(serializers.Serializer[Any]):
    """A CronJob, with any ConfigMaps that it refers to, may be sent instead."""

    name = serializers.CharField()
    cron = serializers.CharField(help_text="Five fields, or a word such as `@daily`.")
    time_zone = serializers.CharField(default="UTC")
    concurrency_policy = serializers.CharField(default="allow", help_text="`allow`, `forbid` or `replace`.")
    starting_deadline_seconds = serializers.IntegerField(required=False, min_value=0)
    paused = serializers.BooleanField(default=False)
    job = serializers.JSONField(help_text="A manifest or a short form, a list of them, or a file's text.")


class RunJobSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = ["id", "name", "state", "message"]


class ScheduleRunSerializer(serializers.ModelSerializer[Run]):
    jobs = RunJobSerializer(source="visible_jobs", many=True)

    class Meta:
        model = Run
        fields = ["number", "due_at", "created_at", "actor", "outcome", "message", "jobs"]


class ScheduleSummarySerializer(serializers.ModelSerializer[Schedule]):
    description = serializers.CharField(source="in_words", help_text="When it runs, in words.")
    last_run = ScheduleRunSerializer(allow_null=True)

    class Meta:
        model = Schedule
        fields = [
            *("id", "name", "owner", "state", "message", "cron", "time_zone", "description"),
            *("concurrency_policy", "starting_deadline_seconds", "next_run_at", "last_run", "created_at"),
        ]


class ScheduleSerializer(ScheduleSummarySerializer):
    submitted = serializers.CharField(help_text="The jobs of a run, as text.")
    warnings = FindingSerializer(many=True)

    class Meta(ScheduleSummarySerializer.Meta):
        fields = [*ScheduleSummarySerializer.Meta.fields, "submitted", "warnings"]
