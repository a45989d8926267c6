"""Which of a tenant's queued jobs fit its quota. Pure rules; `admission` applies them."""

from collections.abc import Iterable
from decimal import Decimal

from jobsvc.specs.resources import Amounts, format_resources, parse_amounts
from jobsvc.tenants.quota import JOBS


def needs_of(resources: dict[str, str]) -> Amounts:
    return parse_amounts(resources) | {JOBS: Decimal(1)}


def lacking(needs: Amounts, available: Amounts) -> list[str]:
    """The limited resources of which there is too little."""
    return [name for name, amount in available.items() if needs.get(name) and needs[name] > amount]


def describe(amounts: Amounts, names: Iterable[str]) -> str:
    shown = format_resources({name: amounts.get(name, Decimal(0)) for name in names})
    return ", ".join(f"{amount} {name}" for name, amount in shown.items())


class Turnstile:
    """Is offered the queue in order, and lets through what fits without delaying a job further ahead.

    The first job that has to wait has everything it needs set aside, so smaller ones cannot starve it.
    Behind a job that waits for a resource, no other gets any of that resource.
    """

    def __init__(self, quota: Amounts, used: Amounts) -> None:
        self.free = {name: limit - used.get(name, 0) for name, limit in quota.items()}
        self.someone_waits = False

    def offer(self, needs: Amounts) -> list[str]:
        """The resources that the job must wait for. With none, it is admitted."""
        short = lacking(needs, self.free)
        if not short or not self.someone_waits:
            for name in self.free:
                self.free[name] -= needs.get(name, 0)
        for name in short:
            self.free[name] = Decimal(0)
        self.someone_waits |= bool(short)
        return short
