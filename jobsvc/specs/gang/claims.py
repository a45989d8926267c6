"""What a job lays claim to in the scheduler, for tenant policy to judge."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from jobsvc.specs.findings import FieldPath
from jobsvc.specs.gang.keys import Meaning
from jobsvc.specs.gang.request import Request, is_own_group
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import entries


class Claim(NamedTuple):
    what: Literal["queue", "priority_class", "workload_priority_class", "toleration", "affinity", "pod_group"]
    value: Any  # A name, or for a toleration or an affinity the mapping.
    path: FieldPath


def scheduling_claims(plan: Plan) -> Iterator[Claim]:
    """Every queue and priority class that the job names, in any field, label or annotation.

    Also its task groups' tolerations and affinities (its pods' are in the roles' templates), and each
    PodGroup that is not named after the job. The cluster's default queue, the admin's choice, is left out.
    """
    request = Request(plan)
    for queue in request.queues:
        yield Claim("queue", queue.value, queue.path)
    for priority_class in request.priority_classes:
        yield Claim("priority_class", priority_class.value, priority_class.path)
    for statement in request.intent.of(Meaning.PRIORITY_CLASS):
        yield Claim("workload_priority_class", statement.value, statement.path)
    for group in request.intent.task_groups:
        for path, toleration in entries(group.body, "tolerations", group.path):
            yield Claim("toleration", toleration, path)
        if "affinity" in group.body:
            yield Claim("affinity", group.body["affinity"], group.path / "affinity")
    for statement in request.intent.of(Meaning.GROUP):
        if not is_own_group(statement.value, plan):
            yield Claim("pod_group", statement.value, statement.path)
