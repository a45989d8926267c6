import uuid

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import jobsvc.tenants.models.clusters
import jobsvc.tenants.models.policy


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("only", models.BooleanField(default=True, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                (
                    "is_default",
                    models.BooleanField(
                        default=False, help_text="New tenants go here unless told otherwise."
                    ),
                ),
                (
                    "kubeconfig",
                    models.CharField(
                        blank=True,
                        help_text="A file's path on the service's hosts. Blank: $KUBECONFIG, or the pod's service account.",
                        max_length=500,
                    ),
                ),
                (
                    "context",
                    models.CharField(
                        blank=True, help_text="Blank: the file's current context.", max_length=200
                    ),
                ),
                (
                    "domain",
                    models.CharField(
                        default="cluster.local", help_text="The cluster's DNS domain.", max_length=100
                    ),
                ),
                (
                    "backend",
                    models.CharField(
                        choices=[
                            ("auto", "The kind's operator where it is installed, otherwise plain pods"),
                            ("pods", "Plain pods"),
                        ],
                        default="auto",
                        max_length=20,
                    ),
                ),
                (
                    "gang_scheduler",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("volcano", "Volcano"),
                            ("yunikorn", "YuniKorn"),
                            ("coscheduling", "Coscheduling"),
                            ("kueue", "Kueue"),
                        ],
                        default="none",
                        max_length=20,
                    ),
                ),
                (
                    "scheduler_name",
                    models.CharField(
                        blank=True,
                        help_text="The gang scheduler's schedulerName, if not its usual one.",
                        max_length=63,
                    ),
                ),
                (
                    "default_queue",
                    models.CharField(
                        blank=True,
                        help_text="The gang scheduler's queue for jobs that name none.",
                        max_length=253,
                    ),
                ),
                (
                    "default_backoff_limit",
                    models.PositiveIntegerField(default=6, help_text="For jobs that set none."),
                ),
                (
                    "max_disruptions",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="New attempts that a job gets after evictions, preemptions and lost nodes.",
                    ),
                ),
                (
                    "start_grace_seconds",
                    models.PositiveIntegerField(
                        default=300,
                        help_text="How long a start that cannot heal, such as a missing image, is kept trying.",
                    ),
                ),
                (
                    "finish_grace_seconds",
                    models.PositiveIntegerField(
                        default=10, help_text="How long the other pods may run on once a job has succeeded."
                    ),
                ),
                (
                    "leftover_seconds",
                    models.PositiveIntegerField(
                        default=3600, help_text="How long a finished job's pods stay, when it sets no TTL."
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveSmallIntegerField(
                        default=3,
                        help_text="Worker processes that may launch and stop jobs here at the same time.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "requests_per_second",
                    models.PositiveIntegerField(
                        default=1000,
                        help_text="What those processes may ask of the API server together. Polls and logs come on top.",
                        validators=[django.core.validators.MinValueValidator(10)],
                    ),
                ),
                (
                    "log_reads_per_second",
                    models.PositiveSmallIntegerField(
                        default=50,
                        help_text="How many logs may be copied each second. A copy takes two requests to the API server.",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "served",
                    models.JSONField(
                        default=jobsvc.tenants.models.clusters.built_in_kinds,
                        editable=False,
                        verbose_name="job kinds served",
                    ),
                ),
                ("discovered_at", models.DateTimeField(editable=False, null=True)),
                ("polled_at", models.DateTimeField(editable=False, null=True)),
                ("unreachable_since", models.DateTimeField(editable=False, null=True)),
                ("retry_at", models.DateTimeField(editable=False, null=True)),
                ("last_error", models.TextField(blank=True, editable=False)),
                ("unknown_objects", models.PositiveIntegerField(default=0, editable=False)),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)),
                        fields=("is_default",),
                        name="one_default_cluster",
                        violation_error_message="Another cluster is the default.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "pod_security",
                    models.CharField(
                        choices=[
                            ("privileged", "privileged"),
                            ("baseline", "baseline"),
                            ("restricted", "restricted"),
                        ],
                        default="baseline",
                        help_text="Also the label of a namespace that the service created.",
                        max_length=20,
                        verbose_name="Pod Security level",
                    ),
                ),
                (
                    "allowed_registries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^(\\*|(localhost|[a-zA-Z0-9-]+(?=[.:]))(\\.[a-zA-Z0-9-]+)*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*)\\Z",
                                    "Use *, or a host with an optional path and no tag, such as docker.io/pytorch.",
                                )
                            ],
                        ),
                        default=jobsvc.tenants.models.policy.any_name,
                        help_text="Hosts, each with an optional path, such as docker.io/pytorch; * is any.",
                        size=None,
                    ),
                ),
                (
                    "allowed_service_accounts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^(\\*|[\\w.:#/@-]+)\\Z",
                                    "Use a whole name, or * for any; there are no patterns.",
                                )
                            ],
                        ),
                        default=jobsvc.tenants.models.policy.default_account,
                        help_text="Their names; * is any.",
                        size=None,
                    ),
                ),
                (
                    "allow_tokens",
                    models.BooleanField(
                        default=False,
                        help_text="Whether pods may hold credentials for the cluster.",
                        verbose_name="allow service account tokens",
                    ),
                ),
                (
                    "allowed_secrets",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^(\\*|[\\w.:#/@-]+)\\Z",
                                    "Use a whole name, or * for any; there are no patterns.",
                                )
                            ],
                        ),
                        blank=True,
                        default=list,
                        help_text="Secrets that jobs may use although named like a job's ssh keys or a token, such as git-ssh.",
                        size=None,
                    ),
                ),
                (
                    "allowed_priority_classes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^(\\*|[\\w.:#/@-]+)\\Z",
                                    "Use a whole name, or * for any; there are no patterns.",
                                )
                            ],
                        ),
                        blank=True,
                        default=jobsvc.tenants.models.policy.any_name,
                        help_text="Their names; * is any that does not begin with system-.",
                        size=None,
                    ),
                ),
                (
                    "allowed_queues",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^(\\*|[\\w.:#/@-]+)\\Z",
                                    "Use a whole name, or * for any; there are no patterns.",
                                )
                            ],
                        ),
                        blank=True,
                        default=jobsvc.tenants.models.policy.any_name,
                        help_text="The gang scheduler's queues; * is any. Without *, the first is the default.",
                        size=None,
                    ),
                ),
                (
                    "allowed_tolerations",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^(\\*|[\\w.:#/@-]+)\\Z",
                                    "Use a whole name, or * for any; there are no patterns.",
                                )
                            ],
                        ),
                        blank=True,
                        default=jobsvc.tenants.models.policy.any_name,
                        help_text="Keys of taints; * is any but those of control planes and unfit nodes, and all is every one.",
                        size=None,
                    ),
                ),
                (
                    "allowed_storage_classes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=253,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^(\\*|[\\w.:#/@-]+)\\Z",
                                    "Use a whole name, or * for any; there are no patterns.",
                                )
                            ],
                        ),
                        blank=True,
                        default=jobsvc.tenants.models.policy.any_name,
                        help_text="For claims that a job has made for it; * is any.",
                        size=None,
                    ),
                ),
                (
                    "max_priority",
                    models.PositiveIntegerField(default=1000, help_text="The highest jobsvc/priority."),
                ),
                (
                    "default_run_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The deadline of a job that sets none. Blank: the longest run time.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_run_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The longest deadline. Blank: none.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "max_grace_seconds",
                    models.PositiveIntegerField(
                        default=3600, help_text="The longest terminationGracePeriodSeconds."
                    ),
                ),
                (
                    "default_cpu",
                    models.CharField(
                        blank=True,
                        default="50m",
                        help_text="The request of a container that has none.",
                        max_length=20,
                        validators=[jobsvc.tenants.models.policy.a_quantity],
                        verbose_name="default CPU",
                    ),
                ),
                (
                    "default_memory",
                    models.CharField(
                        blank=True,
                        default="64Mi",
                        help_text="The request of a container that has none.",
                        max_length=20,
                        validators=[jobsvc.tenants.models.policy.a_quantity],
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=56,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z0-9]([-a-z0-9]*[a-z0-9])?\\Z",
                                "Use lower-case letters, digits and hyphens, and begin and end with a letter or digit.",
                            )
                        ],
                    ),
                ),
                (
                    "namespace",
                    models.CharField(
                        blank=True,
                        help_text="An existing namespace. Blank: the service creates jobsvc-<name>.",
                        max_length=63,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z0-9]([-a-z0-9]*[a-z0-9])?\\Z",
                                "Use lower-case letters, digits and hyphens, and begin and end with a letter or digit.",
                            )
                        ],
                    ),
                ),
                ("owns_namespace", models.BooleanField(default=False, editable=False)),
                ("namespace_ready", models.BooleanField(default=False, editable=False)),
                ("namespace_security", models.CharField(default="privileged", editable=False, max_length=20)),
                ("quota", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tenants",
                        to="tenants.cluster",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("submitter", "Submitter"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        default="submitter",
                        max_length=20,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=200)),
                ("user", models.CharField(max_length=150)),
                ("via", models.CharField(max_length=20)),
                ("action", models.CharField(max_length=50)),
                ("subject", models.CharField(blank=True, max_length=300)),
                ("detail", models.JSONField(default=dict)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="audit",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
            },
        ),
        migrations.CreateModel(
            name="ApprovalRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "gpus_above",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="more GPUs than"),
                ),
                (
                    "run_seconds_above",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="A job with no deadline may.",
                        null=True,
                        verbose_name="may run longer than (seconds)",
                    ),
                ),
                ("priority_above", models.IntegerField(blank=True, null=True, verbose_name="priority above")),
                (
                    "kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=50), blank=True, default=list, size=None
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approval_rules",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("viewer", "Viewer"),
                            ("submitter", "Submitter"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        max_length=20,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="made by",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.AddConstraint(
            model_name="tenant",
            constraint=models.UniqueConstraint(
                fields=("cluster", "namespace"),
                name="one_tenant_per_namespace",
                violation_error_message="Another tenant has this namespace.",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("tenant", "user"), name="one_role_per_tenant"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["tenant", "-id"], name="audit_by_tenant"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["user", "-id"], name="audit_by_user"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["action", "-id"], name="audit_by_action"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["subject", "-id"], name="audit_by_subject"),
        ),
        migrations.AddConstraint(
            model_name="approvalrule",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="unique_rule_name"),
        ),
        migrations.AddConstraint(
            model_name="token",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("role", ""), ("tenant", None)),
                    models.Q(
                        ("role__in", ["viewer", "submitter", "approver", "admin"]), ("tenant__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="service_tokens_have_a_role",
            ),
        ),
    ]
