from typing import Any

import django.contrib.postgres.fields
import django.core.validators
from django.db import migrations, models

import jobsvc.tenants.models.clusters
import jobsvc.tenants.models.policy


def keep_what_tenants_had(apps: Any, schema_editor: Any) -> None:
    """Nothing judged these before."""
    apps.get_model("tenants", "Tenant").objects.update(
        allowed_volume_types=["*"],
        allowed_runtime_classes=["*"],
        allowed_networks=["*"],
        allowed_device_claims=["*"],
    )


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0005_placements"),
    ]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="default_priority",
            field=models.IntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="cluster",
            name="open_taints",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[\\w.:#/@-]+)\\Z", "Use a whole name, or * for any; there are no patterns."
                        )
                    ],
                ),
                blank=True,
                default=jobsvc.tenants.models.clusters.accelerator_taints,
                help_text="Keys of the taints that jobs may tolerate where their tenant's policy says @cluster.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="cluster",
            name="priority_classes",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_capabilities",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(?!CAP_|ALL\\Z)[A-Z_]+\\Z",
                            "Use one capability's name, in capitals and without CAP_, such as IPC_LOCK.",
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Exceptions to that level, such as IPC_LOCK.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_device_claims",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[a-z0-9.-]+=(none|[a-z0-9.-]+/[A-Za-z0-9_.-]+:[1-9][0-9]{0,5}))\\Z",
                            "Say what the claim counts for, as in two-gpus=nvidia.com/gpu:2 or fabric=none.",
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Claims or their templates, as NAME=RESOURCE:COUNT or NAME=none; * is any other, counted as nothing.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_host_namespaces",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(hostNetwork|hostPID|hostIPC)\\Z", "Use hostNetwork, hostPID, hostIPC."
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Exceptions to that level: hostNetwork, hostPID, hostIPC.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_host_paths",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(/(?!\\.\\.?(/|\\Z))[^/\\s,*]+)+\\Z",
                            "Use a whole path with no / at its end, such as /mnt/datasets.",
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Exceptions to that level: paths that pods may mount, exactly as written.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_networks",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[\\w.:#/@-]+)\\Z", "Use a whole name, or * for any; there are no patterns."
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Multus networks, as NAME or NAMESPACE/NAME; * is any.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_runtime_classes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[\\w.:#/@-]+)\\Z", "Use a whole name, or * for any; there are no patterns."
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Their names; * is any.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_volume_types",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[\\w.:#/@-]+)\\Z", "Use a whole name, or * for any; there are no patterns."
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Inline volumes that the node mounts: types such as nfs, or CSI drivers; * is any.",
                size=None,
            ),
        ),
        migrations.AlterField(
            model_name="tenant",
            name="allowed_priority_classes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[\\w.:#/@-]+)\\Z", "Use a whole name, or * for any; there are no patterns."
                        )
                    ],
                ),
                blank=True,
                default=jobsvc.tenants.models.policy.open_to_all,
                help_text="Their names; @cluster is those not above the default, and * any that does not begin with system-.",
                size=None,
            ),
        ),
        migrations.AlterField(
            model_name="tenant",
            name="allowed_queues",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[\\w.:#/@-]+)\\Z", "Use a whole name, or * for any; there are no patterns."
                        )
                    ],
                ),
                blank=True,
                default=list,
                help_text="Their names; * is any. Without *, the first is the default. Blank: the cluster's default queue.",
                size=None,
            ),
        ),
        migrations.AlterField(
            model_name="tenant",
            name="allowed_tolerations",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    max_length=253,
                    validators=[
                        django.core.validators.RegexValidator(
                            "^(\\*|[\\w.:#/@-]+)\\Z", "Use a whole name, or * for any; there are no patterns."
                        )
                    ],
                ),
                blank=True,
                default=jobsvc.tenants.models.policy.open_to_all,
                help_text="Keys of taints; @cluster is the cluster's open ones, * any but those of control planes and unfit nodes, and all every one.",
                size=None,
            ),
        ),
        migrations.AlterField(
            model_name="tenant",
            name="pod_security",
            field=models.CharField(
                choices=[
                    ("privileged", "privileged"),
                    ("baseline", "baseline"),
                    ("restricted", "restricted"),
                ],
                default="baseline",
                help_text="Also the label of a namespace that the service created, unless there are exceptions.",
                max_length=20,
                verbose_name="Pod Security level",
            ),
        ),
        migrations.RunPython(keep_what_tenants_had, migrations.RunPython.noop),
    ]
