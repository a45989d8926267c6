import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import jobsvc.encryption

FIND_MAKERS = """
UPDATE jobs_webhook webhook SET made_by_id = maker.id
FROM tenants_auditentry entry JOIN auth_user maker ON maker.username = entry.user
WHERE entry.action = 'webhook.create' AND entry.detail->>'id' = webhook.id::text
"""
# An approval from before this counts for the rules as they are now.
NOTE_APPROVALS = """
UPDATE jobs_job job SET approved_under = (
    SELECT coalesce(jsonb_agg(to_jsonb(rule) - 'id' - 'tenant_id' - 'name'), '[]')
    FROM tenants_approvalrule rule WHERE rule.tenant_id = job.tenant_id
)
WHERE finished_at IS NULL AND EXISTS (SELECT FROM jobs_event WHERE job_id = job.id AND reason = 'approved')
"""


def encrypt_secrets(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    webhooks = apps.get_model("jobs", "Webhook").objects
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT id, secret FROM jobs_webhook")
        for pk, secret in cursor.fetchall():
            webhooks.filter(pk=pk).update(secret=secret)


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0007_log_store_error"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(model_name="job", name="approved_under", field=models.JSONField(default=list)),
        migrations.AddField(
            model_name="webhook",
            name="made_by",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="webhook", name="secret", field=jobsvc.encryption.EncryptedField(editable=False)
        ),
        # The new column's index is built last, which PostgreSQL refuses while checks are pending.
        migrations.RunSQL(["SET CONSTRAINTS ALL IMMEDIATE", FIND_MAKERS, NOTE_APPROVALS]),
        migrations.RunPython(encrypt_secrets),
    ]
