from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.functional import cached_property  # A prefetch knows only Django's own.

from jobsvc.database.compiled import compiled
from jobsvc.specs.kinds import kind_names
from jobsvc.tenants.models.placements import NAMESPACE_PREFIX, Placement, dns_label
from jobsvc.tenants.models.policy import PolicyFields


@compiled
def _placements_of(tenant: int) -> models.QuerySet[Placement]:
    return Placement.objects.filter(tenant=tenant).select_related("cluster")


class Tenant(PolicyFields):
    name = models.CharField(max_length=63 - len(NAMESPACE_PREFIX), unique=True, validators=[dns_label])
    created_at = models.DateTimeField(auto_now_add=True)
    archived_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def all_placements(self) -> list[Placement]:
        """With their clusters. `WITH_PLACEMENTS` reads those of many tenants at once."""
        placements = _placements_of(self.pk)
        for placement in placements:
            placement.tenant = self
        return placements

    @property
    def placement(self) -> Placement:
        """The first, which is the one that a tenant's own cluster, namespace and quota stand for."""
        return self.all_placements[0]


WITH_PLACEMENTS = models.Prefetch(
    "placements", Placement.objects.select_related("cluster"), to_attr="all_placements"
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
