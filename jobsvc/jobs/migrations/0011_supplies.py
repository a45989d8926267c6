from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0010_stalls_and_faults"),
    ]

    operations = [
        migrations.AddField(
            model_name="jobspec",
            name="supplies",
            field=models.JSONField(db_default=models.Value({}, models.JSONField()), default=dict),
        ),
    ]
