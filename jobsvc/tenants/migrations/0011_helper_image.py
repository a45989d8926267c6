from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0010_sharing"),
    ]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="helper_image",
            field=models.CharField(
                blank=True,
                help_text="A busybox that unpacks code and reaches volumes. Blank: JOBSVC_HELPER_IMAGE.",
                max_length=500,
            ),
        ),
    ]
