import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0011_supplies"),
        ("tenants", "0011_helper_image"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="conditions",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="webhook",
            name="channel",
            field=models.CharField(
                choices=[("webhook", "Webhook"), ("slack", "Slack"), ("email", "Email")],
                db_default="webhook",
                default="webhook",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="events",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=20), blank=True, db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="owner",
            field=models.CharField(blank=True, db_default="", max_length=200),
        ),
        migrations.AddField(
            model_name="webhook",
            name="owner_token",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="tenants.token",
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="site",
            field=models.CharField(blank=True, db_default="", max_length=300),
        ),
    ]
