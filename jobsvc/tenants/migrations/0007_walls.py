from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0006_safe_policy_defaults")]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="allow_metadata",
            field=models.BooleanField(
                default=False,
                help_text="For workload identity. Unless the cloud hides them, pods get the node's credentials too.",
                verbose_name="pods may reach the cloud's metadata address",
            ),
        ),
        # The next poll gives each namespace its RoleBinding and its egress rules.
        migrations.RunSQL("UPDATE tenants_placement SET generation = generation + 1", migrations.RunSQL.noop),
    ]
