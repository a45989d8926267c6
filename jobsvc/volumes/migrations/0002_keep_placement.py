import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("volumes", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="volume",
            name="placement",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="volumes",
                to="tenants.placement",
            ),
        ),
    ]
