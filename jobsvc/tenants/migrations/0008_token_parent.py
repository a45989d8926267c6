import django.db.models.deletion
from django.db import migrations, models

FIND_PARENTS = """
UPDATE tenants_token token SET parent_id = parent.id
FROM tenants_auditentry entry, tenants_token parent
WHERE entry.action = 'token.create' AND entry.detail->>'id' = token.id::text AND entry.detail->>'token' = parent.id::text
"""
REVOKE_DESCENDANTS = """
WITH RECURSIVE ended AS (
    SELECT id FROM tenants_token WHERE revoked_at IS NOT NULL
    UNION SELECT child.id FROM tenants_token child JOIN ended ON child.parent_id = ended.id
)
UPDATE tenants_token SET revoked_at = now() WHERE revoked_at IS NULL AND id IN (SELECT id FROM ended)
"""
LOWER_TO_MAKERS_ROLE = """
WITH roles AS (SELECT ARRAY['viewer', 'submitter', 'approver', 'admin']::varchar[] AS ranked)
UPDATE tenants_token token SET role = member.role
FROM tenants_membership member, auth_user maker, roles
WHERE (member.user_id, member.tenant_id) = (token.user_id, token.tenant_id) AND token.revoked_at IS NULL
    AND maker.id = token.user_id AND NOT maker.is_superuser
    AND array_position(ranked, member.role) < array_position(ranked, token.role)
"""


class Migration(migrations.Migration):
    dependencies = [("tenants", "0007_walls"), ("auth", "0012_alter_user_first_name_max_length")]

    operations = [
        migrations.AddField(
            model_name="token",
            name="parent",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="tenants.token",
            ),
        ),
        migrations.RunSQL(
            # The column's index is built last, which PostgreSQL refuses while checks are pending.
            ["SET CONSTRAINTS ALL IMMEDIATE", FIND_PARENTS, REVOKE_DESCENDANTS, LOWER_TO_MAKERS_ROLE],
            migrations.RunSQL.noop,
        ),
    ]
