import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0013_healing"),
        ("tenants", "0013_measuring"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="usage",
            name="usage_counted_once",
        ),
        migrations.AddField(
            model_name="attempt",
            name="idle_spans",
            field=models.JSONField(db_default=models.Value([], models.JSONField()), default=list),
        ),
        migrations.AddField(
            model_name="attempt",
            name="is_idle",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="usage",
            name="accelerator",
            field=models.CharField(blank=True, db_default="", default="", max_length=320),
        ),
        migrations.AddField(
            model_name="usage",
            name="cluster",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="tenants.cluster",
            ),
        ),
        migrations.AddField(
            model_name="usage",
            name="job_name",
            field=models.CharField(blank=True, db_default="", default="", max_length=253),
        ),
        migrations.AddField(
            model_name="usage",
            name="labels",
            field=models.JSONField(db_default=models.Value({}, models.JSONField()), default=dict),
        ),
        migrations.AddField(
            model_name="usage",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("completed", "Completed"),
                    ("running", "Still running"),
                    ("stopped", "Cancelled or suspended"),
                    ("failed", "Failed"),
                    ("disrupted", "Lost to disruption"),
                    ("stalled", "Stalled"),
                    ("idle", "Idle"),
                    ("unknown", "Unknown"),
                ],
                db_default="unknown",
                default="unknown",
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="usage",
            index=models.Index(fields=["day"], name="any_usage_by_day"),
        ),
        migrations.AddConstraint(
            model_name="usage",
            constraint=models.UniqueConstraint(
                fields=("job_id", "attempt", "day", "outcome", "accelerator"), name="usage_counted_once"
            ),
        ),
    ]
