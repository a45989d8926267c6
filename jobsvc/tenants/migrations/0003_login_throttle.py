from django.core.management import call_command
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def create_cache_table(apps: object, schema_editor: BaseDatabaseSchemaEditor) -> None:
    call_command("createcachetable", "jobsvc_cache", database=schema_editor.connection.alias)


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_audit_is_append_only")]

    operations = [migrations.RunPython(create_cache_table, migrations.RunPython.noop)]
