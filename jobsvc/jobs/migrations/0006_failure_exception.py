from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0005_retries_spent")]

    operations = [
        migrations.AddField(
            "failure",
            "exception",
            models.TextField(blank=True, db_default="", default="", help_text="What the program raised."),
        )
    ]
