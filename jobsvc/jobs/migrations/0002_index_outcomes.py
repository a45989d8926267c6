from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    # Jobs can be written while the index is built.
    atomic = False

    dependencies = [("jobs", "0001_initial")]

    operations = [
        AddIndexConcurrently(
            model_name="job",
            index=models.Index(
                condition=models.Q(("deleted_at", None), ("finished_at__isnull", False)),
                fields=["state", "finished_at"],
                name="any_job_by_outcome",
            ),
        ),
    ]
