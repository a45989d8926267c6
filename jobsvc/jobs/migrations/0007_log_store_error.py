from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0006_failure_exception")]

    operations = [migrations.AddField("log", "store_error", models.TextField(db_default=""))]
