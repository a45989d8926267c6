from django.db import migrations, models

PHASES = [(name, name.capitalize()) for name in ("launching", "launched", "stopping", "stopped", "removed")]
FILL = """
    UPDATE jobs_job job SET placement_id = placement.id
    FROM tenants_placement placement
    WHERE placement.tenant_id = job.tenant_id
        AND (attempt > 0 OR due_at IS NOT NULL OR state IN ('starting', 'running', 'stopping'));

    UPDATE jobs_job SET starts_suspended = true WHERE state = 'awaiting_approval' AND requested = 'suspended';

    UPDATE jobs_attempt attempt SET
        placement_id = job.placement_id,
        target = spec.target,
        phase = CASE
            WHEN removed_at IS NOT NULL THEN 'removed'
            WHEN stopped_at IS NOT NULL THEN 'stopped'
            WHEN ended_at IS NOT NULL THEN 'stopping'
            WHEN launched_at IS NOT NULL THEN 'launched'
            ELSE 'launching'
        END
    FROM jobs_job job JOIN jobs_jobspec spec ON spec.job_id = job.id
    WHERE job.id = attempt.job_id;

    SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_index_outcomes"), ("tenants", "0005_placements")]

    operations = [
        migrations.RemoveIndex("job", "job_due"),
        migrations.RenameField("job", "failed_turns", "errors_in_a_row"),
        migrations.RenameField("attempt", "owner", "resource"),
        migrations.AddField(
            "job",
            "placement",
            models.ForeignKey(
                "tenants.placement", models.PROTECT, null=True, related_name="jobs", db_index=False
            ),
        ),
        migrations.AddField("job", "starts_suspended", models.BooleanField(default=False)),
        migrations.AddField(
            "attempt",
            "placement",
            models.ForeignKey(
                "tenants.placement", models.PROTECT, null=True, related_name="+", db_index=False
            ),
        ),
        migrations.AddField("attempt", "target", models.JSONField(default=dict), preserve_default=False),
        migrations.AddField(
            "attempt", "phase", models.CharField(choices=PHASES, default="launching", max_length=20)
        ),
        migrations.AddField("attempt", "ended_by", models.CharField(blank=True, max_length=64)),
        migrations.RunSQL(FILL),
        migrations.AlterField(
            "attempt",
            "placement",
            models.ForeignKey("tenants.placement", models.PROTECT, related_name="+", db_index=False),
        ),
        migrations.RemoveField("job", "requested"),
        *(migrations.RemoveField("attempt", name) for name in ("launched_at", "stopped_at", "removed_at")),
        migrations.AddIndex(
            "job",
            models.Index(
                fields=["placement", "due_at"], condition=models.Q(due_at__isnull=False), name="job_due"
            ),
        ),
    ]
