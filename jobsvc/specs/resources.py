"""How much a pod or a job asks for, counted as the scheduler and quotas count it."""

from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal

from jobsvc.specs.findings import Json
from jobsvc.specs.plan import Plan
from jobsvc.specs.quantities import format_quantity, parse_quantity

Amounts = dict[str, Decimal]
GPU = "nvidia.com/gpu"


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
    return parse_amounts(resources.get("limits", {}) | resources.get("requests", {}))


def count_gpus(amounts: Amounts) -> int:
    return int(sum(amount for name, amount in amounts.items() if is_gpu(name)))


def container_gpus(container: Json) -> int:
    return count_gpus(container_requests(container))


def pod_requests(pod_spec: Json) -> Amounts:
    sidecars: Amounts = {}
    stages = []
    for container in pod_spec.get("initContainers", ()):
        stages.append(add_up(sidecars, container_requests(container)))
        if container.get("restartPolicy") == "Always":
            sidecars = stages[-1]
    peak = add_up(sidecars, *map(container_requests, pod_spec.get("containers", ())))
    for stage in stages:
        peak |= {name: amount for name, amount in stage.items() if amount > peak.get(name, -1)}
    # A pod-level limit stands in for a request only where no container states one.
    own = pod_spec.get("resources", {})
    peak = parse_amounts(own.get("limits", {})) | peak | parse_amounts(own.get("requests", {}))
    return add_up(peak, parse_amounts(pod_spec.get("overhead", {})))


def job_requests(plan: Plan) -> Amounts:
    """All the job's pods together, with an elastic role at its largest and a gang's larger placeholders."""
    total: Amounts = defaultdict(Decimal, plan.gang.extra_requests)
    for role in plan.roles:
        for name, amount in pod_requests(role.template["spec"]).items():
            total[name] += amount * role.most_replicas
    return {name: amount for name, amount in total.items() if amount}


def format_resources(amounts: Mapping[str, Decimal]) -> dict[str, str]:
    return {name: format_quantity(amounts[name], in_bytes=is_bytes(name)) for name in sorted(amounts)}


def parse_amounts(quantities: Json) -> Amounts:
    return {name: parse_quantity(quantity) for name, quantity in quantities.items()}


def add_up(*parts: Amounts) -> Amounts:
    summed: Amounts = {}
    for part in parts:
        for name, amount in part.items():
            summed[name] = summed.get(name, 0) + amount
    return summed
