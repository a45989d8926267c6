"""How much a pod or a job asks for, counted as the scheduler and quotas count it."""

from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal

from jobsvc.specs.accelerators import count_gpus, is_gpu
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import CLAIMED_GPUS_ANNOTATION
from jobsvc.specs.plan import Plan
from jobsvc.specs.quantities import format_quantity, parse_quantity
from jobsvc.specs.target import Target

Amounts = dict[str, Decimal]
GPU = "nvidia.com/gpu"
# What the claims that are made for a job ask for.
STORAGE = "storage"
# The ways in which an entry of a pod's `resourceClaims` names its devices.
CLAIM_KEYS = ("resourceClaimTemplateName", "resourceClaimName")


def is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage", STORAGE) or resource.startswith("hugepages-")


def container_requests(container: Json) -> Amounts:
    """A limit stands in for a request that is not given."""
    resources = container.get("resources", {})
    return parse_amounts(resources.get("limits", {}) | resources.get("requests", {}))


def container_gpus(container: Json) -> int:
    """How many processes it has a GPU for."""
    return int(sum(amount for name, amount in container_requests(container).items() if is_gpu(name)))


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


def claimed_devices(pod_spec: Json, target: Target) -> Amounts:
    """What the pod's `resourceClaims` count for."""
    names = (claim[key] for claim in pod_spec.get("resourceClaims", ()) for key in CLAIM_KEYS if key in claim)
    return add_up(*(parse_amounts(target.device_claims.get(name, {})) for name in names))


def claimed_gpus(pod: Json) -> int:
    """Of a pod in the cluster, whose requests do not show them."""
    noted = pod["metadata"].get("annotations", {}).get(CLAIMED_GPUS_ANNOTATION, "")
    return int(noted) if noted.isdecimal() else 0


def job_requests(plan: Plan) -> Amounts:
    """All the job's pods together, with an elastic role at its largest and a gang's larger placeholders."""
    total: Amounts = defaultdict(Decimal, plan.gang.extra_requests)
    for role in plan.roles:
        for name, amount in _pod_charges(role.template["spec"], plan.target).items():
            total[name] += amount * role.most_replicas
    return {name: amount for name, amount in total.items() if amount}


def job_gpus(plan: Plan) -> int:
    """Pod by pod, as each that asks only for a share of a GPU counts as one."""
    return count_gpus(plan.gang.extra_requests) + sum(
        count_gpus(_pod_charges(role.template["spec"], plan.target)) * role.most_replicas
        for role in plan.roles
    )


def _pod_charges(pod_spec: Json, target: Target) -> Amounts:
    return add_up(pod_requests(pod_spec), claimed_devices(pod_spec, target))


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
