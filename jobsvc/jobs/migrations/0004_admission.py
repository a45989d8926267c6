import hashlib
from typing import Any

from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models

from jobsvc.specs.resources import parse_amounts

QUEUED = models.Q(state="queued")
RANK = (models.F("priority") * -1, models.F("queued_at"), models.F("created_at"), models.F("id"))


def fill_amounts(apps: Any, schema_editor: object) -> None:
    """The reasons need nothing: with no applied quota, the first admission looks at every queued job."""
    jobs = apps.get_model("jobs", "Job").objects
    unfinished = list(jobs.filter(finished_at=None).only("resources"))
    for job in unfinished:
        job.amounts = {name: str(amount) for name, amount in parse_amounts(job.resources).items()}
        job.resource_set = hashlib.sha256(" ".join(sorted(job.resources)).encode()).hexdigest()[:32]
    jobs.bulk_update(unfinished, ["amounts", "resource_set"], batch_size=200)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_placements")]

    operations = [
        migrations.CreateModel(
            "AppliedQuota",
            [
                (
                    "placement",
                    models.OneToOneField(
                        "tenants.placement",
                        models.CASCADE,
                        primary_key=True,
                        related_name="applied_quota",
                        serialize=False,
                    ),
                ),
                ("quota", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            "Backlog",
            [
                (
                    "tenant",
                    models.OneToOneField(
                        "tenants.tenant", models.CASCADE, primary_key=True, related_name="+", serialize=False
                    ),
                ),
                ("most_unfinished", models.PositiveBigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            "Departure",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("job_id", models.UUIDField()),
                ("tenant", models.ForeignKey("tenants.tenant", models.CASCADE, related_name="+")),
            ],
        ),
        migrations.AddField("job", "amounts", models.JSONField(default=dict)),
        migrations.AddField("job", "resource_set", models.CharField(blank=True, max_length=32)),
        migrations.AddIndex(
            "job",
            models.Index(
                models.F("tenant"),
                models.F("resource_set"),
                *RANK,
                condition=QUEUED & ~models.Q(reason__in=["dependency", "exceeds_quota"]),
                name="job_in_line",
            ),
        ),
        migrations.AddIndex(
            "job",
            models.Index(
                models.F("tenant"),
                *RANK,
                condition=QUEUED & ~models.Q(reason__in=["dependency", "exceeds_quota", "quota"]),
                name="job_newly_queued",
            ),
        ),
        migrations.AddIndex(
            "job",
            GinIndex(
                fields=["depends_on"],
                condition=~models.Q(depends_on=[]),
                fastupdate=False,
                name="job_by_dependency",
            ),
        ),
        migrations.AddIndex(
            "job",
            models.Index(
                fields=["tenant"],
                condition=models.Q(state__in=["starting", "running", "stopping"]),
                name="job_holding_quota",
            ),
        ),
        migrations.RunPython(fill_amounts, migrations.RunPython.noop),
    ]
