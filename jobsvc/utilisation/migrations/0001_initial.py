import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0014_measuring"),
        ("tenants", "0013_measuring"),
    ]

    operations = [
        migrations.CreateModel(
            name="Measurement",
            fields=[
                (
                    "attempt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="jobs.attempt",
                    ),
                ),
                ("measured_at", models.DateTimeField()),
                ("pods", models.JSONField(default=dict)),
                ("unsampled", models.JSONField(default=dict)),
                ("sampled_at", models.DateTimeField(null=True)),
                ("latest", models.JSONField(default=dict)),
                ("idle_from", models.DateTimeField(null=True)),
                ("idle_until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="tenants.cluster",
                    ),
                ),
                ("error", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("cpu_cores", models.FloatField(null=True)),
                ("memory_bytes", models.FloatField(null=True)),
                ("gpu_percent", models.FloatField(null=True)),
                ("gpu_memory_bytes", models.FloatField(null=True)),
                (
                    "attempt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.attempt"
                    ),
                ),
            ],
        ),
    ]
