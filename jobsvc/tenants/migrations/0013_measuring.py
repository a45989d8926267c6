import django.core.validators
from django.db import migrations, models

import jobsvc.tenants.models.monitoring


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0012_healing"),
    ]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="prices",
            field=models.JSONField(
                blank=True,
                db_default=models.Value({}, models.JSONField()),
                default=dict,
                help_text='For an hour of a device, a core or a GiB of memory: {"nvidia.com/gpu": 2.5, "cpu": 0.03}.',
                validators=[jobsvc.tenants.models.monitoring.some_prices],
            ),
        ),
        migrations.AddField(
            model_name="cluster",
            name="prometheus_labels",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text='If it holds several clusters, the labels of this one, such as cluster="east".',
                max_length=500,
                validators=[
                    django.core.validators.RegexValidator(
                        '^[a-zA-Z_][a-zA-Z0-9_]* *= *"[^"\\\\\\n]*"( *, *[a-zA-Z_][a-zA-Z0-9_]* *= *"[^"\\\\\\n]*")*\\Z',
                        'Write them as cluster="east", env="prod".',
                    )
                ],
            ),
        ),
        migrations.AddField(
            model_name="cluster",
            name="prometheus_token_file",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="A file on the service's hosts that holds a bearer token, if it needs one.",
                max_length=500,
            ),
        ),
        migrations.AddField(
            model_name="cluster",
            name="prometheus_url",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Its address. Blank: JOBSVC_PROMETHEUS_URL, if the cluster names no kubeconfig or context.",
                max_length=500,
                validators=[
                    django.core.validators.RegexValidator(
                        "^https?://[^\\s/@?#]+(/[^\\s?#]*)?\\Z",
                        "Use an address such as http://prometheus:9090, with no password.",
                    )
                ],
                verbose_name="Prometheus",
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="idle_gpu_seconds",
            field=models.PositiveIntegerField(
                db_default=1800,
                default=1800,
                help_text="A job whose GPUs are all idle for so long is flagged, and its owner is told.",
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="idle GPU seconds",
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="max_idle_gpu_seconds",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="A job whose GPUs are all idle for so long is stopped. Blank: never.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="max idle GPU seconds",
            ),
        ),
    ]
