import re

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from jobsvc.specs.kinds import kind_names
from jobsvc.specs.policy.terms import Level, Policy
from jobsvc.specs.target import Target
from jobsvc.tenants.models.clusters import Cluster
from jobsvc.tenants.models.policy import POLICY_FIELDS, PolicyFields

# Keeps a tenant called `default` or `kube-system` out of those namespaces.
NAMESPACE_PREFIX = "jobsvc-"
# Kubernetes' own, other tenants', and the one that usually holds the service's secrets.
RESERVED_NAMESPACE = re.compile(rf"kube-|{NAMESPACE_PREFIX}|jobsvc\Z")
dns_label = RegexValidator(
    r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?\Z",
    "Use lower-case letters, digits and hyphens, and begin and end with a letter or digit.",
)


class Tenant(PolicyFields):
    name = models.CharField(max_length=63 - len(NAMESPACE_PREFIX), unique=True, validators=[dns_label])
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="tenants")
    namespace = models.CharField(
        max_length=63,
        blank=True,
        validators=[dns_label],
        help_text=f"An existing namespace. Blank: the service creates {NAMESPACE_PREFIX}<name>.",
    )
    owns_namespace = models.BooleanField(default=False, editable=False)
    namespace_ready = models.BooleanField(default=False, editable=False)
    # The Pod Security level that the label of a namespace which is not ours enforced when we last looked.
    namespace_security = models.CharField(max_length=20, default=Level.PRIVILEGED.value, editable=False)
    # Resource names and "jobs", each with its limit. What is not listed is not limited.
    quota = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "namespace"],
                name="one_tenant_per_namespace",
                violation_error_message="Another tenant has this namespace.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if not self.namespace:
            self.namespace, self.owns_namespace = NAMESPACE_PREFIX + self.name, True
        elif not self.owns_namespace and RESERVED_NAMESPACE.match(self.namespace):
            message = (
                "The name jobsvc and those that begin with kube- or jobsvc- are reserved; choose another."
            )
            raise ValidationError({"namespace": ValidationError(message, code="reserved")})
        super().clean()

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in (*POLICY_FIELDS, "namespace_security")})

    @property
    def target(self) -> Target:
        cluster = self.cluster
        return Target(
            namespace=self.namespace,
            served=cluster.served,
            prefer_pods=cluster.backend == Cluster.Backend.PODS,
            gang_scheduler=cluster.gang_scheduler,
            scheduler_name=cluster.scheduler_name,
            default_queue=self.policy.default_queue or cluster.default_queue,
            cluster_domain=cluster.domain,
            default_backoff_limit=cluster.default_backoff_limit,
            allow_tokens=self.allow_tokens,
        )


class ApprovalRule(models.Model):
    """Holds a job that meets all the conditions that are set. A rule with none holds every job."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="approval_rules")
    name = models.CharField(max_length=100)
    gpus_above = models.PositiveIntegerField("more GPUs than", null=True, blank=True)
    run_seconds_above = models.PositiveIntegerField(
        "may run longer than (seconds)", null=True, blank=True, help_text="A job with no deadline may."
    )
    priority_above = models.IntegerField("priority above", null=True, blank=True)
    kinds = ArrayField(models.CharField(max_length=50), default=list, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="unique_rule_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        # A misspelt kind would leave a rule that holds nothing.
        if unknown := set(self.kinds or ()) - set(kind_names()):
            raise ValidationError({"kinds": f"Use {', '.join(kind_names())}, not {min(unknown)}."})

    def holds(self, *, kind: str, gpus: int, run_seconds: int | None, priority: int) -> bool:
        return (
            (self.gpus_above is None or gpus > self.gpus_above)
            and (
                self.run_seconds_above is None or run_seconds is None or run_seconds > self.run_seconds_above
            )
            and (self.priority_above is None or priority > self.priority_above)
            and (not self.kinds or kind in self.kinds)
        )
