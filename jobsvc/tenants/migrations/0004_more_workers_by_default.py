import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0003_login_throttle"),
    ]

    operations = [
        migrations.AlterField(
            model_name="cluster",
            name="concurrency",
            field=models.PositiveSmallIntegerField(
                default=5,
                help_text="Worker processes that may launch and stop jobs here at the same time.",
                validators=[django.core.validators.MinValueValidator(1)],
            ),
        ),
    ]
