"""How much a pod or a job asks for, counted as the scheduler and quotas count it."""

from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal

from jobsvc.specs.findings import Json
from jobsvc.specs.plan import Plan
from jobsvc.specs.quantities import format_quantity, parse_quantity

Amounts = dict[str, Decimal]


def is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage", "storage") or resource.startswith("hugepages-")


def is_gpu(resource: str) -> bool:
    """Whole GPUs and MIG slices of any vendor, but not the memory or core shares of some plugins."""
    vendor, _, name = resource.partition("/")
    if vendor == "gpu.intel.com":
        return name in ("i915", "xe")
    return name in ("gpu", "gpu.shared") or name.startswith("mig-")


def container_requests(container: Json) -> Amounts:
    """A limit stands in for a request that is not given."""
    resources = container.get("resources", {})
    return _amounts(resources.get("limits", {}) | resources.get("requests", {}))


def container_gpus(container: Json) -> int:
    return int(sum(amount for name, amount in container_requests(container).items() if is_gpu(name)))


def pod_requests(pod_spec: Json) -> Amounts:
    sidecars: Amounts = {}
    stages = []
    for container in pod_spec.get("initContainers", ()):
        stages.append(_total(sidecars, container_requests(container)))
        if container.get("restartPolicy") == "Always":
            sidecars = stages[-1]
    peak = _total(sidecars, *map(container_requests, pod_spec.get("containers", ())))
    for stage in stages:
        peak |= {name: amount for name, amount in stage.items() if amount > peak.get(name, -1)}
    # A pod-level limit stands in for a request only where no container states one.
    own = pod_spec.get("resources", {})
    peak = _amounts(own.get("limits", {})) | peak | _amounts(own.get("requests", {}))
    return _total(peak, _amounts(pod_spec.get("overhead", {})))


def job_requests(plan: Plan) -> Amounts:
    """All the job's pods together, with an elastic role at its largest."""
    total: Amounts = defaultdict(Decimal)
    for role in plan.roles:
        for name, amount in pod_requests(role.template["spec"]).items():
            total[name] += amount * max(role.replicas, role.max_replicas or 0)
    return {name: amount for name, amount in total.items() if amount}


def format_resources(amounts: Mapping[str, Decimal]) -> dict[str, str]:
    return {name: format_quantity(amounts[name], in_bytes=is_bytes(name)) for name in sorted(amounts)}


def _amounts(quantities: Json) -> Amounts:
    return {name: parse_quantity(quantity) for name, quantity in quantities.items()}


def _total(*parts: Amounts) -> Amounts:
    total: Amounts = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = total.get(name, 0) + amount
    return total
