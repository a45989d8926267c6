"""Rules for requests and limits."""

from decimal import Decimal

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.metadata import check_key
from jobsvc.specs.pods import entries
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report, did_you_mean
from jobsvc.specs.resources import format_resources, is_bytes, pod_requests

_STANDARD = ("cpu", "memory", "ephemeral-storage")
# Container runtimes refuse to start anything under a smaller limit.
MIN_MEMORY_LIMIT = 4 * 1024 * 1024


def check_amounts(amounts: Json, path: FieldPath, report: Report) -> None:
    """Any mapping from resource names to quantities."""
    for name, written in amounts.items():
        if name == "cpu":
            continue
        amount = parse_quantity(written)
        if is_bytes(name) and name != "storage":
            check_bytes(written, path / name, report)
        elif "/" not in name:
            hint = (
                "; did you mean nvidia.com/gpu?" if "gpu" in name.lower() else did_you_mean(name, _STANDARD)
            )
            message = f"must be {', '.join(_STANDARD)}, hugepages-SIZE or a name with a vendor's prefix{hint}"
            report.error(path / name, "unknown_resource", message)
        else:
            check_key(name, path / name, report)
            if amount != int(amount):
                message = f"must be a whole number, not {written}: such devices cannot be divided"
                report.error(path / name, "fractional", message)


def check_bytes(written: str | int, path: FieldPath, report: Report) -> None:
    # The API server itself writes 1.1Gi as 1181116006400m, so the suffix alone is no fault.
    amount = parse_quantity(written)
    if str(written).endswith("m") and 0 < amount < 1024 * 1024:
        message = (
            f"{written} is {amount:f} bytes, as m means a thousandth; did you mean {str(written)[:-1]}Mi?"
        )
        report.error(path, "millibytes", message)
        report.mark_broken(path)


def check_resources(resources: Json, path: FieldPath, report: Report) -> None:
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    check_amounts(requests, path / "requests", report)
    check_amounts(limits, path / "limits", report)
    if 0 < parse_quantity(limits.get("memory", 0)) < MIN_MEMORY_LIMIT:
        written = limits["memory"]
        hint = f"; did you mean {written}Mi or {written}Gi?" if str(written)[-1].isdigit() else ""
        message = f"{written} is too little to start a container: a number without a unit counts bytes{hint}"
        report.error(path / "limits" / "memory", "too_small", message if hint else "must be at least 4Mi")
        report.mark_broken(path / "limits" / "memory")
    for name, request in requests.items():
        problem = _mismatch(name, request, limits.get(name))
        if problem and report.intact(path / "limits" / name):
            report.error(path / problem[0] / name, *problem[1:])
    names = requests.keys() | limits.keys()
    if (
        not names & {"cpu", "memory"}
        and any(name.startswith("hugepages-") for name in names)
        and report.intact(path)
    ):
        report.error(path, "required", "needs cpu or memory beside hugepages")


def _mismatch(name: str, request: str | int, limit: str | int | None) -> tuple[str, str, str] | None:
    """The side at fault, the code and the message."""
    exact = name.startswith("hugepages-") or ("/" in name and "kubernetes.io/" not in name)
    if limit is None:
        return (
            ("limits", "required", f"is required, and must equal the request of {request}") if exact else None
        )
    if exact and parse_quantity(request) != parse_quantity(limit):
        return "requests", "conflict", f"must equal the limit of {limit}, or be left out"
    if parse_quantity(request) > parse_quantity(limit):
        return "requests", "above_limit", f"must be at most the limit of {limit}, not {request}"
    return None


def check_pod_resources(spec: Json, path: FieldPath, report: Report) -> None:
    """Requests and limits that are stated for the pod as a whole."""
    if "resources" not in spec:
        return
    own = spec["resources"]
    check_resources(own, path / "resources", report)
    needed = pod_requests({key: spec.get(key, []) for key in ("containers", "initContainers")})
    for side in ("requests", "limits"):
        for name, written in own.get(side, {}).items():
            field = path / "resources" / side / name
            if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
                report.error(field, "forbidden", "cannot be set for a whole pod; set it on a container")
            elif parse_quantity(written) < needed.get(name, Decimal(0)):
                message = f"must be at least the {format_resources(needed)[name]} that the containers request"
                report.error(field, "too_small", message)
    for container_path, container in entries(spec, "containers", path):
        for name, limit in container.get("resources", {}).get("limits", {}).items():
            if parse_quantity(limit) > parse_quantity(own.get("limits", {}).get(name, limit)):
                message = f"must be at most the pod's limit of {own['limits'][name]}"
                report.error(container_path / "resources" / "limits" / name, "above_limit", message)
