"""What a tenant's quota may hold, and what it means."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from jobsvc.specs.accelerators import is_accelerator
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.resources import Amounts
from jobsvc.tenants.errors import InvalidError

# Counts active jobs, beside the resources that pods request.
JOBS = "jobs"
NAME = re.compile(r"jobs|cpu|memory|storage|ephemeral-storage|hugepages-\w+|[a-z0-9.-]+/[\w.-]+", re.ASCII)


def limits_for(resources: Iterable[str], quota: Amounts) -> Amounts:
    """Adds what the quota implies for these: one that lists any accelerator allows none of the others."""
    unlisted = [name for name in resources if name not in quota and is_accelerator(name)]
    if unlisted and any(map(is_accelerator, quota)):
        return quota | dict.fromkeys(unlisted, Decimal(0))
    return quota


def clean_quota(quota: Mapping[str, object], field: str = "quota") -> dict[str, str | int]:
    errors = [
        Finding(ROOT / field / name, "invalid", problem)
        for name, value in quota.items()
        if (problem := _problem_with(name, str(value)))
    ]
    if errors:
        raise InvalidError(errors)
    return {name: int(str(value)) if name == JOBS else str(value) for name, value in quota.items()}


def clean_borrowing(most: Mapping[str, object], quota: Mapping[str, object]) -> dict[str, str | int]:
    cleaned, errors = clean_quota(most, "borrow_up_to"), []
    for name, limit in cleaned.items():
        path = ROOT / "borrow_up_to" / name
        if name not in quota:
            errors.append(
                Finding(path, "not_in_quota", f"The quota does not list {name}; add it there first.")
            )
        elif parse_quantity(str(limit)) < parse_quantity(str(quota[name])):
            message = f"This is the total with the quota, so use at least the quota's {quota[name]}."
            errors.append(Finding(path, "below_quota", message))
    if errors:
        raise InvalidError(errors)
    return cleaned


def _problem_with(name: str, value: str) -> str:
    if not NAME.fullmatch(name):
        names = "jobs, cpu, memory, storage, ephemeral-storage"
        return f"Use {names} or an extended resource such as nvidia.com/gpu."
    # A ResourceQuota's spelling names no resource, so it would limit nothing.
    if name.startswith(("requests.", "limits.")):
        return f"Write {name.partition('.')[2]}; a quota always counts requests."
    if name.startswith("count/"):
        return "Use jobs to limit how many run at a time."
    if name == JOBS:
        return "" if re.fullmatch(r"[0-9]{1,9}", value) else "Use a whole number, 0 or more."
    try:
        amount = parse_quantity(value)
    except ValueError:
        return 'Use a quantity, 0 or more, such as "8", "500m" or "64Gi".'
    if "/" in name and amount != int(amount):
        return "Use a whole number, as pods can only ask for whole devices."
    return ""
