from django.core.management import call_command
from django.db import migrations


def create_cache_table(apps, schema_editor):
    call_command("createcachetable", "jobsvc_cache", database=schema_editor.connection.alias)


class Migration(migrations.Migration):
    dependencies = [("tenants", "0004_policy")]

    operations = [migrations.RunPython(create_cache_table, migrations.RunPython.noop)]
