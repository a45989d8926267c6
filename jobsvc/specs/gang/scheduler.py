"""What each gang scheduler's module provides."""

from dataclasses import dataclass
from typing import Any

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.gang.request import Request
from jobsvc.specs.report import Report
from jobsvc.specs.resources import Amounts, format_resources
from jobsvc.specs.schemas import SUBDOMAIN_PATTERN
from jobsvc.specs.target import Resource
from jobsvc.specs.trees import section


@dataclass
class Draft:
    """An attempt's objects, without any scheduler's labels and annotations, to be edited in place."""

    group: str  # The name for a group object or an application.
    owner: Json
    templates: dict[str, Json]  # By role.
    companions: list[Json]

    def set_in_owner(self, path: FieldPath | None, value: Any) -> None:
        if path and value:
            *parents, key = map(str, path.parts)
            section(self.owner, *parents)[key] = value

    def labels(self, role: str) -> Json:
        return section(self.templates[role], "metadata", "labels")

    def annotations(self, role: str) -> Json:
        return section(self.templates[role], "metadata", "annotations")

    def add_pod_group(self, resource: Resource, spec: Json, resources: Amounts) -> None:
        spec = spec | {"minResources": format_resources(resources)}
        self.companions.append(
            {
                "apiVersion": resource.api_version,
                "kind": resource.kind,
                "metadata": {"name": self.group},
                "spec": {key: value for key, value in spec.items() if value},
            }
        )


class Scheduler:
    """As it stands, this is a cluster without a gang scheduler."""

    title = "the default scheduler"
    # What a queue's name must match and how to say so. None where there are no queues.
    queue_rule: tuple[str, str] | None = None
    has_timeout = False
    # The object that says why a gang waits, in each version that a cluster may serve, the newest first.
    group_resources: tuple[Resource, ...] = ()
    # The `Resource.key` of a kind of job whose controller makes that object whatever the cluster's setting.
    own_job_key: str | None = None

    def check(self, request: Request, report: Report) -> None:
        """Refuses what cannot work under this scheduler."""

    def write(self, request: Request, draft: Draft) -> None:
        """Adds this scheduler's dialect, apart from `schedulerName`."""

    def places_replacements(self, request: Request, live: int, replacements: int) -> bool:
        """Whether it would place so many new pods of a gang that has `live` others which have not ended."""
        return True

    def surplus(self, request: Request) -> Amounts:
        """What the scheduler holds for the job beyond its pods' own requests."""
        return {}


def object_name_rule(longest: int) -> tuple[str, str]:
    return (
        f"(?=.{{1,{longest}}}$){SUBDOMAIN_PATTERN}",
        f"up to {longest} lower-case letters, digits, '-' and '.'",
    )
