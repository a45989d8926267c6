import re

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from jobsvc.specs.policy.terms import Level, Policy
from jobsvc.specs.resources import Amounts, parse_amounts
from jobsvc.specs.target import Target
from jobsvc.tenants.models.clusters import Cluster
from jobsvc.tenants.models.policy import POLICY_FIELDS

# Keeps a tenant called `default` or `kube-system` out of those namespaces.
NAMESPACE_PREFIX = "jobsvc-"
# Kubernetes' own, other tenants', and the one that usually holds the service's secrets.
RESERVED_NAMESPACE = re.compile(rf"kube-|{NAMESPACE_PREFIX}|jobsvc\Z")
dns_label = RegexValidator(
    r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?\Z",
    "Use lower-case letters, digits and hyphens, and begin and end with a letter or digit.",
)


class Placement(models.Model):
    """A tenant's share of one cluster. A job is bound to one when it is admitted."""

    tenant = models.ForeignKey("Tenant", models.PROTECT, related_name="placements", db_index=False)
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="placements", db_index=False)
    namespace = models.CharField(max_length=63, blank=True, validators=[dns_label])
    owns_namespace = models.BooleanField(default=False)
    # The Pod Security level that the label of a namespace which is not ours enforced when we last looked.
    namespace_security = models.CharField(max_length=20, default=Level.PRIVILEGED.value)
    # Resource names and "jobs", each with its limit. `quota.limits_for` says what holds for the others.
    quota = models.JSONField(default=dict, blank=True)
    # For some of the quota's resources, the most that it may hold with what its preemptible jobs borrow.
    borrow_up_to = models.JSONField(default=dict, blank=True)

    # Raised by whatever changes how the namespace should be. It is up to date while the two are equal.
    generation = models.PositiveBigIntegerField(default=1)
    observed_generation = models.PositiveBigIntegerField(default=0)
    observed_at = models.DateTimeField(null=True, blank=True)
    # Why the cluster refused the last try to bring it up to date.
    last_error = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "cluster"], name="one_placement_per_cluster"),
            models.UniqueConstraint(fields=["cluster", "namespace"], name="one_placement_per_namespace"),
        ]

    def __str__(self) -> str:
        return f"{self.namespace} on {self.cluster}"

    def clean(self) -> None:
        if not self.namespace:
            self.namespace, self.owns_namespace = NAMESPACE_PREFIX + self.tenant.name, True
        elif not self.owns_namespace and RESERVED_NAMESPACE.match(self.namespace):
            message = (
                "The name jobsvc and those that begin with kube- or jobsvc- are reserved; choose another."
            )
            raise ValidationError({"namespace": ValidationError(message, code="reserved")})

    @property
    def ceiling(self) -> Amounts:
        """Its quota, raised by what it may borrow."""
        quota, most = parse_amounts(self.quota), parse_amounts(self.borrow_up_to)
        return {name: max(limit, most.get(name, limit)) for name, limit in quota.items()}

    @property
    def is_ready(self) -> bool:
        return self.observed_generation == self.generation

    @property
    def was_ever_ready(self) -> bool:
        return self.observed_generation > 0

    @property
    def policy(self) -> Policy:
        fields = {name: getattr(self.tenant, name) for name in POLICY_FIELDS}
        return Policy(**fields, namespace_security=self.namespace_security, cluster=self.cluster.terms)

    @property
    def target(self) -> Target:
        """Today's settings. An attempt keeps those of its launch."""
        cluster = self.cluster
        target = Target(
            namespace=self.namespace,
            served=cluster.served,
            prefer_pods=cluster.backend == Cluster.Backend.PODS,
            gang_scheduler=cluster.gang_scheduler,
            scheduler_name=cluster.scheduler_name,
            default_queue=cluster.default_queue,
            cluster_domain=cluster.domain,
            default_backoff_limit=cluster.default_backoff_limit,
            helper_image=cluster.busybox,
        )
        return self.policy.narrow(target)
