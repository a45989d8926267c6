from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.operations import TrigramExtension
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0007_logs_expire")]

    operations = [
        TrigramExtension(),
        migrations.AddIndex(
            model_name="job",
            index=GinIndex(fields=["name"], name="job_by_part_of_name", opclasses=["gin_trgm_ops"]),
        ),
    ]
