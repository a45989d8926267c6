"""What a tenant has, and what is free, on each of its clusters. It tells of other tenants only in sums."""

from dataclasses import dataclass
from decimal import Decimal

from jobsvc.jobs.admission.order import less
from jobsvc.jobs.admission.totals import jobs_in, jobs_on, total
from jobsvc.specs.accelerators import is_accelerator
from jobsvc.specs.resources import Amounts, format_resources
from jobsvc.tenants.models import Placement, Tenant

ALWAYS_SHOWN = ("cpu", "memory")


@dataclass(frozen=True)
class Capacity:
    placement: Placement
    # The whole cluster's. They name only the resources whose amount is known.
    capacity: dict[str, str]
    free: dict[str, str]
    lent: dict[str, str]
    # The tenant's own.
    in_use: dict[str, str]
    borrowed: dict[str, str]

    @property
    def resources(self) -> list[str]:
        """Accelerators first."""
        names = {*self.capacity, *self.placement.quota}
        return sorted(names, key=lambda name: (not is_accelerator(name), name))


def capacity_of(tenant: Tenant) -> list[Capacity]:
    return [capacity_on(placement) for placement in tenant.all_placements]


def capacity_on(placement: Placement) -> Capacity:
    cluster = placement.cluster
    whole: Amounts = {
        name: amount
        for name, amount in cluster.whole.items()
        if name in ALWAYS_SHOWN or name in cluster.capacity or (amount and is_accelerator(name))
    }
    free = less(whole, total(jobs_in(cluster)))
    lent = total(jobs_in(cluster).filter(preemptible=True, borrowed=True))
    return Capacity(
        placement,
        capacity=_rounded_down(whole),
        free=_rounded_down({name: max(amount, Decimal(0)) for name, amount in free.items()}),
        lent=format_resources({name: lent.get(name, Decimal(0)) for name in whole}),
        in_use=format_resources(total(jobs_on(placement))),
        borrowed=format_resources(total(jobs_on(placement).filter(borrowed=True))),
    )


def _rounded_down(amounts: Amounts) -> dict[str, str]:
    """Nodes give their memory in odd numbers of KiB."""
    memory = amounts.get("memory", Decimal(0))
    unit = 2**30 if memory >= 10 * 2**30 else 2**20
    return format_resources(amounts | {"memory": memory // unit * unit} if memory else amounts)
