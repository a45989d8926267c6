"""What a job depends on: finding it when the job is submitted, and reading how it stands."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from jobsvc.jobs.models import Job
from jobsvc.specs.dependencies import JOB, Condition, Dependency, Neighbours
from jobsvc.specs.findings import Finding, Json
from jobsvc.specs.report import did_you_mean
from jobsvc.tenants.models import Tenant

# By the word before the slash. Its rows have an `id`, a `tenant`, a `name`, a `created_at` and one of a job's
# states. The part that adds a type stores a `Departure` with the end of each.
AWAITABLE: dict[str, Callable[[], QuerySet[Any]]] = {JOB: lambda: Job.objects.filter(deleted_at=None)}
# In one request, as a hint takes long to find.
MAX_UNKNOWN = 100


@dataclass(frozen=True)
class Step:
    """A job, or something else that a job can wait for."""

    id: UUID
    type: str
    name: str
    state: str
    reason: str = ""

    def __str__(self) -> str:
        return self.name if self.type == JOB else f"{self.type} {self.name}"

    @classmethod
    def of(cls, job: Job) -> "Step":
        return cls(job.id, JOB, job.name, job.state, job.reason)


def find_steps(ids: Collection[UUID]) -> dict[UUID, Step]:
    """One that has been deleted is left out."""
    steps: dict[UUID, Step] = {}
    for type_, rows in AWAITABLE.items():
        if missing := set(ids) - steps.keys():
            fields = ["name", "state", *["reason"] * (type_ == JOB)]
            for id_, *values in rows().filter(pk__in=missing).values_list("id", *fields):
                steps[id_] = Step(id_, type_, *values)
    return steps


def condition_of(job: Job, dependency: UUID) -> Condition:
    return Condition(job.conditions.get(str(dependency), Condition.SUCCEEDED))


def link_dependencies(
    tenant: Tenant, documents: Sequence[Json], written: Sequence[list[Dependency]], jobs: Sequence[Job | None]
) -> Iterator[tuple[int, Finding]]:
    """Gives the jobs of a request the ids of what they wait for. Yields each fault, with its position."""
    if not any(written):
        return
    neighbours = Neighbours(documents)
    yield from neighbours.faults(written)
    wanted = [(position, each) for position, own in enumerate(written) for each in own]
    stored = _find_stored(tenant, [each for at, each in wanted if not neighbours.named_by(at, each)])
    unknown = 0
    for position, dependency in wanted:
        if named := neighbours.named_by(position, dependency):
            found = other.id if (other := jobs[named[0]]) else None
        else:
            found = stored.get((dependency.type, dependency.id or dependency.target))
            if not found and (unknown := unknown + 1) <= MAX_UNKNOWN:
                yield position, _unknown(neighbours, position, dependency)
        if found and (job := jobs[position]) and not _add(job, found, dependency.condition):
            message = (
                f"lists {dependency.target} with two conditions, which must all hold; use :ended for any"
            )
            yield position, neighbours.fault(position, "invalid_value", message)


def _add(job: Job, dependency: UUID, condition: Condition) -> bool:
    if dependency in job.depends_on:
        return condition_of(job, dependency) is condition
    job.depends_on.append(dependency)
    if condition is not Condition.SUCCEEDED:
        job.conditions[str(dependency)] = condition.value
    return True


def _find_stored(tenant: Tenant, wanted: list[Dependency]) -> dict[tuple[str, UUID | str], UUID]:
    """By type and by id or name. A name means the newest of that name."""
    found: dict[tuple[str, UUID | str], UUID] = {}
    for type_, all_rows in AWAITABLE.items():
        rows, own = all_rows().filter(tenant=tenant), {each for each in wanted if each.type == type_}
        if ids := {each.id for each in own if each.id}:
            found |= {(type_, id_): id_ for id_ in rows.filter(pk__in=ids).values_list("id", flat=True)}
        if names := {each.target for each in own if not each.id}:
            newest = rows.filter(name__in=names).order_by("name", "-created_at").distinct("name")
            found |= {(type_, name): id_ for name, id_ in newest.values_list("name", "id")}
        # No name ends in a hyphen, so these are what names were generated from.
        for prefix in sorted(name for name in names if name.endswith("-"))[:MAX_UNKNOWN]:
            made = rows.filter(name__startswith=prefix, name__regex=f"^{re.escape(prefix)}[a-z0-9]{{5}}$")
            if id_ := made.order_by("-created_at").values_list("id", flat=True).first():
                found[type_, prefix] = id_
    return found


def _unknown(neighbours: Neighbours, position: int, dependency: Dependency) -> Finding:
    target, type_ = dependency.target, dependency.type
    if dependency.id:
        message = f"{target} is not the id of a {type_} of this tenant."
    elif type_ != JOB:
        message = f"this tenant has no {type_} named {target}"
    elif target == neighbours.names[position]:
        return neighbours.cycle([position])
    else:
        hint = did_you_mean(target, neighbours.names) or f"; a sweep is written as sweep/{target}"
        message = f"neither these jobs nor the tenant's have one named {target}{hint}"
    return neighbours.fault(position, "unknown_dependency", message)
