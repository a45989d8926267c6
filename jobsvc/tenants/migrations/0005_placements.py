import django.core.validators
from django.db import migrations, models

import jobsvc.tenants.models.clusters

# A namespace that was ready stays so, and is checked again by the first polls.
ONE_FOR_EACH_TENANT = """
    INSERT INTO tenants_placement (
        tenant_id, cluster_id, namespace, owns_namespace, namespace_security, quota,
        generation, observed_generation, observed_at
    )
    SELECT id, cluster_id, namespace, owns_namespace, namespace_security, quota, 1, namespace_ready::int, 'epoch'
    FROM tenants_tenant ORDER BY id;
    SET CONSTRAINTS ALL IMMEDIATE
"""
MOVED = ["cluster", "namespace", "owns_namespace", "namespace_ready", "namespace_security", "quota"]


class Migration(migrations.Migration):
    dependencies = [("tenants", "0004_more_workers_by_default")]

    operations = [
        migrations.CreateModel(
            name="Placement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        "tenants.tenant", models.PROTECT, related_name="placements", db_index=False
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        "tenants.cluster", models.PROTECT, related_name="placements", db_index=False
                    ),
                ),
                (
                    "namespace",
                    models.CharField(
                        blank=True,
                        max_length=63,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z0-9]([-a-z0-9]*[a-z0-9])?\\Z",
                                "Use lower-case letters, digits and hyphens, and begin and end with a letter or digit.",
                            )
                        ],
                    ),
                ),
                ("owns_namespace", models.BooleanField(default=False)),
                ("namespace_security", models.CharField(default="privileged", max_length=20)),
                ("quota", models.JSONField(blank=True, default=dict)),
                ("generation", models.PositiveBigIntegerField(default=1)),
                ("observed_generation", models.PositiveBigIntegerField(default=0)),
                ("observed_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "cluster"), name="one_placement_per_cluster"),
                    models.UniqueConstraint(
                        fields=("cluster", "namespace"), name="one_placement_per_namespace"
                    ),
                ],
            },
        ),
        migrations.RunSQL(ONE_FOR_EACH_TENANT),
        migrations.RemoveConstraint("tenant", "one_tenant_per_namespace"),
        *(migrations.RemoveField("tenant", name) for name in MOVED),
        migrations.RenameField("cluster", "retry_at", "next_poll_at"),
        migrations.AlterField(
            "cluster",
            "gang_scheduler",
            models.CharField(
                choices=jobsvc.tenants.models.clusters.gang_schedulers, default="none", max_length=20
            ),
        ),
    ]
