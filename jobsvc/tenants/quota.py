"""What a tenant's quota may hold."""

import re
from collections.abc import Mapping

from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.quantities import parse_quantity
from jobsvc.tenants.errors import InvalidError

# Counts active jobs, beside the resources that pods request.
JOBS = "jobs"
NAME = re.compile(r"jobs|cpu|memory|ephemeral-storage|hugepages-\w+|[a-z0-9.-]+/[\w.-]+", re.ASCII)


def clean_quota(quota: Mapping[str, object]) -> dict[str, str | int]:
    errors = [
        Finding(ROOT / "quota" / name, "invalid", problem)
        for name, value in quota.items()
        if (problem := _problem_with(name, str(value)))
    ]
    if errors:
        raise InvalidError(errors)
    return {name: int(str(value)) if name == JOBS else str(value) for name, value in quota.items()}


def _problem_with(name: str, value: str) -> str:
    if not NAME.fullmatch(name):
        return "Use jobs, cpu, memory, ephemeral-storage or an extended resource such as nvidia.com/gpu."
    # A ResourceQuota's spelling names no resource, so it would limit nothing.
    if name.startswith(("requests.", "limits.")):
        return f"Write {name.partition('.')[2]}; a quota always counts requests."
    if name.startswith("count/"):
        return "Use jobs to limit how many run at a time."
    if name == JOBS:
        return "" if re.fullmatch(r"[0-9]{1,9}", value) else "Use a whole number, 0 or more."
    try:
        parse_quantity(value)
    except ValueError:
        return 'Use a quantity, 0 or more, such as "8", "500m" or "64Gi".'
    return ""
