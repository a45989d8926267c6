from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_admission")]

    operations = [migrations.AddField("job", "retries_spent", models.PositiveIntegerField(default=0))]
