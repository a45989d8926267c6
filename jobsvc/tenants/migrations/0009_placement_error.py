from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0008_token_parent")]

    operations = [migrations.AddField("placement", "last_error", models.TextField(blank=True))]
