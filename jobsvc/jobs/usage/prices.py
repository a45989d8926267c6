"""What usage costs at the prices that its clusters have now."""

from django.db.models import Case, F, FloatField, Sum, Value, When
from django.db.models.expressions import Combinable

from jobsvc.tenants.models import Cluster


def total_cost() -> Sum | None:
    """None unless some cluster has prices. What has no price costs nothing."""
    priced = Cluster.objects.exclude(prices={}).values_list("id", "prices")
    costs = [When(cluster=cluster_id, then=_cost(prices)) for cluster_id, prices in priced]
    return Sum(Case(*costs, default=0.0, output_field=FloatField())) if costs else None


def _cost(prices: dict[str, float]) -> Combinable:
    per_gpu = Case(
        *(When(accelerator=name, then=float(price)) for name, price in prices.items()), default=0.0
    )
    per_cpu, per_gib = (Value(float(prices.get(name, 0))) for name in ("cpu", "memory"))
    return F("gpu_hours") * per_gpu + F("cpu_hours") * per_cpu + F("memory_gib_hours") * per_gib
